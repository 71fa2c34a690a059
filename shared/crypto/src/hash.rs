//! Domain-separated hashing with BLAKE3.

use crate::block::{Block, read_block};

pub type Hash = [u8; 32];

/// A hasher that has absorbed `domain` and `parts`, each behind its length so that no two inputs run together.
pub fn hasher(domain: &str, parts: &[&[u8]]) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    for part in [domain.as_bytes()].iter().chain(parts) {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher
}

pub fn hash(domain: &str, parts: &[&[u8]]) -> Hash {
    hasher(domain, parts).finalize().into()
}

pub fn hash_to_block(domain: &str, parts: &[&[u8]]) -> Block {
    read_block(&hash(domain, parts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boundaries_between_parts_count() {
        assert_ne!(hash("a", &[b"bc"]), hash("ab", &[b"c"]));
        assert_ne!(hash("a", &[b"b", b"c"]), hash("a", &[b"bc"]));
    }
}
