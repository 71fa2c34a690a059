//! One figure about the common items, with no side learning which they are.

mod cost;
mod phasing;
mod shuffled;
#[doc(hidden)]
pub mod sort_compare;
mod table;
mod tally;

use kith_crypto::{Block, Prg};
use kith_psi::{MAX_ITEMS, ceil_log2};
use kith_wire::{Channel, Code, Error, Result};

use crate::circuit::{Audience, Engine, Gmw, Side, Yao, open};
pub use cost::Cost;
use table::Shape;

/// Whatever the amounts are, so that the circuit's size shows nothing of them.
const SUM_BITS: usize = i128::BITS as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Count,
    /// Of the second side's amounts.
    Sum,
    /// 1 if at least this many items are common, and else 0.
    AtLeast(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    Gmw,
    Yao,
    /// For [`Figure::Count`] only.
    ShuffledEcdh,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::Gmw, Self::Yao, Self::ShuffledEcdh];

    /// On the command line and on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gmw => "gmw",
            Self::Yao => "yao",
            Self::ShuffledEcdh => "ecdh",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }
}

/// What both sides agree on. The messages' sizes depend on these fields and the method alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    pub figure: Figure,
    pub audience: Audience,
    /// The same at both ends, and never used for another run.
    pub session: [u8; 32],
    /// The most items that the first side may bring.
    pub first_items: usize,
    /// The same for the second side, which has the cuckoo table and any amounts.
    pub second_items: usize,
    /// Every item is below 2 to this power.
    pub item_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// `None` for a side outside the audience.
    pub figure: Option<i128>,
    pub and_gates: u64,
}

/// Whether every subset of the amounts has a sum that fits.
pub fn sums_fit(amounts: impl IntoIterator<Item = i128>) -> bool {
    let add = |(gains, losses): (i128, i128), amount: i128| {
        gains.checked_add(amount.max(0)).zip(losses.checked_add(amount.min(0)))
    };
    amounts.into_iter().try_fold((0, 0), add).is_some()
}

impl Query {
    /// `items` ascend strictly. For a sum the second side gives one amount for each; otherwise there are none.
    pub async fn run(
        &self,
        channel: &mut impl Channel,
        method: Method,
        side: Side,
        items: &[Block],
        amounts: &[i128],
        rng: &mut Prg,
    ) -> Result<Outcome> {
        self.check(method, side, items, amounts)?;
        match method {
            Method::Gmw => {
                let engine = Gmw::start(channel, &self.session, side, rng).await?;
                self.in_circuit(engine, channel, items, amounts).await
            }
            Method::Yao => {
                let engine = Yao::start(channel, &self.session, side, rng).await?;
                self.in_circuit(engine, channel, items, amounts).await
            }
            Method::ShuffledEcdh => {
                let count = shuffled::count(channel, self, side, items, rng).await?;
                Ok(Outcome { figure: count.map(i128::from), and_gates: 0 })
            }
        }
    }

    async fn in_circuit(
        &self,
        mut engine: impl Engine,
        channel: &mut impl Channel,
        items: &[Block],
        amounts: &[i128],
    ) -> Result<Outcome> {
        let wires = phasing::evaluate(&mut engine, channel, self, items, amounts).await?;
        let bits = open(&mut engine, channel, &wires, self.audience).await?;
        Ok(Outcome { figure: bits.map(|bits| bits.number() as i128), and_gates: engine.and_gates() })
    }

    fn check(&self, method: Method, side: Side, items: &[Block], amounts: &[i128]) -> Result<()> {
        let has_amounts = self.figure == Figure::Sum && side == Side::Second;
        let too_long = |item: &Block| Block::BITS - item.leading_zeros() > self.item_bits;
        let fault = if self.first_items.max(self.second_items) > MAX_ITEMS
            || !(1..=Block::BITS).contains(&self.item_bits)
        {
            "the set sizes or the item length are past the limits"
        } else if method == Method::ShuffledEcdh && self.figure != Figure::Count {
            "ecdh can only count"
        } else if items.len() > self.size(side) || items.iter().any(too_long) {
            "there are more items, or longer ones, than agreed"
        } else if !items.is_sorted_by(|a, b| a < b) {
            "the items must be distinct and sorted"
        } else if amounts.len() != if has_amounts { items.len() } else { 0 } {
            "the second side of a sum, and no other, gives one amount for each item"
        } else if !sums_fit(amounts.iter().copied()) {
            "the amounts could add up to more than 128 bits hold"
        } else {
            return Ok(());
        };
        Err(Error::new(Code::InvalidInput, fault))
    }

    fn size(&self, side: Side) -> usize {
        if side == Side::First { self.first_items } else { self.second_items }
    }

    fn shape(&self) -> Shape {
        Shape::new(self.first_items, self.second_items, self.item_bits)
    }

    fn tally_bits(&self) -> usize {
        let count_bits = ceil_log2(self.first_items.min(self.second_items) as u128 + 1).max(1) as usize;
        match self.figure {
            Figure::Count => count_bits,
            Figure::Sum => SUM_BITS,
            Figure::AtLeast(_) => count_bits + 1,
        }
    }
}
