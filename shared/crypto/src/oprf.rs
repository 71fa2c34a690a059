//! RFC 9497's base mode, ristretto255-SHA512, on batches.
//!
//! Each product is taken with half the scalar and doubled as it is encoded, which lets a batch share one inversion.

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use kith_wire::{Code, Error, Result};
use sha2::{Digest, Sha512};
use zeroize::Zeroizing;

use crate::Prg;
use crate::hash::hash_to_block;

pub type Element = [u8; 32];
pub type Output = [u8; 64];
/// Names a key without giving it away.
pub type KeyId = [u8; 16];

const HASH_TO_GROUP: &[u8] = b"HashToGroup-OPRFV1-\x00-ristretto255-SHA512";

/// RFC 9380's `expand_message_xmd` for one block of output, then the map to the group.
fn hash_to_group(input: &[u8]) -> RistrettoPoint {
    let tagged =
        |hash: Sha512| hash.chain_update(HASH_TO_GROUP).chain_update([HASH_TO_GROUP.len() as u8]).finalize();
    let first = tagged(Sha512::new().chain_update([0; 128]).chain_update(input).chain_update([0, 64, 0]));
    RistrettoPoint::from_uniform_bytes(&tagged(Sha512::new().chain_update(first).chain_update([1])).into())
}

fn finalize(input: &[u8], element: &Element) -> Output {
    let length = u16::try_from(input.len()).expect("identifiers are far shorter than 64 KiB");
    let parts: [&[u8]; 5] = [&length.to_be_bytes(), input, &[0, 32], element, b"Finalize"];
    parts.iter().fold(Sha512::new(), Sha512::chain_update).finalize().into()
}

fn decode(element: &Element) -> Result<RistrettoPoint> {
    CompressedRistretto(*element).decompress().filter(|point| !point.is_identity()).ok_or_else(|| {
        Error::new(Code::Misbehaved, "an OPRF element is the identity or not a canonical point")
    })
}

fn multiply<'a>(points: &[RistrettoPoint], scalars: impl Iterator<Item = &'a Scalar>) -> Vec<Element> {
    let halves: Vec<_> =
        points.iter().zip(scalars).map(|(point, scalar)| point * scalar.div_by_2()).collect();
    RistrettoPoint::double_and_compress_batch(&halves).into_iter().map(|point| point.0).collect()
}

fn random_scalar(rng: &mut Prg) -> Scalar {
    // Zero comes up with probability 2^-252.
    Scalar::from_bytes_mod_order_wide(&Zeroizing::new(rng.array()))
}

fn hash_all(inputs: &[impl AsRef<[u8]>]) -> Vec<RistrettoPoint> {
    inputs.iter().map(|input| hash_to_group(input.as_ref())).collect()
}

fn finalize_all(inputs: &[impl AsRef<[u8]>], elements: &[Element]) -> Vec<Output> {
    inputs.iter().zip(elements).map(|(input, element)| finalize(input.as_ref(), element)).collect()
}

#[derive(Clone)]
pub struct Key(Zeroizing<Scalar>);

impl Key {
    pub fn random(rng: &mut Prg) -> Self {
        Self(Zeroizing::new(random_scalar(rng)))
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Option<Self> {
        let scalar = Scalar::from_canonical_bytes(bytes).into_option()?;
        (scalar != Scalar::ZERO).then(|| Self(Zeroizing::new(scalar)))
    }

    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.0.to_bytes())
    }

    pub fn id(&self) -> KeyId {
        let public = RistrettoPoint::mul_base(&self.0).compress();
        hash_to_block("kith oprf key id", &[public.as_bytes()]).to_le_bytes()
    }

    /// `BlindEvaluate`.
    pub fn evaluate_blinded(&self, blinded: &[Element]) -> Result<Vec<Element>> {
        let points = blinded.iter().map(decode).collect::<Result<Vec<_>>>()?;
        Ok(multiply(&points, std::iter::repeat(&*self.0)))
    }

    /// One hash to the group, one multiplication and one encoding: the benchmark's baseline for an import.
    pub fn bare_product(&self, input: &[u8]) -> Element {
        (hash_to_group(input) * *self.0).compress().0
    }

    /// `Evaluate`: what the key's holder computes for inputs of its own.
    pub fn evaluate(&self, inputs: &[impl AsRef<[u8]>]) -> Vec<Output> {
        finalize_all(inputs, &multiply(&hash_all(inputs), std::iter::repeat(&*self.0)))
    }
}

/// A client's secret blinds, one for each input.
pub struct Blinds(Zeroizing<Vec<Scalar>>);

impl Blinds {
    pub fn random(count: usize, rng: &mut Prg) -> Self {
        Self(Zeroizing::new((0..count).map(|_| random_scalar(rng)).collect()))
    }

    /// Fixed blinds, which only test vectors should use.
    pub fn from_test_vector(blinds: &[[u8; 32]]) -> Self {
        Self(Zeroizing::new(blinds.iter().map(|blind| Scalar::from_bytes_mod_order(*blind)).collect()))
    }

    pub fn blind(&self, inputs: &[impl AsRef<[u8]>]) -> Vec<Element> {
        assert_eq!(inputs.len(), self.0.len());
        multiply(&hash_all(inputs), self.0.iter())
    }

    pub fn finalize(mut self, inputs: &[impl AsRef<[u8]>], evaluated: &[Element]) -> Result<Vec<Output>> {
        assert!(inputs.len() == self.0.len() && evaluated.len() == self.0.len());
        let points = evaluated.iter().map(decode).collect::<Result<Vec<_>>>()?;
        Scalar::invert_batch_alloc(&mut self.0);
        Ok(finalize_all(inputs, &multiply(&points, self.0.iter())))
    }
}
