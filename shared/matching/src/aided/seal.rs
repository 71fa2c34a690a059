//! What parties say to each other through the matchmaker: XChaCha20-Poly1305, with notes of one length.

use borsh::{BorshDeserialize, BorshSerialize};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use kith_crypto::Prg;
use kith_crypto::hash::Hash;
use kith_wire::{Result, encode};

use super::misbehaved;

const NONCE: usize = 24;
const NOTE: usize = 1024;

pub struct Seal(XChaCha20Poly1305);

impl Seal {
    pub const OVERHEAD: usize = NONCE + 16;
    pub const NOTE_BYTES: usize = NOTE + Self::OVERHEAD;

    pub fn new(key: &Hash) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// `context` says who speaks and of what, so that a message is of no use anywhere else.
    pub fn close(&self, context: &str, plain: &[u8], rng: &mut Prg) -> Vec<u8> {
        let nonce: [u8; NONCE] = rng.array();
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: plain, aad: context.as_bytes() });
        [&nonce[..], &sealed.expect("a chunk is far below the cipher's limit")].concat()
    }

    pub fn open(&self, context: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let open = |(nonce, sealed): (&[u8; NONCE], &[u8])| {
            self.0.decrypt(nonce.into(), Payload { msg: sealed, aad: context.as_bytes() }).ok()
        };
        let opened = sealed.split_first_chunk().and_then(open);
        opened.ok_or_else(|| misbehaved("a message from another party was forged, altered or replayed"))
    }

    /// A note that is too long is cut, and then cannot be opened.
    pub fn close_note(&self, context: &str, note: &impl BorshSerialize, rng: &mut Prg) -> Vec<u8> {
        let mut padded = encode(note);
        padded.resize(NOTE, 0);
        self.close(context, &padded, rng)
    }

    pub fn open_note<T: BorshDeserialize>(&self, context: &str, sealed: &[u8]) -> Result<T> {
        T::deserialize(&mut &self.open(context, sealed)?[..])
            .map_err(|_| misbehaved("a message from another party is malformed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_have_one_length_and_open_only_in_their_context() {
        let (seal, mut rng) = (Seal::new(&[1; 32]), Prg::new([2; 16]));
        let [short, long] =
            ["a".into(), "a".repeat(900)].map(|text| seal.close_note("here", &text, &mut rng));
        assert_eq!([short.len(), long.len()], [Seal::NOTE_BYTES; 2]);
        assert_eq!(seal.open_note::<String>("here", &short).unwrap(), "a");
        assert!(seal.open("there", &short).is_err() && seal.open("here", &short[..9]).is_err());
        assert!(Seal::new(&[3; 32]).open("here", &short).is_err());
    }
}
