//! How many bins a stash-free cuckoo table needs to fail with probability at most 2^-40.
//! Both parties compute this, so it uses only arithmetic that every platform rounds alike.

use crate::{STATISTICAL_BITS, ceil_log2};

/// Each hash function has a region of its own, so a bin's number also says which function led there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bins {
    pub functions: usize,
    pub per_function: usize,
}

/// For n items, the least m with Σₖ C(m, k)·P[Bin(n, (k/m)³) > k] ≤ 2^-40. The sum bounds the chance that
/// some k bins are the only choices of more than k items, which is the one way for placement to fail.
#[rustfmt::skip]
const LEAST_BINS: [(u16, u16); 22] = [
    (4, 78), (6, 105), (8, 126), (12, 156), (16, 180), (24, 219), (32, 249), (48, 303), (64, 345), (96, 414),
    (128, 471), (192, 564), (256, 642), (384, 768), (512, 876), (768, 1203), (1024, 1590), (1536, 2370),
    (2048, 3147), (3072, 4707), (6144, 9381), (12288, 18729),
];
/// From here on a straight line lies just above the least m.
const LINEAR_FROM: usize = 768;
/// From here on the line fails with probability below 2^-60, which leaves room for 2^20 tables.
const AMPLE_FROM: usize = 1 << 14;
pub const MAX_TABLES: usize = 1 << 20;

impl Bins {
    /// Three functions. The bound covers `tables` such tables together, up to 2^20 of them.
    pub fn three_way(items: usize, tables: usize) -> Self {
        let line = |from: usize| (items.max(from) as u64 * 5075 / 10_000 + 24) as usize;
        let listed = LEAST_BINS.iter().find(|(most, _)| items <= usize::from(*most));
        let alone = line(LINEAR_FROM).min(listed.map_or(usize::MAX, |(_, bins)| usize::from(*bins) / 3));
        // The sum falls with at least the ninth power of m, so an eighth more bins pays for twice the tables.
        let grown = (0..ceil_log2(tables as u128)).fold(alone, |bins, _| bins + bins.div_ceil(8));
        Self { functions: 3, per_function: grown.min(line(AMPLE_FROM)) }
    }

    /// Two functions: far more bins, but a third fewer tags from the sender. `None` past 2^28 bins a function.
    pub fn two_way(items: usize, tables: usize) -> Option<Self> {
        let allowed = 1.0 / (1u64 << STATISTICAL_BITS) as f64 / tables as f64;
        let mut per_function = 2 * items + 1;
        while two_way_failure(items as f64, per_function as f64) > allowed {
            per_function += per_function / 64 + 1;
            if per_function > 1 << 28 {
                return None;
            }
        }
        Some(Self { functions: 2, per_function })
    }

    pub fn total(self) -> usize {
        self.functions * self.per_function
    }
}

/// With bins as vertices and items as edges, placement fails only if k ≥ 3 items form a path with one more edge
/// from each end back into it. Three items on two bins are counted exactly. For k ≥ 4 at most
/// (k/2)²·(n/t)^k / t such shapes are expected, and the second term bounds their sum.
fn two_way_failure(n: f64, t: f64) -> f64 {
    let (load, free) = (n / t, 1.0 - n / t);
    let triples = n * (n - 1.0) * (n - 2.0) / 6.0 / (t * t * t * t);
    triples + 4.0 * (load * load * load * load) / (free * free * free) / t
}

#[cfg(test)]
mod tests {
    use super::*;

    /// log2 of the union bound for n items in m bins.
    fn failure_bits(n: usize, m: usize) -> f64 {
        let mut log_factorial = vec![0.0];
        (1..=m.max(n)).for_each(|k| log_factorial.push(log_factorial[k - 1] + (k as f64).ln()));
        let log_choose = |n: usize, k: usize| log_factorial[n] - log_factorial[k] - log_factorial[n - k];
        let term = |k: usize| {
            let p = (k as f64 / m as f64).powi(3);
            let exactly = |j: usize| log_choose(n, j) + j as f64 * p.ln() + (n - j) as f64 * (-p).ln_1p();
            let tail = (k + 1..=n).map(|j| (log_choose(m, k) + exactly(j)).exp());
            assert!(n as f64 * p < k as f64, "the tail must fall from its first term on");
            tail.take_while(|chance| *chance > 1e-35).sum::<f64>()
        };
        (3..n).map(term).sum::<f64>().log2()
    }

    #[test]
    fn listed_counts_are_the_least_that_meet_the_bound() {
        for (items, bins) in LEAST_BINS.map(|(items, bins)| (usize::from(items), usize::from(bins))) {
            assert_eq!(Bins::three_way(items, 1).total(), bins);
            assert!(failure_bits(items, bins) <= -40.0 && failure_bits(items, bins - 3) > -40.0, "{items}");
        }
    }

    #[test]
    fn every_count_meets_the_bound() {
        for items in (0..1100).chain((1100..20_000).step_by(97)).chain([49_152, 1 << 16, 1 << 20]) {
            assert!(failure_bits(items, Bins::three_way(items, 1).total()) <= -40.0, "{items}");
        }
        for items in [4, 12, 100, 768, 5000, AMPLE_FROM, 100_000] {
            for bits in [1, 2, 7, MAX_TABLES.ilog2()] {
                let bins = Bins::three_way(items, 1 << bits).total();
                assert!(failure_bits(items, bins) <= -40.0 - f64::from(bits), "{items}");
            }
        }
    }

    #[test]
    fn two_way_tables_make_three_items_on_two_bins_rare_enough() {
        for (items, tables) in [(3, 1), (12, 1), (256, 1), (256, 64), (4096, 1)] {
            let (n, t) = (items as f64, Bins::two_way(items, tables).unwrap().per_function as f64);
            let bits = (tables as f64 * n * (n - 1.0) * (n - 2.0) / 6.0 / t.powi(4)).log2();
            assert!((-41.0..=-40.0).contains(&bits), "{items}: {bits}");
        }
    }

    #[test]
    fn the_two_way_bound_lies_above_the_observed_rate() {
        let mut rng = kith_crypto::Prg::new([1; 16]);
        let bins = Bins { functions: 2, per_function: 20 };
        let fails = |_: &u32| {
            let choices = [0, 1].map(|_| (0..10).map(|_| rng.below(20) as u32).collect());
            crate::cuckoo::place(bins, &choices).is_err()
        };
        let rate = (0..100_000).filter(fails).count() as f64 / 1e5;
        assert!(rate > 0.0 && rate < two_way_failure(10.0, 20.0), "{rate}");
    }
}
