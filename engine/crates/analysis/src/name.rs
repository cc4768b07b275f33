//! What a file's name says of it, where its bytes cannot be seen or leave room for doubt.

use winze_document::path::extension;
use winze_document::{Kind, language};

use super::generated::{self, Authorship};
use super::kind;

const MEDIA: &str = "png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd tga exr dds mp3 wav \
                     ogg flac m4a mp4 m4v mov avi mkv webm ttf otf woff woff2 eot";
const PACKED: &str = "zip gz tgz bz2 xz zst 7z rar tar jar war whl deb rpm iso img dmg exe dll so \
                      dylib a o class pyc wasm bin pack onnx safetensors gguf pt pth npy npz h5";

/// The language and kind that a file is likely to have. The language is `None` if its name has none.
pub fn guess_by_name(path: &str) -> (Option<&'static str>, Kind) {
    let language = language::detect(path, "");
    let kind = match generated::authorship(path, language, "") {
        Authorship::Written => kind::of(path, language, ""),
        Authorship::Generated | Authorship::Data => Kind::Generated,
    };
    ((language != "text" || has_extension(path, "txt")).then_some(language), kind)
}

/// Whether it is named as an image, a sound, a film or a font.
pub fn is_named_as_media(path: &str) -> bool {
    has_extension(path, MEDIA)
}

/// Whether it is named as media, an archive, a program or a model.
pub fn is_named_as_binary(path: &str) -> bool {
    is_named_as_media(path) || has_extension(path, PACKED)
}

fn has_extension(path: &str, among: &str) -> bool {
    let own = extension(path);
    among.split(' ').any(|known| known.eq_ignore_ascii_case(own))
}

/// Whether the name of a file says that it is code or a build file, rather than data or prose.
pub fn is_source_code(path: &str) -> bool {
    language::has_definitions(language::detect(path, ""))
}
