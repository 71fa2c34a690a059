//! What every party knows about a table: its description, and where a digest may lie in it.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::hash::Hash;
use kith_crypto::oprf::KeyId;
use kith_crypto::{Block, Cipher, Seed};

use crate::payload;

/// Entries come in units of 128, which is one block of a DPF key's output.
pub const UNIT_ENTRIES: u64 = 128;

pub type Id = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Mode {
    Plain,
    Blinded { key: KeyId },
}

/// How identifiers and payloads become records. An import fixes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Format {
    pub mode: Mode,
    /// The version of the identifier rules.
    pub rules: u16,
    /// The longest payload.
    pub payload_bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Scope {
    /// Every user.
    Full,
    /// The records that changed on this day or later.
    ChangedSince { day: u32 },
}

impl Format {
    /// The bytes that a table stores beside each fingerprint.
    pub fn cell_bytes(&self, scope: Scope) -> usize {
        let cell = payload::cell_bytes(self.payload_bytes);
        // A table of changes needs room for the removal flag even without payloads.
        if scope == Scope::Full { cell } else { cell.max(1) }
    }
}

/// One table at one moment. The parties go on only if their descriptions are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct TableInfo {
    pub format: Format,
    /// Names the directory's line of changes. A client's saved results hold only within one.
    pub history: Id,
    /// Names the snapshot that the table was built as.
    pub generation: Id,
    pub scope: Scope,
    pub epoch: u64,
    /// The day of that epoch, counted from 1970. No later change has an earlier day.
    pub day: u32,
    pub geometry: Geometry,
    pub digest: Hash,
    /// 2, or 3 or 4 where some hold XOR shares.
    pub servers: u8,
}

impl TableInfo {
    pub fn cell_bytes(&self) -> usize {
        self.format.cell_bytes(self.scope)
    }

    /// The width of a mask and of an answer: the zero-extended fingerprint, then the cell.
    pub fn record_bytes(&self) -> usize {
        16 + self.cell_bytes()
    }

    /// Whether the servers keep tables of recent changes beside this one.
    pub fn has_recent_changes(&self) -> bool {
        self.format.mode != Mode::Plain && self.servers == 2
    }
}

/// A cuckoo table of three thirds with permutation-based hashing ("Phasing", section 4).
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Geometry {
    /// The entries in each third, a multiple of [`UNIT_ENTRIES`].
    pub third: u64,
    pub seed: Seed,
}

impl Geometry {
    /// Lets even an empty table fill a grid of 16 by 16, so that every size class has a plan.
    const SPARE_USERS: u64 = 27_500;
    const MAX_THIRD: u64 = 1 << 34;

    /// 1.2 entries a user.
    pub fn for_users(users: u64, seed: Seed) -> Self {
        Self { third: ((users + Self::SPARE_USERS) * 2).div_ceil(5).next_multiple_of(UNIT_ENTRIES), seed }
    }

    pub fn is_valid(&self) -> bool {
        (1..=Self::MAX_THIRD).contains(&self.third) && self.third.is_multiple_of(UNIT_ENTRIES)
    }

    pub fn entries(&self) -> u64 {
        3 * self.third
    }

    pub fn units(&self) -> u64 {
        self.entries() / UNIT_ENTRIES
    }
}

/// The half of a digest that a table stores. Zero marks an empty entry.
pub fn fingerprint(digest: Block) -> u64 {
    (digest as u64).max(1)
}

/// Finds candidate positions.
#[derive(Clone)]
pub struct Placement {
    third: u64,
    cipher: Cipher,
}

impl Placement {
    pub fn new(geometry: Geometry) -> Self {
        Self { third: geometry.third, cipher: Cipher::new(Block::from_le_bytes(geometry.seed)) }
    }

    fn reduce(&self, value: u64) -> u64 {
        ((u128::from(value) * u128::from(self.third)) >> 64) as u64
    }

    pub fn base(&self, digest: Block) -> u64 {
        self.reduce((digest >> 64) as u64)
    }

    /// `f_0`, `f_1` and `f_2` of each fingerprint.
    pub fn offsets(&self, fingerprints: impl Iterator<Item = u64>) -> Vec<[u64; 3]> {
        let mut blocks: Vec<[Block; 2]> = fingerprints
            .map(|fingerprint| [0, 1 << 64].map(|tweak| tweak | Block::from(fingerprint)))
            .collect();
        self.cipher.encrypt(blocks.as_flattened_mut());
        blocks.iter().map(|&[a, b]| [a, a >> 64, b].map(|word| self.reduce(word as u64))).collect()
    }

    pub fn positions_from(&self, base: u64, offsets: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|i| i * self.third + self.wrap(base + offsets[i as usize]))
    }

    /// Gives the base back from where a fingerprint lies, so that evictions need no side array.
    pub fn base_at(&self, position: u64, offsets: [u64; 3]) -> u64 {
        let i = u64::from(position >= self.third) + u64::from(position >= 2 * self.third);
        self.wrap(position - i * self.third + self.third - offsets[i as usize])
    }

    pub fn positions(&self, digests: &[Block]) -> Vec<[u64; 3]> {
        let offsets = self.offsets(digests.iter().copied().map(fingerprint));
        digests
            .iter()
            .zip(offsets)
            .map(|(digest, offsets)| self.positions_from(self.base(*digest), offsets))
            .collect()
    }

    fn wrap(&self, value: u64) -> u64 {
        if value >= self.third { value - self.third } else { value }
    }
}
