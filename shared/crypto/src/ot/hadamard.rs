//! The Walsh–Hadamard code, which makes the wide extension a 1-out-of-256 transfer.

pub const WORDS: usize = 4;
pub type CodeWord = [u64; WORDS];

/// At least 128 bits from every byte's word, so it chooses nothing.
pub const NO_CHOICE: CodeWord = [u64::MAX; WORDS];

/// The word for each byte: its bit i is the parity of `byte ∧ i`.
pub fn code() -> Vec<CodeWord> {
    let bit = |byte: usize, place: usize| u64::from((byte & place).count_ones() & 1);
    let word = |byte, word: usize| (0..64).fold(0, |bits, at| bits | bit(byte, 64 * word + at) << at);
    (0..256).map(|byte| std::array::from_fn(|index| word(byte, index))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_words_are_128_bits_apart() {
        let words = [code(), vec![NO_CHOICE]].concat();
        for (index, word) in words.iter().enumerate() {
            for other in &words[..index] {
                assert!(word.iter().zip(other).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() >= 128);
            }
        }
    }
}
