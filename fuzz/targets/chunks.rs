//! The server module's `LOADCHUNK` and `SCANDUMP`, on a key that is only a variable.
#![no_main]
#![expect(dead_code, unused_imports, reason = "the other commands use the rest of the module's files")]

#[path = "../../crates/tamis-valkey/src/arguments.rs"]
mod arguments;
#[path = "../../crates/tamis-valkey/src/commands/chunks.rs"]
mod chunks;
#[path = "../../crates/tamis-valkey/src/limit.rs"]
mod limit;
#[path = "../../crates/tamis-valkey/src/reply.rs"]
mod reply;
#[path = "../../crates/tamis-valkey/src/sketch_seed.rs"]
mod sketch_seed;
#[path = "../../crates/tamis-valkey/src/value/mod.rs"]
mod value;

use tamis::prelude::*;
use value::{BloomKey, Header};

mod server {
    use crate::reply::Result;
    use crate::value::Value;

    pub(crate) struct Call(pub(crate) Option<Box<dyn Value>>);

    impl Call {
        pub(crate) fn any(&self) -> Result<Option<&dyn Value>> {
            Ok(self.0.as_deref())
        }

        pub(crate) fn get<T: Value>(&self) -> Result<Option<&T>> {
            Ok(self.0.as_deref().and_then(|value| value.as_kind()))
        }

        pub(crate) fn get_mut<T: Value>(&mut self) -> Result<Option<&mut T>> {
            Ok(self.0.as_deref_mut().and_then(|value| value.as_kind_mut()))
        }

        pub(crate) fn set(&mut self, value: Box<dyn Value>) {
            self.0 = Some(value);
        }

        pub(crate) fn update(&mut self, value: Box<dyn Value>) -> Result<()> {
            self.set(value);
            Ok(())
        }

        pub(crate) fn changed(&mut self) {}
    }

    pub(crate) fn is_cluster() -> bool {
        false
    }
}

// The settings, a length for the pieces, an error for their cursors and one for the file's length; then the file.
libfuzzer_sys::fuzz_target!(init: fuzz::limit_tables(), |data: &[u8]| {
    let Some(([settings @ .., piece, slip, excess], file)) = data.split_first_chunk::<35>() else { return };
    let settings = std::array::from_fn(|index| u64::from_le_bytes(settings.as_chunks().0[index]));
    let (file, mut call) = (fuzz::resealed(file), server::Call(None));
    let mut load = |cursor: usize, chunk: &[u8]| chunks::load_any(&mut call, &[cursor.to_string().as_bytes(), chunk]);
    _ = load(1, &file);
    _ = load(1, &Header { settings, file_bytes: file.len() + usize::from(*excess) }.to_bytes());
    let mut cursor = 1 + usize::from(*slip);
    for chunk in file.chunks(1 + 16 * usize::from(*piece)) {
        cursor += chunk.len();
        _ = load(cursor, chunk);
    }

    for cursor in ["0", "1", "100", "9223372036854775807"] {
        _ = chunks::scan::<BloomKey>(&mut call, &[cursor.as_bytes()]);
    }
    if let Some(value) = call.0.as_deref() {
        value.contains_each(&fuzz::ITEMS.map(str::as_bytes));
        assert!(value.to_file().len() <= Header::of(value).file_bytes);
    }
});
