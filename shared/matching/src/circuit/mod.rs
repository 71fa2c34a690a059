//! Boolean circuits between two parties who follow the protocol.
//!
//! A circuit is ordinary code that both parties run over an [`Engine`]. It works on whole vectors of
//! [`Wires`], one layer of AND gates at a time, so no circuit is ever held in memory.

mod bits;
mod gmw;
mod wires;
mod yao;

use kith_wire::{Channel, Result};

use crate::kind;
pub use bits::Bits;
pub use gmw::Gmw;
pub use wires::Wires;
pub use yao::Yao;

/// Under Yao the first side garbles, and its inputs are free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Second,
}

impl Side {
    #[must_use]
    pub fn other(self) -> Self {
        if self == Self::First { Self::Second } else { Self::First }
    }
}

/// Who learns a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Only(Side),
    Both,
}

impl Audience {
    pub fn includes(self, side: Side) -> bool {
        self != Self::Only(side.other())
    }
}

/// `left ∧ plane` for each of the up to 128 planes in `right`, which are each as long as `left`.
pub struct And<W> {
    pub left: W,
    pub right: W,
}

impl<W: Wires> And<W> {
    fn planes(&self) -> usize {
        let planes = self.right.len() / self.left.len().max(1);
        assert!(planes <= 128 && planes * self.left.len() == self.right.len());
        planes
    }
}

pub trait Engine: Send {
    type Wires: Wires;
    /// Whether each layer of AND gates costs a round trip.
    const INTERACTIVE: bool;
    /// How many wires a circuit should start on at once.
    const BATCH: usize;

    fn side(&self) -> Side;

    /// The AND gates evaluated so far.
    fn and_gates(&self) -> u64;

    /// Wires that carry the owner's `bits`. Of the other side's argument only the length counts.
    fn input(
        &mut self,
        channel: &mut impl Channel,
        owner: Side,
        bits: &Bits,
    ) -> impl Future<Output = Result<Self::Wires>> + Send;

    fn not(&self, wires: &Self::Wires) -> Self::Wires;

    /// One layer. Each output is laid out like its gate's `right`.
    fn and(
        &mut self,
        channel: &mut impl Channel,
        gates: &[And<Self::Wires>],
    ) -> impl Future<Output = Result<Vec<Self::Wires>>> + Send;

    /// This side's XOR share of the wires' values.
    fn shares(&self, wires: &Self::Wires) -> Bits;
}

/// The wires' values, for a side in the audience. Nothing else ever shows a wire's value.
pub async fn open<E: Engine>(
    engine: &mut E,
    channel: &mut impl Channel,
    wires: &E::Wires,
    audience: Audience,
) -> Result<Option<Bits>> {
    let (own, mut values) = (engine.shares(wires), None);
    for learner in [Side::Second, Side::First].into_iter().filter(|side| audience.includes(*side)) {
        if learner == engine.side() {
            values = Some(own.xor(&Bits::receive(channel, kind::OUTPUT_SHARES, own.len()).await?));
        } else {
            own.send(channel, kind::OUTPUT_SHARES).await?;
        }
    }
    Ok(values)
}
