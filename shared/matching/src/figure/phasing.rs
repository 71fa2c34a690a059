//! Circuit-Phasing ("Phasing: Private Set Intersection using Permutation-based Hashing", §5), with three hash
//! functions and no stash. The first side hashes simply, and the second into a cuckoo table.

use std::ops::Range;

use kith_crypto::Block;
use kith_wire::{Channel, Result};

use super::table::{CuckooTable, Shape, SimpleTable};
use super::tally::{Batch, Tally};
use super::{Figure, Query, SUM_BITS};
use crate::circuit::{Bits, Engine, Side, Wires};

/// The cuckoo side's inputs enter this many at a time, far more than a batch, as each lot costs Yao a round trip.
pub const INPUT_WIRES: usize = 1 << 21;

enum Table {
    Simple(SimpleTable),
    Cuckoo(CuckooTable),
}

/// The wires of the figure, lowest bit first.
pub async fn evaluate<E: Engine>(
    engine: &mut E,
    channel: &mut impl Channel,
    query: &Query,
    items: &[Block],
    amounts: &[i128],
) -> Result<E::Wires> {
    let shape = query.shape();
    let table = match engine.side() {
        Side::First => Table::Simple(SimpleTable::new(&shape, &query.session, items)?),
        Side::Second => Table::Cuckoo(CuckooTable::new(&shape, &query.session, items)?),
    };
    let amounts = (query.figure == Figure::Sum).then_some(amounts);
    let cuckoo_planes = shape.stored_bits + amounts.map_or(0, |_| SUM_BITS);
    let batch_bins = (E::BATCH / (shape.slots * shape.stored_bits + cuckoo_planes)).max(1);
    let lot_bins = (INPUT_WIRES / cuckoo_planes).next_multiple_of(batch_bins);

    let mut tally = Tally::new(query.tally_bits());
    for lot in pieces(0..shape.bins.total(), lot_bins) {
        let bits = match &table {
            Table::Cuckoo(table) => table.planes(&shape, lot.clone(), amounts),
            Table::Simple(_) => Bits::zeros(cuckoo_planes * lot.len()),
        };
        let cuckoo = engine.input(channel, Side::Second, &bits).await?;
        for bins in pieces(lot.clone(), batch_bins) {
            let planes = |planes: Range<usize>, copies: usize| {
                let mut wires = E::Wires::default();
                for plane in planes {
                    let plane = cuckoo.slice(plane * lot.len() + bins.start - lot.start, bins.len());
                    (0..copies).for_each(|_| wires.append(&plane));
                }
                wires
            };
            let simple =
                engine.input(channel, Side::First, &table.simple_input(&shape, bins.clone())).await?;
            tally.admit(Batch {
                agreeing: simple.xor(&planes(0..shape.stored_bits, shape.slots)),
                bins: bins.len(),
                slots: shape.slots,
                amounts: amounts.map(|_| planes(shape.stored_bits..cuckoo_planes, 1)),
            });
            tally.step(engine, channel).await?;
        }
    }
    let Figure::AtLeast(threshold) = query.figure else {
        return tally.finish(engine, channel).await;
    };
    // The count plus 2^top − K reaches the top bit exactly if the count is at least K.
    let top = query.tally_bits() - 1;
    let offset = (1u128 << top).saturating_sub(threshold.into());
    tally.add(&engine.input(channel, Side::First, &Bits::planes(&[offset], top + 1)).await?, 1);
    Ok(tally.finish(engine, channel).await?.slice(top, 1))
}

impl Table {
    fn simple_input(&self, shape: &Shape, bins: Range<usize>) -> Bits {
        match self {
            Self::Simple(table) => table.inverted_planes(shape, bins),
            Self::Cuckoo(_) => Bits::zeros(shape.stored_bits * shape.slots * bins.len()),
        }
    }
}

fn pieces(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(size).map(move |start| start..all.end.min(start + size))
}
