//! What a query will cost, and which method to use.

use super::phasing::INPUT_WIRES;
use super::{Figure, Method, Query, SUM_BITS, shuffled};
use crate::circuit::{Engine, Gmw};

/// Up to here a count stays inside a circuit, which then sends about 100 MB or less for short keys.
const LARGE_SET: usize = 4096;
const ASSUMED_ROUND_TRIP_SECONDS: f64 = 0.02;

/// Estimates, without framing and set-up.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cost {
    pub traffic: u64,
    /// An upper estimate of the bytes that either side holds at once.
    pub memory: u64,
    round_trips: u64,
    /// On one server core a side, as `kith bench match` shows it.
    computing_seconds: f64,
}

impl Cost {
    pub fn seconds(&self, bits_per_second: u64) -> f64 {
        let on_the_wire = 8.0 * self.traffic as f64 / bits_per_second as f64;
        self.computing_seconds.max(on_the_wire) + self.round_trips as f64 * ASSUMED_ROUND_TRIP_SECONDS
    }
}

impl Query {
    pub fn cost(&self, method: Method) -> Cost {
        let shape = self.shape();
        let [bins, slots, stored] = [shape.bins.total(), shape.slots, shape.stored_bits].map(|n| n as u64);
        let summed = if self.figure == Figure::Sum { SUM_BITS as u64 } else { 0 };
        let gates = bins * (slots * (stored - 1) + summed.max(1));
        let inputs = bins * (stored + summed);
        let lists = 128 * self.first_items.max(self.second_items) as u64;
        match method {
            Method::Gmw => {
                let wires = bins * slots * stored + inputs;
                let depth = u64::from(stored.ilog2() + bins.ilog2()) + self.tally_bits() as u64;
                Cost {
                    traffic: gates * 65 / 2 + bins * summed / 4,
                    memory: lists + 4 * wires.min(Gmw::BATCH as u64),
                    round_trips: wires / Gmw::BATCH as u64 + depth,
                    computing_seconds: 150e-9 * gates as f64,
                }
            }
            Method::Yao => Cost {
                traffic: 32 * (gates + bins * summed + inputs),
                memory: lists + 48 * inputs.min(INPUT_WIRES as u64) + (12 << 20),
                round_trips: inputs / INPUT_WIRES as u64 + 2,
                computing_seconds: 100e-9 * (gates + bins * summed + inputs) as f64,
            },
            Method::ShuffledEcdh => Cost {
                traffic: shuffled::traffic(self),
                memory: lists,
                round_trips: 1,
                computing_seconds: 60e-6 * (self.first_items + self.second_items) as f64,
            },
        }
    }

    /// Shuffled ECDH for a large count, and otherwise the engine that fits `memory` and should finish first.
    pub fn choose(&self, memory: u64, bits_per_second: u64) -> Method {
        if self.figure == Figure::Count && self.first_items.max(self.second_items) > LARGE_SET {
            return Method::ShuffledEcdh;
        }
        let rank = |method| {
            let cost = self.cost(method);
            (cost.memory.max(memory), cost.seconds(bits_per_second))
        };
        if rank(Method::Gmw) < rank(Method::Yao) { Method::Gmw } else { Method::Yao }
    }
}
