//! From items to labels: `F_K2(F_K1(x) ‖ copy)`, with AES as `F`. Every label has 128 bits.

use kith_crypto::{Block, Cipher};

/// A label's kind is the number of an item's copy, or one of these: the paper's D0,
pub const COMMON_DUMMY: u8 = 253;
/// and its D1 or D2.
pub const OWN_DUMMY: u8 = 254;

/// The inner layer. It leaves 120 bits, and a zero byte for the kind.
pub struct Digester(Cipher);

impl Digester {
    pub fn new(key: Block) -> Self {
        Self(Cipher::new(key))
    }

    pub fn digest(&self, items: &mut [Block]) {
        self.0.encrypt(items);
        items.iter_mut().for_each(|item| *item &= !0xff);
    }
}

/// The outer layer of one party.
pub struct Copier {
    cipher: Cipher,
    seat: u8,
    own_dummies: Block,
}

impl Copier {
    pub fn new(key: Block, seat: u8) -> Self {
        Self { cipher: Cipher::new(key), seat, own_dummies: 0 }
    }

    /// Makes this party's own dummies ones that the other party cannot name.
    #[must_use]
    pub fn with_secret_dummies(self, secret: Block) -> Self {
        Self { own_dummies: secret, ..self }
    }

    /// Labels digests, or for the two kinds of dummies, their numbers.
    pub fn label(&self, values: &mut [Block], kind: u8) {
        for value in values.iter_mut() {
            *value = match kind {
                COMMON_DUMMY => *value << 8 | Block::from(kind),
                OWN_DUMMY => (*value ^ self.own_dummies) << 8 | Block::from(kind + self.seat),
                copy => *value | Block::from(copy),
            };
        }
        self.cipher.encrypt(values);
    }
}
