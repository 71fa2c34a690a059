//! The part in which the protocols differ: where an item goes, and which code word stands for it.

use kith_crypto::{Block, Prg, Seed};

use crate::kkrt::{self, Kkrt};
use crate::parameters::{Protocol, Shape};
use crate::phasing::Phasing;

pub(crate) trait Scheme: Send + Sync {
    /// Turns items into the values that the other methods take.
    fn prepare(&self, items: &mut [Block]);

    /// Each value's bin within the function's region.
    fn locate(&self, function: usize, values: &[Block]) -> Vec<u32>;

    /// The value of an empty bin.
    fn filler(&self, rng: &mut Prg) -> Block;

    /// Writes each value's code words. Those of two values in one bin differ in at least 128 bits.
    fn encode(&self, function: usize, values: &[Block], words: &mut [u64]);
}

impl Shape {
    pub fn code_key_bytes(&self) -> usize {
        match self.parameters.protocol {
            Protocol::Kkrt => kkrt::KEY_BYTES,
            Protocol::OtPhasing => 0,
        }
    }

    pub fn scheme(&self, hash_seed: Seed, code_keys: &[u8]) -> Box<dyn Scheme> {
        match self.parameters.protocol {
            Protocol::Kkrt => Box::new(Kkrt::new(self, hash_seed, code_keys)),
            Protocol::OtPhasing => Box::new(Phasing::new(self, hash_seed)),
        }
    }
}
