//! The messages of version 1. docs/protocol.md gives their order and layout.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Seed;
use kith_crypto::block::read_block;
use kith_crypto::dpf::{self, Corrections, Side};
use kith_crypto::hash::{Hash, hash};
use kith_wire::{Channel, Code, Error, Message, Result, encode};

use crate::masking::Size;
use crate::payload::MAX_PAYLOAD_BYTES;
use crate::plan::{Grid, Plan};
use crate::table::{Id, TableInfo};

pub const VERSION: u16 = 1;

/// The kinds of the messages that are bare bytes, of a length that follows from the statement.
pub mod kind {
    pub const BLINDED: u8 = 3;
    pub const EVALUATED: u8 = 4;
    pub const KEYS: u8 = 5;
    pub const SEALED: u8 = 6;
    pub const LEADER_SECRETS: u8 = 7;
    pub const ANSWER: u8 = 18;
}

macro_rules! messages {
    ($($name:ty = $kind:literal, $limit:literal;)*) => {
        $(impl Message for $name {
            const KIND: u8 = $kind;
            const LIMIT: usize = $limit;
        })*
    };
}

messages! {
    Hello = 1, 16_384;
    Offer = 2, 2048;
    Receipt = 8, 1024;
    Open = 16, 16_384;
    ShareRequest = 19, 1024;
    SharePad = 20, 1024;
}

/// What a client supports and wants. It is the Noise prologue, so the leader cannot edit it for the helper.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Wishes {
    pub versions: Vec<u16>,
    pub identifier_rules: Vec<u16>,
    pub inner_psis: Vec<u8>,
    pub class: u32,
    /// Room for later versions. Version 1 sends none and ignores any.
    pub extensions: Vec<u8>,
}

impl Wishes {
    pub fn prologue(&self) -> Vec<u8> {
        [b"kith lookup", &encode(self)[..]].concat()
    }
}

/// When a returning client last learned about these contacts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Since {
    pub history: Id,
    pub day: u32,
}

/// Client to leader. Its layout is the same in every version.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Hello {
    pub wishes: Wishes,
    pub since: Option<Since>,
    pub token: Option<String>,
    /// The first Noise message, for the helper.
    pub handshake: Vec<u8>,
}

/// Leader to helper: the client's greeting, and the terms that the leader can serve, best first.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Open {
    pub wishes: Wishes,
    pub handshake: Vec<u8>,
    pub candidates: Vec<Statement>,
}

/// Helper to leader, then leader to client. The second Noise message carries the helper's own statement.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Offer {
    pub statement: Statement,
    pub handshake: Vec<u8>,
}

/// Leader to client, last.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Receipt {
    pub quota_left: Option<u64>,
}

/// Leader to a share holder, followed by the keys.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct ShareRequest {
    pub statement: Statement,
    pub session: Hash,
    /// Only for the share holder on the leader's side.
    pub root_seed: Option<Seed>,
}

/// Helper to a share holder.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct SharePad {
    pub binding: Hash,
    /// Expands to z.
    pub pad_seed: Seed,
    /// Only for the share holder on the helper's side.
    pub root_seed: Option<Seed>,
}

/// Everything that the parties must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Statement {
    pub version: u16,
    pub table: TableInfo,
    pub class: u32,
    pub plan: Plan,
    pub inner_psi: u8,
}

/// The inner PSIs by their number on the wire.
pub const INNER_PSIS: &[(u8, kith_psi::Protocol)] =
    &[(1, kith_psi::Protocol::Kkrt), (2, kith_psi::Protocol::OtPhasing)];

/// A statement that has been checked, tied to one lookup.
#[derive(Clone, Copy)]
pub struct Terms {
    pub statement: Statement,
    pub grid: Grid,
    pub session: Hash,
    inner_psi: kith_psi::Protocol,
}

impl Terms {
    /// The lookup's name: a hash of the statement and both Noise messages.
    pub fn session(statement: &Statement, handshake: [&[u8]; 2]) -> Hash {
        hash("kith session", &[&encode(statement), handshake[0], handshake[1]])
    }

    pub fn check(statement: Statement, session: Hash) -> Result<Self> {
        let inner_psi = INNER_PSIS.iter().find(|(number, _)| *number == statement.inner_psi);
        let (Some(&(_, inner_psi)), VERSION) = (inner_psi, statement.version) else {
            let text = format!(
                "version {} with inner PSI {} is unknown here",
                statement.version, statement.inner_psi
            );
            return Err(Error::new(Code::UnsupportedVersion, text));
        };
        if statement.table.format.payload_bytes > MAX_PAYLOAD_BYTES {
            return Err(Error::new(Code::Misbehaved, "the table's payloads are wider than 64 bytes"));
        }
        let grid = Grid::new(statement.plan, statement.table.geometry)?;
        grid.check(statement.class as usize, statement.table.record_bytes())?;
        Ok(Self { statement, grid, session, inner_psi })
    }

    pub fn class(&self) -> usize {
        self.statement.class as usize
    }

    pub fn size(&self) -> Size {
        Size { records: self.grid.answers(), width: self.statement.table.record_bytes() }
    }

    pub fn psi_parameters(&self) -> kith_psi::Parameters {
        kith_psi::Parameters {
            protocol: self.inner_psi,
            session: self.session,
            receiver_items: 3 * self.class(),
            sender_items: self.grid.answers(),
            payload_bytes: self.statement.table.cell_bytes(),
            item_bits: 128,
        }
    }

    /// The sealed message is the binding, `w1` and `p0`.
    pub fn helper_secrets_bytes(&self) -> usize {
        32 + 16 + self.size().bytes()
    }

    /// Ties the client's secrets to this statement, AES key and set of correction words.
    pub fn binding(&self, keys: &[u8]) -> Hash {
        hash("kith binding", &[&encode(&self.statement), &self.session, keys])
    }

    /// The AES key, then the correction words.
    pub async fn receive_keys(&self, channel: &mut impl Channel) -> Result<Vec<u8>> {
        channel.receive_exact(kind::KEYS, 16 + self.grid.key_shape().encoded_length()).await
    }

    /// One side's keys, from what [`Terms::receive_keys`] returned.
    pub fn open_keys(&self, keys: &[u8], root_seed: &Seed, side: Side) -> dpf::Keys {
        let shape = self.grid.key_shape();
        dpf::Keys {
            cipher_key: read_block(keys),
            corrections: Corrections::decode(shape, &keys[16..]).expect("the length was checked on receipt"),
            roots: dpf::roots(root_seed, side, shape.keys),
        }
    }
}
