//! The loops, written once over any vector type. Each kernel inlines them under its own target features.
//!
//! Every function here needs those features, and the bounds that [`super::Kernel`] checks.
#![allow(unsafe_op_in_unsafe_fn)]

use std::array::from_fn;

use kith_crypto::Block;

use super::{PREFETCHED_A_KEY, Schedule, Strip};
use crate::unit::{Group, UNIT_BYTES, Unit};

const CACHE_LINE: usize = 64;

/// A register of any bits. Its methods are unsafe because they need the processor's features.
pub trait Vector: Copy {
    unsafe fn splat(word: u32) -> Self;
    unsafe fn xor(self, other: Self) -> Self;
    /// `self ⊕ (bits ∧ mask)`
    unsafe fn xor_masked(self, bits: Self, mask: Self) -> Self;
    unsafe fn prefetch(address: *const u8);
}

#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
pub trait AesVector: Vector {
    unsafe fn splat_block(block: Block) -> Self;
    /// Each block becomes all ones if its lowest bit is set, and else zero.
    unsafe fn spread_control_bits(self) -> Self;
    unsafe fn encrypt<const N: usize>(states: &mut [Self; N], round_keys: &[Self; 11]);
}

#[inline(always)]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
pub unsafe fn expand<V: AesVector>(
    aes: &Schedule,
    parents: &[Block],
    tweak: Block,
    corrections: &[Block],
    output: &mut [Block],
    ahead: *const u8,
) {
    let mut round_keys = [V::splat(0); 11];
    for (vector, key) in round_keys.iter_mut().zip(&aes.round_keys) {
        *vector = V::splat_block(*key);
    }
    let step = Step {
        round_keys,
        tweak: V::splat_block(tweak),
        seed_bits: V::splat_block(!1),
        parents: parents.as_ptr().cast(),
        corrections: corrections.as_ptr().cast(),
        output: output.as_mut_ptr().cast(),
        ahead,
    };
    let vectors = size_of_val(output) / size_of::<V>();
    let mut done = step.run::<8>(0, vectors);
    done = step.run::<4>(done, vectors);
    step.run::<1>(done, vectors);
}

struct Step<V> {
    round_keys: [V; 11],
    tweak: V,
    seed_bits: V,
    parents: *const V,
    corrections: *const V,
    output: *mut V,
    ahead: *const u8,
}

impl<V: AesVector> Step<V> {
    #[inline(always)]
    unsafe fn input(&self, index: usize) -> V {
        self.tweak.xor_masked(self.parents.add(index).read_unaligned(), self.seed_bits)
    }

    /// Works `N` vectors at a time to hide AES's latency, and says where it stopped.
    #[inline(always)]
    unsafe fn run<const N: usize>(&self, mut first: usize, end: usize) -> usize {
        while first + N <= end {
            let mut states = [self.tweak; N];
            for (index, state) in (first..).zip(&mut states) {
                *state = self.input(index);
            }
            let prefetched = size_of::<V>() / size_of::<Block>() * PREFETCHED_A_KEY;
            for line in 0..(N * prefetched).div_ceil(CACHE_LINE) {
                V::prefetch(self.ahead.wrapping_add(first * prefetched + line * CACHE_LINE));
            }
            V::encrypt(&mut states, &self.round_keys);
            for (index, state) in (first..).zip(states) {
                let control = self.parents.add(index).read_unaligned().spread_control_bits();
                let correction = self.corrections.add(index).read_unaligned();
                self.output
                    .add(index)
                    .write_unaligned(state.xor(self.input(index)).xor_masked(correction, control));
            }
            first += N;
        }
        first
    }
}

