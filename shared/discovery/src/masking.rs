//! The oblivious masking of "PIR-PSI", Appendix A. It leaves the leader with `entries ⊕ π(σ(r))`.
//!
//! A vector is Q records of one width. `π(a)[π(j)] = a[j]`.

use kith_crypto::block::xor_into;
use kith_crypto::{Prg, Seed};
use kith_wire::{Code, Error, Result};
use zeroize::Zeroizing;

pub type Vector = Zeroizing<Vec<u8>>;

#[derive(Clone, Copy)]
pub struct Size {
    pub records: usize,
    pub width: usize,
}

impl Size {
    pub fn bytes(&self) -> usize {
        self.records * self.width
    }

    pub fn expand(&self, seed: &Seed, label: &str) -> Vector {
        Zeroizing::new(Prg::labelled(seed, label).bytes(self.bytes()))
    }
}

pub struct Permutation(Zeroizing<Vec<u32>>);

impl Permutation {
    pub fn new(images: Vec<u32>) -> Result<Self> {
        let mut taken = vec![false; images.len()];
        let mut take =
            |image: &u32| taken.get_mut(*image as usize).is_some_and(|taken| !std::mem::replace(taken, true));
        if !images.iter().all(&mut take) {
            return Err(Error::new(Code::Misbehaved, "the client's permutation repeats or skips a place"));
        }
        Ok(Self(Zeroizing::new(images)))
    }

    fn identity(records: usize) -> Self {
        Self(Zeroizing::new((0..records as u32).collect()))
    }

    pub fn images(&self) -> &[u32] {
        &self.0
    }

    fn apply(&self, vector: &[u8]) -> Vector {
        let width = vector.len() / self.0.len();
        let mut output = Zeroizing::new(vec![0; vector.len()]);
        for (record, image) in vector.chunks_exact(width).zip(self.images()) {
            output[*image as usize * width..][..width].copy_from_slice(record);
        }
        output
    }
}

/// The seed of one side's DPF roots. A share holder gets this and never the seed that it came from.
pub fn root_seed(seed: &Seed) -> Seed {
    Prg::labelled(seed, "roots").array()
}

fn first_permutation(w1: &Seed, size: Size) -> Permutation {
    let mut pi1 = Permutation::identity(size.records);
    Prg::labelled(w1, "pi1").shuffle(&mut pi1.0);
    pi1
}

pub struct ClientMasks {
    /// Kept, to mask the client's side of the PSI. It is indexed by logical place.
    pub r: Vector,
    /// For the helper.
    pub p0: Vector,
    /// For the leader.
    pub pi2: Permutation,
}

/// `pi` sends a logical place to the answer that holds it.
pub fn client(w1: &Seed, w2: &Seed, pi: &Permutation, size: Size) -> ClientMasks {
    let mut p0 = pi.apply(&size.expand(w1, "s"));
    xor_into(&mut p0, &size.expand(w2, "t"));
    let mut pi2 = Permutation::identity(size.records);
    for (middle, image) in first_permutation(w1, size).images().iter().zip(pi.images()) {
        pi2.0[*middle as usize] = *image;
    }
    ClientMasks { r: size.expand(w1, "r"), p0, pi2 }
}

/// `p1 = π1(σ(r) ⊕ s)`. σ comes from the helper's own randomness, so the client cannot tell which of a
/// contact's three positions held it.
pub fn helper(w1: &Seed, contacts: usize, size: Size, rng: &mut Prg) -> Vector {
    let mut sigma = Permutation::identity(size.records);
    sigma.0[..3 * contacts].chunks_exact_mut(3).for_each(|triple| rng.shuffle(triple));
    let mut masked = sigma.apply(&size.expand(w1, "r"));
    xor_into(&mut masked, &size.expand(w1, "s"));
    first_permutation(w1, size).apply(&masked)
}

/// `v = v_leader ⊕ π2(p1) ⊕ t ⊕ p2`, in place of the leader's answers.
pub fn leader(answers: &mut [u8], w2: &Seed, pi2: &Permutation, p1: &[u8], p2: &[u8], size: Size) {
    xor_into(answers, &pi2.apply(p1));
    xor_into(answers, &size.expand(w2, "t"));
    xor_into(answers, p2);
}
