//! What a party and the matchmaker say. Every request can be repeated, which is how a party resumes.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_crypto::hash::Hash;
use kith_wire::Message;

use super::{Board, CHUNK, Seal, Strength};

pub const VERSION: u8 = 1;
pub const MOST_PARTIES: u8 = 100;
const LONGEST: usize = CHUNK * size_of::<Block>() + 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Guarantee {
    /// Fig. 1.
    Basic,
    /// Fig. 2.
    Verified,
    /// Fig. 3.
    Fair,
    /// Fig. 4.
    SizeHiding,
}

impl Guarantee {
    pub const ALL: [Self; 4] = [Self::Basic, Self::Verified, Self::Fair, Self::SizeHiding];

    pub fn name(self) -> &'static str {
        ["basic", "verified", "fair", "size-hiding"][self as usize]
    }

    pub fn admits(self, parties: u8) -> bool {
        (2..=if self == Self::Basic { MOST_PARTIES } else { 2 }).contains(&parties)
    }
}

impl fmt::Display for Guarantee {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A run of chunks. Its length is counted in labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Stream {
    /// A party's T.
    Labels,
    /// Figs. 1 and 2: which of the party's labels all parties have.
    Marks,
    /// Fig. 3: a party's F_K1(S).
    Digests,
    /// Fig. 3: the padded I′.
    Common,
    /// Fig. 4: T1′.
    Shuffled,
    /// Fig. 4: π3, as the place in T1 of each label of T1′.
    Order,
    /// Fig. 4: T2′, for the first party alone.
    SealedLabels,
    /// Fig. 4: which labels of T2′ are common, for the second party alone.
    SealedMarks,
}

impl Stream {
    /// The length of a chunk that stands for this many labels.
    pub fn chunk_bytes(self, labels: usize) -> usize {
        match self {
            Self::Labels | Self::Digests | Self::Common | Self::Shuffled => labels * size_of::<Block>(),
            Self::Marks => labels.div_ceil(8),
            Self::Order => labels * size_of::<u64>(),
            Self::SealedLabels => Self::Labels.chunk_bytes(labels) + Seal::OVERHEAD,
            Self::SealedMarks => Self::Marks.chunk_bytes(labels) + Seal::OVERHEAD,
        }
    }

    pub fn bytes(self, length: u64) -> u64 {
        let (whole, rest) = (length / CHUNK as u64, length as usize % CHUNK);
        let last = if rest > 0 { self.chunk_bytes(rest) } else { 0 };
        whole.saturating_mul(self.chunk_bytes(CHUNK) as u64).saturating_add(last as u64)
    }
}

/// The first message of a connection. The answer is [`Reply::Room`].
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Enter {
    pub version: u8,
    /// A hash of the room's name.
    pub room: Hash,
    /// Derived from the pairing secret and the name.
    pub pass: Hash,
    /// What to create if there is no such room.
    pub founding: Option<Founding>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Founding {
    pub guarantee: Guarantee,
    pub parties: u8,
    /// The room's key and terms, sealed under the pairing secret.
    pub charter: Vec<u8>,
    /// The service's sign-in token, or nothing.
    pub token: String,
}

/// What the matchmaker will enforce in a room, beside what its first party told the others.
#[derive(PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Rules {
    pub guarantee: Guarantee,
    pub parties: u8,
    pub charter: Vec<u8>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Request {
    /// Tells a lone first party, in a sealed note, on what terms this one would have joined.
    Object(Vec<u8>),
    /// Takes a seat, or the one that this holder has. The answer is its number.
    Sit {
        holder: Hash,
    },
    /// The answer is the board, as soon as it differs from this revision, or else within a second.
    Watch {
        revision: u64,
    },
    /// A sealed note for the other party. A place is written once.
    Post {
        place: u8,
        note: Vec<u8>,
    },
    /// The answer is the number of chunks stored. The others follow, and are answered once.
    Upload {
        stream: Stream,
        length: u64,
        strength: Strength,
    },
    Chunk(Vec<u8>),
    /// The answer is the stream's length, and then its chunks from this one on.
    Fetch {
        stream: Stream,
        from: u64,
    },
    /// Fig. 3, steps 5 and 6. The answer is the commitment.
    Commit,
    /// Fig. 3, step 7: the outer key, from which the dummies follow too.
    Reveal {
        key: Block,
    },
    /// The answer is the commitment's opening in Fig. 3, and K2 in Fig. 4.
    Secret,
    /// Fig. 4, step 11.
    Approve,
    /// Gives up the seat for good, with a sealed cause if this party has failed.
    Leave {
        cause: Option<Vec<u8>>,
    },
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum Reply {
    /// A sign of life: the answer is still to come.
    Working,
    Done,
    Number(u64),
    Hash(Hash),
    Bytes(Vec<u8>),
    Board(Board),
    Room(Rules),
}

impl Message for Enter {
    const KIND: u8 = 224;
    const LIMIT: usize = 32 * 1024;
}

impl Message for Request {
    const KIND: u8 = 225;
    const LIMIT: usize = LONGEST;
}

impl Message for Reply {
    const KIND: u8 = 226;
    const LIMIT: usize = LONGEST;
}
