//! Which protocol to run, and in how many padded parts.

use kith_crypto::hash::{Hash, hash};
use kith_psi::bins::MAX_TABLES;
use kith_wire::{Code, Error, Result};

use crate::{Protocol, Run, max_load};

/// Larger parts leave the processor's caches, and leave a party longer without a sign of life from its peer.
const PART_RECEIVER_ITEMS: u64 = 1 << 18;
const PART_SENDER_ITEMS: u64 = 1 << 21;

/// What two whole lists show each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub receiver_items: u64,
    pub sender_items: u64,
    pub item_bits: u32,
}

/// Items fall into parts by a keyed hash, and each part is padded to a size that none passes but with
/// probability 2^-40.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    each: Run,
    traffic: u64,
    memory: u64,
}

impl Plan {
    pub fn new(protocol: Protocol, sizes: Sizes, parts: usize) -> Result<Self> {
        let padded =
            |items| usize::try_from(max_load(items, parts as u64, 2 * parts as u64)).unwrap_or(usize::MAX);
        let each = Run {
            protocol,
            session: Hash::default(),
            receiver_items: padded(sizes.receiver_items),
            sender_items: padded(sizes.sender_items),
            item_bits: sizes.item_bits,
            parts,
        };
        Ok(Self { each, traffic: each.traffic()? * parts as u64, memory: each.memory()? })
    }

    /// Parts of a size that runs well, or smaller ones if those need more than `memory` bytes.
    pub fn fitting(protocol: Protocol, sizes: Sizes, memory: u64) -> Result<Self> {
        let by_receiver = sizes.receiver_items.div_ceil(PART_RECEIVER_ITEMS);
        let mut parts = by_receiver.max(sizes.sender_items.div_ceil(PART_SENDER_ITEMS)).max(1);
        while parts <= MAX_TABLES as u64 {
            let plan = Self::new(protocol, sizes, parts as usize)?;
            if plan.memory <= memory {
                return Ok(plan);
            }
            parts += parts.div_ceil(8);
        }
        Err(Error::new(Code::InvalidInput, "lists this long need more memory than one side allows"))
    }

    pub fn protocol(&self) -> Protocol {
        self.each.protocol
    }

    pub fn parts(&self) -> usize {
        self.each.parts
    }

    /// See [`Run::traffic`].
    pub fn traffic(&self) -> u64 {
        self.traffic
    }

    /// See [`Run::memory`].
    pub fn memory(&self) -> u64 {
        self.memory
    }

    pub fn run(&self, session: &Hash, part: usize) -> Run {
        Run { session: hash("kith part", &[session, &(part as u64).to_le_bytes()]), ..self.each }
    }

    /// Rough, but the candidates are far enough apart: computing time as `kith bench match` shows it on one
    /// server core a side, plus the time on the wire.
    fn seconds(&self, bits_per_second: u64) -> f64 {
        let items = (self.parts() * (self.each.receiver_items + self.each.sender_items)) as f64;
        let computing = match self.protocol() {
            Protocol::Ecdh => 60e-6 * items,
            _ => 0.01 * self.parts() as f64 + 0.15e-6 * items + 4e-9 * self.traffic as f64,
        };
        computing + 8.0 * self.traffic as f64 / bits_per_second as f64
    }
}

pub struct Choice {
    pub plan: Plan,
    /// For the user: the estimates that decided.
    pub reason: String,
}

/// The plan that should finish first. The two predecessors never do.
pub fn choose(sizes: Sizes, memory: u64, bits_per_second: u64) -> Result<Choice> {
    let candidates = [Protocol::Kkrt, Protocol::OtPhasing, Protocol::Ecdh];
    let mut plans = candidates
        .map(|protocol| Plan::fitting(protocol, sizes, memory))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    plans.sort_by(|a, b| a.seconds(bits_per_second).total_cmp(&b.seconds(bits_per_second)));
    let estimate = |plan: &Plan| {
        let megabytes = plan.traffic as f64 / 1e6;
        format!("{} {:.2} s and {megabytes:.2} MB", plan.protocol(), plan.seconds(bits_per_second))
    };
    let reason = format!(
        "it should be fastest for {} against {} keys of {} bits at {} Mbit/s ({})",
        sizes.receiver_items,
        sizes.sender_items,
        sizes.item_bits,
        bits_per_second as f64 / 1e6,
        plans.iter().map(estimate).collect::<Vec<_>>().join(", "),
    );
    Ok(Choice { plan: plans[0], reason })
}
