//! What a client saves between calls: a version byte, the body, and a checksum.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_crypto::hash::{Hash, hash};
use kith_crypto::noise::PublicKey;
use kith_wire::{decode, encode};

use crate::messages::Since;
use crate::record::Locator;
use crate::table::Mode;

const VERSION: u8 = 1;

#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Status {
    Unknown,
    Absent,
    Registered { payload: Vec<u8> },
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Remembered {
    /// The identifier's plain digest.
    pub name: Block,
    /// From the OPRF, under the state's key.
    pub blinded: Option<Locator>,
    pub status: Status,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct State {
    pub mode: Option<Mode>,
    /// Present if a table of recent changes can bring every status up to date.
    pub since: Option<Since>,
    /// Ordered by name.
    pub contacts: Vec<Remembered>,
}

/// The helper's key is hashed in, so another service's state reads as a damaged one.
fn checksum(helper_key: &PublicKey, body: &[u8]) -> Hash {
    hash("kith client state", &[helper_key, body])
}

impl State {
    pub fn save(&self, helper_key: &PublicKey) -> Vec<u8> {
        let mut bytes = encode(&(VERSION, self));
        bytes.extend(checksum(helper_key, &bytes));
        bytes
    }

    pub fn load(bytes: &[u8], helper_key: &PublicKey) -> Option<Self> {
        let (body, saved) = bytes.split_last_chunk::<32>()?;
        let ([VERSION, state @ ..], true) = (body, *saved == checksum(helper_key, body)) else {
            return None;
        };
        decode(state, "the state").ok()
    }

    pub fn find(&self, name: Block) -> Option<&Remembered> {
        let place = self.contacts.binary_search_by_key(&name, |contact| contact.name).ok()?;
        Some(&self.contacts[place])
    }
}
