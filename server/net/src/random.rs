//! The system's randomness.

use kith_crypto::Prg;

/// # Panics
/// If the system has no randomness to give, since nothing is private without it.
pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system's random number generator failed");
    bytes
}

/// A freshly seeded generator.
pub fn prg() -> Prg {
    Prg::new(bytes())
}
