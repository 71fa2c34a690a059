//! The protocol of Goldreich, Micali and Wigderson on XOR shares, with the vector multiplication triples of
//! "Faster Private Set Intersection Based on OT Extension", §3.2. An ordinary triple is one of a single plane.
//!
//! A layer is three flights, of which the last travels with the next layer's first. Only one side sends at a
//! time, so full buffers cannot block both.

use kith_crypto::hash::{Hash, hash};
use kith_crypto::ot::{iknp, wide::BATCH};
use kith_crypto::{Block, Prg};
use kith_wire::{Channel, Result};

use super::{And, Bits, Engine, Side, Wires};
use crate::kind;

pub struct Gmw {
    side: Side,
    sender: iknp::Sender,
    receiver: iknp::Receiver,
    rng: Prg,
    and_gates: u64,
}

/// Shares of α, β and γ = α ∧ β, as two random transfers give them: γ's share is `α ∧ β ⊕ chosen ⊕ first`.
#[derive(Default)]
struct Triple {
    alpha: Bits,
    /// The key that α chose.
    chosen: Bits,
    /// The XOR of the two keys offered.
    beta: Bits,
    /// The first of them.
    first: Bits,
}

/// Collects the low bits of keys as planes.
struct Planes(Vec<Bits>);

impl Planes {
    fn new(planes: usize) -> Self {
        Self(vec![Bits::default(); planes])
    }

    fn push(&mut self, count: usize, key: impl Fn(usize) -> Block) {
        match &mut self.0[..] {
            // Nearly all gates, and much faster without the variable shift.
            [plane] => plane.append(&Bits::from_fn(count, |at| key(at) & 1 == 1)),
            planes => {
                for (bit, plane) in planes.iter_mut().enumerate() {
                    plane.append(&Bits::from_fn(count, |at| key(at) >> bit & 1 == 1));
                }
            }
        }
    }

    fn joined(self) -> Bits {
        let mut all = Bits::default();
        self.0.iter().for_each(|plane| all.append(plane));
        all
    }
}

impl Gmw {
    pub async fn start(
        channel: &mut impl Channel,
        session: &Hash,
        side: Side,
        rng: &mut Prg,
    ) -> Result<Self> {
        let session_of = |chooser: Side| hash("kith gmw", &[session, &[chooser as u8]]);
        let opening = iknp::Opening::open(channel, &session_of(side), rng).await?;
        let sender = iknp::Sender::establish(channel, &session_of(side.other()), rng).await?;
        let receiver = opening.establish(channel).await?;
        Ok(Self { side, sender, receiver, rng: rng.fork(), and_gates: 0 })
    }

    /// Only sends.
    async fn choose(
        &mut self,
        channel: &mut impl Channel,
        gate: &And<Bits>,
        triple: &mut Triple,
    ) -> Result<()> {
        let (count, mut chosen) = (gate.left.len(), Planes::new(gate.planes()));
        triple.alpha = Bits::random(count, &mut self.rng);
        for start in (0..count).step_by(BATCH) {
            let choices: Vec<bool> =
                (start..count.min(start + BATCH)).map(|at| triple.alpha.get(at)).collect();
            let keys = self.receiver.receive(channel, &choices).await?;
            chosen.push(keys.len(), |at| keys[at]);
        }
        triple.chosen = chosen.joined();
        Ok(())
    }

    /// Only receives.
    async fn offer(
        &mut self,
        channel: &mut impl Channel,
        gate: &And<Bits>,
        triple: &mut Triple,
    ) -> Result<()> {
        let count = gate.left.len();
        let (mut beta, mut first) = (Planes::new(gate.planes()), Planes::new(gate.planes()));
        for start in (0..count).step_by(BATCH) {
            let keys = self.sender.send(channel, BATCH.min(count - start)).await?;
            beta.push(keys.len(), |at| keys[at][0] ^ keys[at][1]);
            first.push(keys.len(), |at| keys[at][0]);
        }
        (triple.beta, triple.first) = (beta.joined(), first.joined());
        Ok(())
    }

    async fn triples(&mut self, channel: &mut impl Channel, gates: &[And<Bits>]) -> Result<Vec<Triple>> {
        let mut triples: Vec<Triple> = gates.iter().map(|_| Triple::default()).collect();
        for chooser in [Side::First, Side::Second] {
            for (gate, triple) in gates.iter().zip(&mut triples) {
                if chooser == self.side {
                    self.choose(channel, gate, triple).await?;
                } else {
                    self.offer(channel, gate, triple).await?;
                }
            }
        }
        Ok(triples)
    }

    /// The XOR of both sides' bits.
    async fn exchange(&mut self, channel: &mut impl Channel, own: &Bits) -> Result<Bits> {
        if self.side == Side::Second {
            own.send(channel, kind::MASKED_SHARES).await?;
        }
        let theirs = Bits::receive(channel, kind::MASKED_SHARES, own.len()).await?;
        if self.side == Side::First {
            own.send(channel, kind::MASKED_SHARES).await?;
        }
        Ok(own.xor(&theirs))
    }
}

impl Engine for Gmw {
    type Wires = Bits;
    const INTERACTIVE: bool = true;
    const BATCH: usize = 1 << 24;

    fn side(&self) -> Side {
        self.side
    }

    fn and_gates(&self) -> u64 {
        self.and_gates
    }

    /// The other side's share is 0. That is safe because a share leaves only under a fresh triple's mask.
    async fn input(&mut self, _: &mut impl Channel, owner: Side, bits: &Bits) -> Result<Bits> {
        Ok(if owner == self.side { bits.clone() } else { Bits::zeros(bits.len()) })
    }

    fn not(&self, wires: &Bits) -> Bits {
        if self.side == Side::First { wires.not() } else { wires.clone() }
    }

    async fn and(&mut self, channel: &mut impl Channel, gates: &[And<Bits>]) -> Result<Vec<Bits>> {
        let triples = self.triples(channel, gates).await?;
        let mut masked = Bits::default();
        for (gate, triple) in gates.iter().zip(&triples) {
            masked.append(&gate.left.xor(&triple.alpha));
            masked.append(&gate.right.xor(&triple.beta));
            self.and_gates += gate.right.len() as u64;
        }
        let (opened, mut at) = (self.exchange(channel, &masked).await?, 0);
        let output = |(gate, Triple { alpha, chosen, beta, first }): (&And<Bits>, Triple)| {
            let d = opened.slice(at, gate.left.len()).repeated(gate.planes());
            let e = opened.slice(at + gate.left.len(), gate.right.len());
            at += gate.left.len() + gate.right.len();
            let alpha = alpha.repeated(gate.planes());
            let gamma = alpha.and(&beta).xor(&chosen).xor(&first);
            let share = d.and(&beta).xor(&e.and(&alpha)).xor(&gamma);
            if self.side == Side::First { share.xor(&d.and(&e)) } else { share }
        };
        Ok(gates.iter().zip(triples).map(output).collect())
    }

    fn shares(&self, wires: &Bits) -> Bits {
        wires.clone()
    }
}
