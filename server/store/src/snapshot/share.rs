//! What a dealer hands out: snapshots of one table and no rows.

use kith_crypto::block::xor_into;
use kith_crypto::{Block, Prg, Seed};
use kith_discovery::table::Scope;
use kith_table::Table;
use kith_wire::Result;

use super::write::SectionWriter;
use super::{Header, Label, TableHeader};
use crate::{Folder, io_error};

/// Writes `table` whole, for a server that may see it.
pub fn deal_whole(table: &Table, label: Label, folder: &Folder) -> Result<()> {
    write(table, label, folder, |_| {})
}

/// Writes two XOR shares of `table`. `seed` must be fresh, and is known to neither holder.
pub fn deal_shares(table: &Table, label: Label, folders: [&Folder; 2], seed: &Seed) -> Result<()> {
    let (mut first, mut second) = (Prg::new(*seed), Prg::new(*seed));
    write(table, label, folders[0], |bytes| first.fill(bytes))?;
    write(table, label, folders[1], |bytes| xor_into(bytes, &second.bytes(bytes.len())))
}

fn write(table: &Table, label: Label, folder: &Folder, mut transform: impl FnMut(&mut [u8])) -> Result<()> {
    let draft = folder.draft()?;
    let failed = io_error("write", draft.path());
    let rows = SectionWriter::rows().finish();
    let mut section = SectionWriter::table(rows, table);
    for run in table.bytes().chunks(2 << 20) {
        let mut run = run.to_vec();
        transform(&mut run);
        section.write(draft.as_file(), &run).map_err(&failed)?;
    }
    // The count and the true sum would tell a share holder about the users, so the deal's id stands in.
    let sum = Block::from_le_bytes(label.id);
    let table = TableHeader {
        scope: Scope::Full,
        geometry: table.geometry(),
        records: 0,
        sum,
        section: section.finish(),
    };
    Header { label, rows, tables: vec![table] }.write(draft.as_file()).map_err(failed)?;
    folder.keep(draft, &label.id)
}
