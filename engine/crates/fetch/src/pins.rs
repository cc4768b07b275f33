//! The exact bytes of everything that is fetched under default settings, and of two more models.

/// The embedder that is used unless another is named. It is a table in the program that goes with
/// [`DEFAULT_RERANKER`], and no name on a hub.
pub const DEFAULT_EMBEDDER: &str = "built-in";
/// The reranker that is used unless another is named. It reads the default embedder's queries too.
pub const DEFAULT_RERANKER: &str = "ibm-granite/granite-embedding-small-english-r2";

/// One of Microsoft's `onnxruntime` wheels, and the C library in it.
pub struct Wheel {
    /// As in [`std::env::consts`].
    pub os_and_arch: (&'static str, &'static str),
    /// As pip names it.
    pub platform: &'static str,
    pub uv_platform: &'static str,
    pub version: &'static str,
    pub sha256: &'static str,
    pub library: &'static str,
    pub library_sha256: &'static str,
}

/// Each Python version has a wheel of its own. Only the library is used, so any one will do, and
/// the user's Python need not match it.
pub const WHEEL_PYTHON: &str = "3.12";

pub const WHEELS: [Wheel; 4] = [
    Wheel {
        os_and_arch: ("linux", "x86_64"),
        platform: "manylinux_2_28_x86_64",
        uv_platform: "x86_64-manylinux_2_28",
        version: "1.32.0",
        sha256: "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
        library: "libonnxruntime.so.1.32.0",
        library_sha256: "6c1585d1bbf45b0712ea4a21b705c5fcb4ba04ff2e30f1fbf81a49faf658638f",
    },
    Wheel {
        os_and_arch: ("linux", "aarch64"),
        platform: "manylinux_2_28_aarch64",
        uv_platform: "aarch64-manylinux_2_28",
        version: "1.32.0",
        sha256: "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
        library: "libonnxruntime.so.1.32.0",
        library_sha256: "49852228a93995158b2a813d4df487d47a1b76b0eaa894507ef49e91b6d7954a",
    },
    Wheel {
        os_and_arch: ("macos", "aarch64"),
        platform: "macosx_14_0_arm64",
        uv_platform: "aarch64-apple-darwin",
        version: "1.32.0",
        sha256: "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
        library: "libonnxruntime.1.32.0.dylib",
        library_sha256: "fa585fabbea65b823b9a8f7e27d46aee3989d1be7e36b528203d3a1fd613aae7",
    },
    // The last release for Intel Macs.
    Wheel {
        os_and_arch: ("macos", "x86_64"),
        platform: "macosx_13_0_x86_64",
        uv_platform: "x86_64-apple-darwin",
        version: "1.23.2",
        sha256: "218295a8acae83905f6f1aed8cacb8e3eb3bd7513a13fe4ba3b2664a19fc4a6b",
        library: "libonnxruntime.1.23.2.dylib",
        library_sha256: "41e7960eccef34f60ca21d091d37bc97d0e70a0b4ce902babf5f795a76e1af74",
    },
];

/// A model at one commit. A file that is not listed counts as absent.
pub struct PinnedModel {
    pub name: &'static str,
    pub commit: &'static str,
    /// Paths, with their SHA-256.
    pub files: &'static [(&'static str, &'static str)],
}

pub static MODELS: [PinnedModel; 3] = [
    PinnedModel {
        name: DEFAULT_RERANKER,
        commit: "2ab6fa8ea2d674564defd37171ae19079b864b33",
        files: &[
            ("config.json", "154518e6452854eb11123ce433d165f2773437aa0f36935d2204249b2c327198"),
            ("tokenizer.json", "6c8aaa9a542084f2457eab775d4eeb51f92a70c0fd9de28d5edb0ddec3c08d30"),
            (
                "1_Pooling/config.json",
                "7fae3727656cff4a760964a58f1e4b31695c97c75d2e26346df32a87d494bbca",
            ),
            (
                "model.safetensors",
                "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f",
            ),
        ],
    },
    PinnedModel {
        name: "sentence-transformers/all-MiniLM-L6-v2",
        commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        files: &[
            ("config.json", "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
            ("tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
            (
                "model.safetensors",
                "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            ),
        ],
    },
    PinnedModel {
        name: "cross-encoder/ms-marco-MiniLM-L6-v2",
        commit: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        files: &[
            ("config.json", "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc"),
            ("tokenizer.json", "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
            (
                "model.safetensors",
                "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
            ),
        ],
    },
];
