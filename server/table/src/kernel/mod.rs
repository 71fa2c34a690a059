//! The scan's inner loops for each kind of processor, and the one place that chooses among them.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod arm;
mod loops;
mod portable;
mod schedule;
#[cfg(target_arch = "x86_64")]
mod x86;

use kith_crypto::Block;

pub(crate) use self::schedule::Schedule;
use crate::Table;
use crate::unit::{Group, Unit};

/// [`Kernel::expand`] takes keys in multiples of this, the blocks in the widest vector.
pub(crate) const KEY_ALIGNMENT: usize = 4;
/// The bytes that [`Kernel::expand`] prefetches for each key, so that memory is not idle while AES runs.
pub(crate) const PREFETCHED_A_KEY: usize = 32;

/// The part of the grid that a scan works on at a time, in units.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub rows: u64,
    pub columns: u64,
}

impl Tile {
    /// Two of these leave most of a level-2 cache of 512 KiB to their keys.
    const LARGE: Self = Self { rows: 8, columns: 8 };
    /// Two of these fit the level-1 cache. Sums are then stored more often, which only wide vectors can afford.
    #[cfg(target_arch = "x86_64")]
    const SMALL: Self = Self { rows: 2, columns: 8 };
}

/// A line of units, and the selectors of some keys along it.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    pub count: usize,
    pub units: &'a [Unit],
    pub unit_stride: usize,
    /// For each unit, one block a key.
    pub selectors: &'a [Block],
    pub selector_stride: usize,
    /// Where to start prefetching. It is never dereferenced.
    pub ahead: *const u8,
    /// The bytes to prefetch for each unit that is read: at most half a unit.
    pub ahead_a_unit: usize,
}

type Expand = unsafe fn(&Schedule, &[Block], Block, &[Block], &mut [Block], *const u8);

/// Holding one shows that the processor has the instructions that its functions use.
#[derive(Clone, Copy)]
pub struct Kernel {
    name: &'static str,
    pub(crate) tile: Tile,
    expand: Expand,
    accumulate: unsafe fn(Strip<'_>, &mut [Group]),
    xor_pass: unsafe fn(&[Unit]) -> u64,
}

impl Kernel {
    /// Every kernel that this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        kernels.extend(x86::detect());
        #[cfg(target_arch = "aarch64")]
        kernels.extend(arm::detect());
        kernels.push(portable::KERNEL);
        kernels
    }

    pub fn best() -> Self {
        Self::available()[0]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::available().into_iter().find(|kernel| kernel.name == name)
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Reads one of `parts` equal parts of the table and XORs it together: the least that any scan must do.
    pub fn xor_pass(&self, table: &Table, part: usize, parts: usize) -> u64 {
        let units = table.memory.units();
        // SAFETY: the processor was checked when this kernel was made.
        unsafe { (self.xor_pass)(&units[units.len() * part / parts..units.len() * (part + 1) / parts]) }
    }

    /// [`kith_crypto::dpf::expand`], fused. It prefetches from `ahead` on, and never dereferences it.
    pub(crate) fn expand(
        &self,
        aes: &Schedule,
        parents: &[Block],
        tweak: Block,
        corrections: &[Block],
        output: &mut [Block],
        ahead: *const u8,
    ) {
        let keys = output.len();
        assert!(keys.is_multiple_of(KEY_ALIGNMENT) && parents.len() == keys && corrections.len() == keys);
        // SAFETY: the processor was checked when this kernel was made, and the lengths just now.
        unsafe { (self.expand)(aes, parents, tweak, corrections, output, ahead) }
    }

    /// XORs into each key's sum the entries that its selectors pick.
    pub(crate) fn accumulate(&self, strip: Strip<'_>, sums: &mut [Group]) {
        let Some(last) = strip.count.checked_sub(1) else { return };
        assert!(last * strip.unit_stride < strip.units.len());
        assert!(last * strip.selector_stride + sums.len() <= strip.selectors.len());
        // SAFETY: the processor was checked when this kernel was made, and the strip's bounds just now.
        unsafe { (self.accumulate)(strip, sums) }
    }
}
