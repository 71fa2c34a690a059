//! Bit-matrix transposition.

/// `slab` is 64 equally long lines. Transposes the 64 × 64 square at each word position, so that bit `b` of
/// line `l` and bit `l` of line `b` change places.
///
/// This is Eklundh's method with whole lines as operands, which compilers turn into SIMD on every target.
pub fn transpose_squares(slab: &mut [u64]) {
    swap_corners::<32>(slab, 0x0000_0000_ffff_ffff);
    swap_corners::<16>(slab, 0x0000_ffff_0000_ffff);
    swap_corners::<8>(slab, 0x00ff_00ff_00ff_00ff);
    swap_corners::<4>(slab, 0x0f0f_0f0f_0f0f_0f0f);
    swap_corners::<2>(slab, 0x3333_3333_3333_3333);
    swap_corners::<1>(slab, 0x5555_5555_5555_5555);
}

fn swap_corners<const SIDE: usize>(slab: &mut [u64], mask: u64) {
    let half = slab.len() / 64 * SIDE;
    for band in slab.chunks_exact_mut(2 * half) {
        let (upper, lower) = band.split_at_mut(half);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let difference = ((*upper >> SIDE) ^ *lower) & mask;
            *lower ^= difference;
            *upper ^= difference << SIDE;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Prg;

    #[test]
    fn every_bit_lands_in_its_mirror_place() {
        for length in [1, 2, 3, 9] {
            let before: Vec<u64> = bytemuck::cast_slice(&Prg::new([1; 16]).blocks(32 * length)).to_vec();
            let mut after = before.clone();
            transpose_squares(&mut after);
            for (place, word) in before.iter().enumerate() {
                let (line, position) = (place / length, place % length);
                assert!((0..64).all(|bit| word >> bit & 1 == after[bit * length + position] >> line & 1));
            }
        }
    }
}
