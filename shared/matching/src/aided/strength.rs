//! How many copies and dummies it takes to catch a cheat.

use borsh::{BorshDeserialize, BorshSerialize};

const MOST_COPIES: u8 = 16;
const MOST_DUMMIES: u64 = 1 << 32;

/// The paper's λ and t.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Strength {
    pub copies: u8,
    pub dummies: u64,
}

impl Strength {
    /// For a matchmaker that follows the protocol.
    pub const NONE: Self = Self { copies: 1, dummies: 0 };
    pub const MALICIOUS_BITS: u32 = 40;
    pub const COVERT_BITS: u32 = 10;

    /// The fewest labels with which a cheat goes unnoticed with probability at most 2^-`bits`.
    /// Both parties compute it, so it uses only arithmetic that rounds alike.
    pub fn choose(sizes: [u64; 2], bits: u32) -> Self {
        let (items, allowed) = (sizes[0].max(sizes[1]), 1.0 / (1u64 << bits) as f64);
        let least_dummies = |copies: u8| {
            let suffices = |dummies| Self { copies, dummies }.unnoticed(items) <= allowed;
            // With fewer dummies than copies, dropping all items at once could be the better attack.
            let (mut low, mut high) = (u64::from(copies), MOST_DUMMIES);
            while low < high {
                let middle = low.midpoint(high);
                if suffices(middle) { high = middle } else { low = middle + 1 }
            }
            suffices(low).then_some(Self { copies, dummies: low })
        };
        (2..=MOST_COPIES)
            .filter_map(least_dummies)
            .min_by_key(|strength| strength.labels(sizes[0]) + strength.labels(sizes[1]))
            .expect("three copies suffice for any size")
    }

    /// The chance that λ labels picked at random are the copies of one item, `m / C(λm + t, λ)`,
    /// for the worst number `m` of items up to `items`.
    pub fn unnoticed(self, items: u64) -> f64 {
        let copies = u64::from(self.copies);
        let chance = |among: u64| {
            let labels = copies * among + self.dummies;
            (0..copies)
                .fold(among as f64, |chance, drawn| chance * (drawn + 1) as f64 / (labels - drawn) as f64)
        };
        // The chance rises and then falls, and peaks within one of this.
        let peak = self.dummies / (copies * (copies - 1)).max(1);
        let near = (peak.saturating_sub(2)..=peak + 2).chain([items]);
        near.map(|among| chance(among.clamp(1, items.max(1)))).fold(0.0, f64::max)
    }

    /// A party's labels: the copies, the common dummies and its own.
    pub fn labels(self, items: u64) -> u64 {
        u64::from(self.copies) * items + 2 * self.dummies
    }

    /// The inverse of [`Self::labels`], for numbers that came from a party.
    pub fn items(self, labels: u64) -> Option<u64> {
        let copies = u64::from(Some(self.copies).filter(|copies| (1..=MOST_COPIES).contains(copies))?);
        let copied = labels.checked_sub(self.dummies.checked_mul(2)?)?;
        copied.is_multiple_of(copies).then_some(copied / copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_choose(from: u64, count: u64) -> f64 {
        (0..count).map(|drawn| ((from - drawn) as f64 / (drawn + 1) as f64).log2()).sum()
    }

    #[test]
    fn the_papers_bound_fails_for_few_dummies() {
        let bits = |copies, dummies| (10.0 * Strength { copies, dummies }.unnoticed(1 << 32).log2()).round();
        // The paper's 1/t^(λ-1) is 2^-40 for both.
        assert_eq!([bits(11, 16), bits(3, 1 << 20)], [-236.0, -418.0]);
    }

    #[test]
    fn no_number_of_items_held_or_dropped_beats_the_bound() {
        for bits in [Strength::COVERT_BITS, Strength::MALICIOUS_BITS] {
            for items in [0, 1, 2, 7, 100, 5000, 1 << 20, 1 << 32] {
                let Strength { copies, dummies } = Strength::choose([items, items / 3], bits);
                let copies = u64::from(copies);
                for held in 1..=items.min(200_000) {
                    for dropped in 1..=if held <= 40 { held } else { 1 } {
                        let chance =
                            log_choose(held, dropped) - log_choose(copies * held + dummies, copies * dropped);
                        assert!(chance <= 1e-9 - f64::from(bits), "{dropped} of {held} of {items}: {chance}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_documented_settings_are_chosen() {
        let chosen = |items, bits| {
            let strength = Strength::choose([items; 2], bits);
            (strength.copies, strength.dummies)
        };
        let malicious = [1, 1000, 1_000_000, 10_000_000].map(|items| chosen(items, Strength::MALICIOUS_BITS));
        assert_eq!(malicious, [(16, 31), (6, 391), (4, 8863), (3, 570774)]);
        assert_eq!(chosen(1_000_000, Strength::COVERT_BITS), (2, 257));
    }
}
