//! The check on a result (Fig. 2, step 6), in constant memory.

use kith_crypto::{Block, Cipher};
use kith_wire::Result;

use super::{COMMON_DUMMY, OWN_DUMMY, Strength, misbehaved};

const BATCH: usize = 256;

/// What a party remembers of a label: the number of its row or dummy, and its kind.
pub fn tag(number: u64, kind: u8) -> u64 {
    number << 8 | u64::from(kind)
}

/// Tells two sets apart, in whatever order they come, unless their maker knows the key.
#[derive(Clone)]
pub struct SetHash {
    cipher: Cipher,
    pending: Vec<Block>,
    sum: Block,
}

impl SetHash {
    pub fn new(key: Block) -> Self {
        Self { cipher: Cipher::new(key), pending: Vec::with_capacity(BATCH), sum: 0 }
    }

    /// No member may come twice.
    pub fn add(&mut self, member: Block) {
        self.pending.push(member);
        if self.pending.len() == BATCH {
            self.value();
        }
    }

    pub fn value(&mut self) -> Block {
        self.cipher.encrypt(&mut self.pending);
        self.sum = self.pending.drain(..).fold(self.sum, |sum, block| sum ^ block);
        self.sum
    }
}

pub struct Tally {
    /// For each copy, the rows whose copy is in the result.
    rows: Vec<SetHash>,
    missing_dummies: u64,
    own_dummies: u64,
}

impl Tally {
    /// `key` is random, and stays with the caller.
    pub fn new(strength: Strength, key: Block) -> Self {
        let copies = if strength.copies > 1 { strength.copies.into() } else { 0 };
        Self { rows: vec![SetHash::new(key); copies], missing_dummies: strength.dummies, own_dummies: 0 }
    }

    /// Counts a [`tag`] whose label is in the result. Gives its row, once for all of the row's copies.
    pub fn add(&mut self, tag: u64) -> Option<u64> {
        let (number, kind) = (tag >> 8, tag as u8);
        match kind {
            COMMON_DUMMY => self.missing_dummies -= 1,
            OWN_DUMMY => self.own_dummies += 1,
            copy => self.rows.get_mut(usize::from(copy)).map_or((), |rows| rows.add(number.into())),
        }
        (kind == 0).then_some(number)
    }

    /// The error does not say which check failed, since that would tell a cheat what its guess hit.
    pub fn finish(mut self) -> Result<()> {
        let rows: Vec<Block> = self.rows.iter_mut().map(SetHash::value).collect();
        if self.missing_dummies > 0 || self.own_dummies > 0 || rows.iter().any(|copy| *copy != rows[0]) {
            return Err(misbehaved("the result fails its check: the matchmaker or the other side cheated"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_items_with_exactly_the_common_dummies_pass() {
        let tags = [(7, 0), (7, 1), (9, 0), (9, 1), (0, COMMON_DUMMY), (1, COMMON_DUMMY), (0, OWN_DUMMY)];
        let passes = |subset: &u32| {
            let mut tally = Tally::new(Strength { copies: 2, dummies: 2 }, 5);
            for (_, (number, kind)) in tags.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1) {
                tally.add(tag(*number, *kind));
            }
            tally.finish().is_ok()
        };
        assert_eq!((0..128).filter(passes).collect::<Vec<_>>(), [0b110000, 0b110011, 0b111100, 0b111111]);
    }
}
