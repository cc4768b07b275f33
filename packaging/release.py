"""Build this machine's wheel and archive, each with the man pages and the licence notices.

Usage: release.py FOLDER [OPTION...]

It needs cargo and maturin. The options are those of `maturin build`.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from notices import ROOT, notices

# maturin puts this folder in the wheel, and installers put what its `data` has under their prefix.
DATA = ROOT / "winze.data"


def build_wheel(folder: Path, options: list[str]) -> Path:
    command: list[str | Path] = ["maturin", "build", "--release", "--out", folder, *options]
    subprocess.run(command, cwd=ROOT, check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


def extract_program(wheel: Path, program: Path) -> None:
    with zipfile.ZipFile(wheel) as files:
        [name] = [name for name in files.namelist() if name.endswith(".data/scripts/winze")]
        program.write_bytes(files.read(name))
    program.chmod(0o755)


def write_share(program: Path, share: Path) -> None:
    subprocess.run([program, "man", share / "man/man1"], check=True)
    documents = share / "doc/winze"
    documents.mkdir(parents=True)
    (documents / "THIRD-PARTY-NOTICES").write_text(notices(), encoding="utf-8")
    for name in ("README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE"):
        shutil.copy(ROOT / name, documents)


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def release(out: Path, options: list[str], scratch: Path) -> None:
    # The program writes its own man pages, so the wheel is packed twice. It is compiled once.
    program, share = scratch / "winze", DATA / "data/share"
    extract_program(build_wheel(scratch / "first", options), program)
    write_share(program, share)
    wheel = build_wheel(scratch / "second", options)
    out.mkdir(parents=True, exist_ok=True)
    print(shutil.copy(wheel, out))

    name = wheel.stem.replace("-py3-none", "")
    with tarfile.open(out / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(program, f"{name}/bin/winze", filter=without_owner)
        archive.add(share, f"{name}/share", filter=without_owner)
        print(archive.name)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        raise SystemExit(__doc__)
    shutil.rmtree(DATA, ignore_errors=True)
    try:
        with tempfile.TemporaryDirectory() as folder:
            release(Path(sys.argv[1]), sys.argv[2:], Path(folder))
    finally:
        shutil.rmtree(DATA, ignore_errors=True)