/// `WIDTH` vectors of a group against at most `MOST_KEYS` keys fill the registers.
#[inline(always)]
pub unsafe fn accumulate<V: Vector, const WIDTH: usize, const MOST_KEYS: usize>(
    mut strip: Strip<'_>,
    mut sums: &mut [Group],
) {
    while !sums.is_empty() {
        let keys = sums.len().div_ceil(sums.len().div_ceil(MOST_KEYS));
        let (now, later) = sums.split_at_mut(keys);
        match keys {
            1 => accumulate_keys::<V, WIDTH, 1>(strip, now),
            2 => accumulate_keys::<V, WIDTH, 2>(strip, now),
            3 => accumulate_keys::<V, WIDTH, 3>(strip, now),
            4 => accumulate_keys::<V, WIDTH, 4>(strip, now),
            5 => accumulate_keys::<V, WIDTH, 5>(strip, now),
            _ => accumulate_keys::<V, WIDTH, 6>(strip, now),
        }
        strip.selectors = &strip.selectors[keys..];
        sums = later;
    }
}

#[inline(always)]
unsafe fn accumulate_keys<V: Vector, const WIDTH: usize, const KEYS: usize>(
    strip: Strip<'_>,
    sums: &mut [Group],
) {
    assert!(sums.len() == KEYS);
    let slices = size_of::<Group>() / size_of::<[V; WIDTH]>();
    const PREFETCHES_A_UNIT: usize = UNIT_BYTES / 2 / CACHE_LINE;
    let (mut ahead, step) = (strip.ahead, strip.ahead_a_unit.div_ceil(PREFETCHES_A_UNIT));
    for slice in 0..slices {
        let sums = sums.as_mut_ptr();
        let sum_of = |key: usize| sums.add(key).cast::<[V; WIDTH]>().add(slice);
        let mut held: [[V; WIDTH]; KEYS] = from_fn(|key| sum_of(key).read_unaligned());
        for index in 0..strip.count {
            let unit = strip.units.as_ptr().add(index * strip.unit_stride).cast::<Group>();
            let selectors = strip.selectors.as_ptr().add(index * strip.selector_stride).cast::<u32>();
            for _ in 0..PREFETCHES_A_UNIT / slices {
                V::prefetch(ahead);
                ahead = ahead.wrapping_add(step);
            }
            for group in 0..4 {
                let planes = unit.add(group).cast::<[V; WIDTH]>().add(slice).read_unaligned();
                for (key, held) in held.iter_mut().enumerate() {
                    let selector = V::splat(*selectors.add(4 * key + group));
                    for (sum, plane) in held.iter_mut().zip(&planes) {
                        *sum = sum.xor_masked(*plane, selector);
                    }
                }
            }
        }
        for (key, held) in held.iter().enumerate() {
            sum_of(key).write_unaligned(*held);
        }
    }
}

#[inline(always)]
pub unsafe fn xor_pass<V: Vector>(units: &[Unit]) -> u64 {
    let mut sums = [V::splat(0); 4];
    for index in 0..size_of_val(units) / size_of::<[V; 4]>() {
        let vectors = units.as_ptr().cast::<[V; 4]>().add(index).read_unaligned();
        for (sum, vector) in sums.iter_mut().zip(vectors) {
            *sum = sum.xor(vector);
        }
    }
    let words = std::slice::from_raw_parts(sums.as_ptr().cast::<u64>(), size_of_val(&sums) / 8);
    words.iter().fold(0, |sum, word| sum ^ word)
}

/// A kernel from a vector type for AES, one for the products, and the registers that those may fill.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! kernel {
    ($name:literal, $features:literal, $aes:ty, $vector:ty, width = $width:literal, keys = $keys:literal, tile = $tile:expr) => {{
        #[target_feature(enable = $features)]
        unsafe fn expand(
            aes: &Schedule,
            parents: &[Block],
            tweak: Block,
            corrections: &[Block],
            output: &mut [Block],
            ahead: *const u8,
        ) {
            loops::expand::<$aes>(aes, parents, tweak, corrections, output, ahead)
        }
        #[target_feature(enable = $features)]
        unsafe fn accumulate(strip: Strip<'_>, sums: &mut [Group]) {
            loops::accumulate::<$vector, $width, $keys>(strip, sums)
        }
        #[target_feature(enable = $features)]
        unsafe fn xor_pass(units: &[Unit]) -> u64 {
            loops::xor_pass::<$vector>(units)
        }
        Kernel { name: $name, tile: $tile, expand, accumulate, xor_pass }
    }};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use kernel;
