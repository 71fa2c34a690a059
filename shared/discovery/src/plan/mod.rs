//! How a lookup cuts the table into bins, and what makes such a cut safe.
//!
//! The table's units are dealt row by row onto a grid, in as many layers as it takes. A cell is the stack of
//! units at one place. Every row is a bin, and with two choices every column is one too.

pub mod bound;
mod constants;
mod planner;

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::dpf;
use kith_wire::{Code, Error, Result};

pub use self::constants::{LEAST_SIDES, MAX_SIDE, SLOT_STEPS};
pub use self::planner::{choose, paper_settings};
use crate::table::{Geometry, UNIT_ENTRIES};

pub const MIN_CLASS: usize = 4;
/// The most contacts in one lookup.
pub const MAX_CLASS: usize = 16_384;

const MAX_BLOCK: u8 = 32;
const MAX_LEAF_UNITS: u8 = 16;
/// With one family of bins the row length is free. This one suits the scan.
const ONE_FAMILY_COLUMNS: u64 = 16;

/// What the servers learn of the number of contacts.
pub fn size_class(contacts: usize) -> usize {
    contacts.next_power_of_two().max(MIN_CLASS)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Bins {
    /// Each query goes to its row or its column.
    TwoChoice,
    /// Each query goes to its row, as in "PIR-PSI", section 3.4.
    OneFamily,
}

/// Proposed by the servers and checked by the client, so that tuning changes no format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Plan {
    pub bins: Bins,
    /// B, the number of rows.
    pub rows: u32,
    /// μ, the keys in each bin.
    pub slots: u32,
    /// The units under one leaf of a key.
    pub leaf_units: u8,
    /// The entries that one key fetches ("PIR-PSI", section 3.5).
    pub block: u8,
}

/// A plan laid over a table.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub plan: Plan,
    pub rows: u64,
    pub columns: u64,
    pub layers: u64,
    /// The table is cut into `plan.block` sections of this many units, which a key reads in step.
    pub section_units: u64,
    entries: u64,
}

/// A bin that can fetch a position, and the bit of its keys that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub bin: usize,
    pub index: u64,
}

impl Grid {
    /// Checks that the plan is well formed. [`Grid::check`] says whether a client should accept it.
    pub fn new(plan: Plan, geometry: Geometry) -> Result<Self> {
        let well_formed = geometry.is_valid()
            && (1..=MAX_SIDE).contains(&plan.rows)
            && (1..=3 * MAX_CLASS as u32).contains(&plan.slots)
            && (1..=MAX_BLOCK).contains(&plan.block)
            && plan.leaf_units.is_power_of_two()
            && plan.leaf_units <= MAX_LEAF_UNITS;
        if !well_formed {
            return Err(Error::new(Code::Misbehaved, "the plan or the table's size is out of range"));
        }
        let rows = u64::from(plan.rows);
        let columns = if plan.bins == Bins::TwoChoice { rows } else { ONE_FAMILY_COLUMNS };
        let section_units = geometry.units().div_ceil(plan.block.into());
        let layers = section_units.div_ceil(rows * columns);
        Ok(Self { plan, rows, columns, layers, section_units, entries: geometry.entries() })
    }

    /// Rows first, then columns.
    pub fn bins(&self) -> usize {
        self.rows as usize * if self.plan.bins == Bins::TwoChoice { 2 } else { 1 }
    }

    pub fn keys(&self) -> usize {
        self.bins() * self.plan.slots as usize
    }

    pub fn keys_of(&self, bins: Range<usize>) -> Range<usize> {
        bins.start * self.plan.slots as usize..bins.end * self.plan.slots as usize
    }

    /// Q: the entries that come back. Key `k` fetches answers `k × block` onwards.
    pub fn answers(&self) -> usize {
        self.keys() * usize::from(self.plan.block)
    }

    /// How often a scan multiplies a key with a unit, in each lane.
    pub fn visits(&self) -> u64 {
        self.keys() as u64 / self.rows * self.section_units * u64::from(self.plan.block)
    }

    pub fn key_shape(&self) -> dpf::Shape {
        dpf::Shape::covering(self.keys(), self.layers * self.columns, self.plan.leaf_units.into())
    }

    /// Which of a key's answers holds `position`.
    pub fn section_of(&self, position: u64) -> usize {
        (position / UNIT_ENTRIES / self.section_units) as usize
    }

    /// The position's row, and its column where columns are bins.
    pub fn routes(&self, position: u64) -> impl Iterator<Item = Route> + use<> {
        let unit = position / UNIT_ENTRIES % self.section_units;
        let (line, column) = (unit / self.columns, unit % self.columns);
        let (layer, row) = (line / self.rows, line % self.rows);
        let route = |bin: u64, unit: u64| Route {
            bin: bin as usize,
            index: unit * UNIT_ENTRIES + position % UNIT_ENTRIES,
        };
        let by_column = route(self.rows + column, layer * self.rows + row);
        std::iter::once(route(row, layer * self.columns + column))
            .chain((self.plan.bins == Bins::TwoChoice).then_some(by_column))
    }

    /// The most entries that any cell holds.
    fn cell_entries(&self) -> u64 {
        self.layers * UNIT_ENTRIES * u64::from(self.plan.block)
    }

    /// Whether the queries of `class` contacts overflow the bins with probability at most 2^-40.
    fn is_safe(&self, class: usize) -> bool {
        match self.plan.bins {
            Bins::TwoChoice => {
                constants::least_side(class, self.plan.slots).is_some_and(|least| self.plan.rows >= least)
                    && self.entries >= (self.rows - 1).pow(2) * self.cell_entries()
            }
            Bins::OneFamily => {
                let share = (self.columns * self.cell_entries()) as f64 / self.entries as f64;
                bound::one_family(class, self.plan.rows, self.plan.slots, share) <= bound::TARGET
            }
        }
    }

    /// The client's keys, masks and permutation, in bytes.
    fn upload_bytes(&self, record_bytes: usize) -> u64 {
        let one_key = dpf::Shape { keys: 1, ..self.key_shape() }.encoded_length() as u64;
        let keys = self.bins() as u64 * u64::from(self.plan.slots);
        keys * (one_key + u64::from(self.plan.block) * (record_bytes as u64 + 4))
    }

    /// Refuses a plan that could overflow, or that would make a client do far more than its class needs.
    pub fn check(&self, class: usize, record_bytes: usize) -> Result<()> {
        let refuse = |why: &str| Err(Error::new(Code::Misbehaved, format!("the lookup's plan {why}")));
        if !is_class(class) {
            refuse("names no size class")
        } else if self.upload_bytes(record_bytes) > (4 << 20) + 4096 * class as u64 {
            refuse("is larger than a client accepts")
        } else if self.keys() < 3 * class || !self.is_safe(class) {
            refuse("could overflow its bins")
        } else {
            Ok(())
        }
    }
}

pub fn is_class(class: usize) -> bool {
    class.is_power_of_two() && (MIN_CLASS..=MAX_CLASS).contains(&class)
}
