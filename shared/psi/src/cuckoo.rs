//! Cuckoo placement without a stash. The search is exhaustive, so it fails only if no placement exists.

use kith_wire::{Code, Error, Result};

use crate::bins::Bins;

pub const EMPTY: u32 = u32::MAX;

/// The item in each bin, region after region. `choices[function][item]` is a bin within that function's region.
pub fn place(bins: Bins, choices: &[Vec<u32>]) -> Result<Vec<u32>> {
    let bins_of = |item: u32| {
        let regions = choices.iter().enumerate();
        regions.map(move |(function, bin)| function * bins.per_function + bin[item as usize] as usize)
    };
    let mut table = vec![EMPTY; bins.total()];
    let mut last_searcher = vec![EMPTY; bins.total()];
    // A breadth-first search over bins. Each step names the step whose item would move here.
    let mut steps: Vec<(usize, Option<usize>)> = Vec::new();
    for item in 0..choices[0].len() as u32 {
        if let Some(free) = bins_of(item).find(|bin| table[*bin] == EMPTY) {
            table[free] = item;
            continue;
        }
        steps.clear();
        steps.extend(bins_of(item).map(|bin| (bin, None)));
        let mut at = 0;
        loop {
            let &(bin, _) = steps.get(at).ok_or_else(no_placement)?;
            if table[bin] == EMPTY {
                break;
            }
            if std::mem::replace(&mut last_searcher[bin], item) != item {
                steps
                    .extend(bins_of(table[bin]).filter(|other| *other != bin).map(|other| (other, Some(at))));
            }
            at += 1;
        }
        while let (bin, Some(previous)) = steps[at] {
            table[bin] = table[steps[previous].0];
            at = previous;
        }
        table[steps[at].0] = item;
    }
    Ok(table)
}

fn no_placement() -> Error {
    Error::new(Code::Internal, "the items did not fit their bins, a 2^-40 chance: run again")
}

#[cfg(test)]
mod tests {
    use kith_crypto::Prg;

    use super::*;

    #[test]
    fn placement_succeeds_exactly_when_halls_condition_holds() {
        let (mut rng, bins) = (Prg::new([1; 16]), Bins { functions: 3, per_function: 3 });
        let mut failures = 0;
        for _ in 0..2000 {
            let choices = [0, 1, 2].map(|_| (0..9).map(|_| rng.below(3) as u32).collect::<Vec<_>>());
            let reach =
                |item: usize| (0..3).fold(0u32, |set, at| set | 1 << (3 * at + choices[at][item] as usize));
            let possible = (0..512u32).all(|set| {
                (0..9).filter(|item| reach(*item) & !set == 0).count() <= set.count_ones() as usize
            });
            match place(bins, &choices) {
                Ok(mut table) => {
                    assert!(
                        table.iter().enumerate().all(|(bin, item)| reach(*item as usize) >> bin & 1 == 1)
                    );
                    table.sort();
                    assert_eq!(table, Vec::from_iter(0..9));
                }
                Err(_) => {
                    assert!(!possible);
                    failures += 1;
                }
            }
        }
        assert!(failures > 0);
    }
}
