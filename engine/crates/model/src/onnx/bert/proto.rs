//! Enough of Protocol Buffers to write an ONNX file.

/// A message, as the fields written so far.
#[derive(Default)]
pub(super) struct Message(Vec<u8>);

const VARINT: u64 = 0;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

impl Message {
    pub fn int(&mut self, field: u64, value: i64) -> &mut Self {
        self.varint(field << 3 | VARINT).varint(value as u64)
    }

    pub fn float(&mut self, field: u64, value: f32) -> &mut Self {
        self.varint(field << 3 | FIXED_32).0.extend(value.to_le_bytes());
        self
    }

    /// A string or a nested message.
    pub fn bytes(&mut self, field: u64, value: impl AsRef<[u8]>) -> &mut Self {
        let value = value.as_ref();
        self.varint(field << 3 | LENGTH_DELIMITED).varint(value.len() as u64).0.extend(value);
        self
    }

    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Field numbers of `onnx.proto`.
pub(super) mod field {
    pub mod model {
        pub const IR_VERSION: u64 = 1;
        pub const GRAPH: u64 = 7;
        pub const OPSET_IMPORT: u64 = 8;
    }

    pub mod opset {
        pub const DOMAIN: u64 = 1;
        pub const VERSION: u64 = 2;
    }

    pub mod graph {
        pub const NODE: u64 = 1;
        pub const NAME: u64 = 2;
        pub const INITIALIZER: u64 = 5;
        pub const INPUT: u64 = 11;
        pub const OUTPUT: u64 = 12;
    }

    pub mod node {
        pub const INPUT: u64 = 1;
        pub const OUTPUT: u64 = 2;
        pub const OP_TYPE: u64 = 4;
        pub const ATTRIBUTE: u64 = 5;
        pub const DOMAIN: u64 = 7;
    }

    pub mod attribute {
        pub const NAME: u64 = 1;
        pub const F: u64 = 2;
        pub const I: u64 = 3;
        pub const INTS: u64 = 8;
        pub const TYPE: u64 = 20;
    }

    pub mod tensor {
        pub const DIMS: u64 = 1;
        pub const DATA_TYPE: u64 = 2;
        pub const NAME: u64 = 8;
        pub const EXTERNAL_DATA: u64 = 13;
        pub const DATA_LOCATION: u64 = 14;
    }

    pub mod entry {
        pub const KEY: u64 = 1;
        pub const VALUE: u64 = 2;
    }

    /// With the messages nested in it.
    pub mod value_info {
        pub const NAME: u64 = 1;
        pub const TYPE: u64 = 2;
        pub const TENSOR_TYPE: u64 = 1;
        pub const ELEM_TYPE: u64 = 1;
        pub const SHAPE: u64 = 2;
        pub const DIM: u64 = 1;
        pub const DIM_VALUE: u64 = 1;
    }
}
