//! Finding and fetching the runtime.

use std::io;

use zip::write::SimpleFileOptions;

use super::*;
use crate::pins::{WHEELS, Wheel};
use crate::runtime::beside;
use crate::runtime::download::Installer::{Pip, Uv};
use crate::runtime::download::library;

const UNPACK: &str = "mkdir -p onnxruntime/capi; printf code > onnxruntime/capi/library";

/// Writes a wheel, and returns its pin and a script that delivers it and counts its own runs.
fn fake_wheel(folder: &Path) -> (Wheel, String) {
    let sha256 = |bytes: &[u8]| &*cache::sha256(bytes).unwrap().leak();
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    zip.start_file("onnxruntime/capi/library", SimpleFileOptions::default()).unwrap();
    zip.write_all(b"code").unwrap();
    let bytes = zip.finish().unwrap().into_inner();
    fs::write(folder.join("a.whl"), &bytes).unwrap();
    let wheel = Wheel {
        sha256: sha256(&bytes),
        library: "library",
        library_sha256: sha256(b"code"),
        ..WHEELS[0]
    };
    (wheel, format!("ls >> '{0}/runs'; cp '{0}/a.whl' .", folder.display()))
}

#[test]
fn the_runtime_is_fetched_once_from_an_empty_folder_and_again_if_damaged() {
    let (folder, cache) = cache();
    let (wheel, script) = fake_wheel(folder.path());
    let without_pip = ["sh", "-c", "echo No module named pip >&2; exit 1"];
    let pips = [Pip(&["/no/such/python"]), Pip(&without_pip), Pip(&["sh", "-c", &script])];
    let fetch = || library(&cache, &wheel, &pips).unwrap();
    let runs = || fs::read_to_string(folder.path().join("runs")).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(fetch);
        }
    });
    assert_eq!(runs(), "log\n");
    assert_eq!(fs::read_dir(cache.path("runtime")).unwrap().count(), 2, "the library and the lock");
    fs::write(fetch(), "cod").unwrap();
    assert_eq!(fs::read(fetch()).unwrap(), b"code");
    assert_eq!(runs().lines().count(), 2);
}

#[test]
fn uv_fetches_the_runtime_where_there_is_no_pip() {
    let (folder, cache) = cache();
    let installers = [Pip(&["sh", "-c", "exit 127"]), Uv(&["sh", "-c", UNPACK])];
    let found = library(&cache, &fake_wheel(folder.path()).0, &installers).unwrap();
    assert_eq!(fs::read(found).unwrap(), b"code");
}

#[test]
fn a_runtime_that_cannot_be_had_names_the_cause_and_the_mend() {
    let (folder, cache) = cache();
    let (_, wrong_wheel) = fake_wheel(folder.path());
    let wheel = Wheel { library: "library", ..WHEELS[0] };
    for (installer, cause) in [
        (Pip(&["sh", "-c", &wrong_wheel]), "SHA-256"),
        (Uv(&["sh", "-c", UNPACK]), "SHA-256"),
        (Pip(&["sh", "-c", "echo ERROR: no index >&2; exit 1"]), "no index"),
        (Uv(&["sh", "-c", "printf 'error: no\\n  index' >&2; exit 1"]), "no index"),
        (Pip(&["/no/such/python", "-m", "pip"]), "install uv"),
    ] {
        let why = library(&cache, &wheel, &[installer]).unwrap_err().to_string();
        assert!(why.contains(cause) && why.contains("ORT_DYLIB_PATH"), "{why}");
    }
}

#[test]
fn the_runtime_beside_the_program_is_used_only_if_they_were_installed_together() {
    for (packages, name) in [
        ("lib/python3.12/site-packages", "libonnxruntime.so.1.32.0"),
        ("lib64/python3.12/site-packages", "libonnxruntime.so.1.32.0"),
        ("lib/python3.11/dist-packages", "libonnxruntime.so.1.22.0"),
        ("lib/python/site-packages", "libonnxruntime.1.32.0.dylib"),
        ("", "libonnxruntime.so.1.32.0"),
    ] {
        let folder = TempDir::new().unwrap();
        let prefix = folder.path().canonicalize().unwrap();
        let (program, packages) = (prefix.join("bin/winze"), prefix.join(packages));
        let runtime = packages.join("onnxruntime/capi").join(name);
        for file in
            [&program, &runtime.with_file_name("libonnxruntime_providers_shared.so"), &runtime]
        {
            write(file, "");
        }
        let link = prefix.join("link");
        std::os::unix::fs::symlink(program, &link).unwrap();
        assert_eq!(beside::library(&link), None);
        write(&packages.join("winze-0.1.0.dist-info/RECORD"), "");
        assert_eq!(beside::library(&link), Some(runtime));
    }
}
