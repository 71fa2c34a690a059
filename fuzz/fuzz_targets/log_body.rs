//! Any log entry: a body that is read encodes back to the same bytes.
#![no_main]

use kith_store::changes::body;
use kith_store::{Entry, EntryKind};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    drop(kith_wire::decode::<Vec<Entry>>(data, "entries"));
    let Some((&cell_bytes, bytes)) = data.split_first() else { return };
    let entry = Entry { epoch: 1, id: [0; 16], time: 0, kind: EntryKind::Changes, body: bytes.to_vec() };
    if let Ok(changes) = entry.changes(cell_bytes.into()) {
        assert_eq!(body(&changes), bytes);
    }
    if let Ok(base) = entry.base() {
        assert_eq!(body(&base), bytes);
    }
});
