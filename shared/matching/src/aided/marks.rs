//! Results as one bit for each of a party's own labels (§4.2), and the merge that finds them.

use kith_crypto::Block;
use kith_wire::Result;

use super::{CHUNK, misbehaved};

pub fn is_set(marks: &[u8], place: u64) -> bool {
    marks[(place / 8) as usize] >> (place % 8) & 1 == 1
}

pub fn set(marks: &mut [u8], place: u64) {
    marks[(place / 8) as usize] |= 1 << (place % 8);
}

pub fn count(marks: &[u8]) -> u64 {
    marks.iter().map(|byte| u64::from(byte.count_ones())).sum()
}

/// Checks the next chunk of a stream, of which `last` is the latest label so far.
pub fn check_ascending(last: &mut Option<Block>, labels: &[Block]) -> Result<()> {
    if !last.iter().chain(labels).is_sorted_by(|before, after| before < after) {
        return Err(misbehaved("labels were repeated or out of order"));
    }
    *last = labels.last().copied().or(*last);
    Ok(())
}

/// Marks those of `own` that are in another stream, which has `chunks` chunks. Both ascend.
/// `read(chunk, limit)` gives up to `limit` labels from the start of a chunk, and at least one.
pub fn find<E>(
    own: &[Block],
    chunks: u64,
    read: impl Fn(u64, usize) -> Result<Vec<Block>, E>,
) -> Result<Vec<u8>, E> {
    let mut marks = vec![0; own.len().div_ceil(8)];
    let (mut here, mut chunk) = (0, 0);
    while here < own.len() && chunk < chunks {
        // The last chunk that starts at or before the next label.
        let mut beyond = chunks;
        while chunk + 1 < beyond {
            let middle = chunk.midpoint(beyond);
            if read(middle, 1)?[0] <= own[here] { chunk = middle } else { beyond = middle }
        }
        let other = read(chunk, CHUNK)?;
        let mut there = other.partition_point(|label| *label < own[here]);
        // Without branches, which random labels would mispredict.
        while here < own.len() && there < other.len() {
            let (mine, theirs) = (own[here], other[there]);
            marks[here / 8] |= u8::from(mine == theirs) << (here % 8);
            here += usize::from(mine <= theirs);
            there += usize::from(theirs <= mine);
        }
        chunk += 1;
    }
    Ok(marks)
}

#[cfg(test)]
mod tests {
    use kith_crypto::Prg;

    use super::*;

    #[test]
    fn the_merge_agrees_with_a_search_for_any_density_and_chunking() {
        let mut rng = Prg::new([4; 16]);
        for _ in 0..2000 {
            let mut sample = || {
                let sparseness = 1 + rng.below(30);
                (0..60).filter(|_| rng.below(sparseness) == 0).collect::<Vec<Block>>()
            };
            let (own, other) = (sample(), sample());
            let chunks: Vec<&[Block]> = other.chunks(1 + rng.below(9) as usize).collect();
            let read =
                |chunk: u64, limit| Ok::<_, ()>(chunks[chunk as usize].iter().copied().take(limit).collect());
            let marks = find(&own, chunks.len() as u64, read).unwrap();
            for (place, label) in own.iter().enumerate() {
                assert_eq!(is_set(&marks, place as u64), other.contains(label));
            }
        }
    }
}
