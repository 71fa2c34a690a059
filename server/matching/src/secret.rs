//! The pairing secret: `kith1-` and 64 hexadecimal digits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use zeroize::Zeroizing;

use crate::{Error, Result};

const PREFIX: &str = "kith1-";
const CAUSE: &str = "it cannot read its secret";

#[derive(Clone)]
pub struct Secret(Zeroizing<[u8; 32]>);

impl Secret {
    pub fn random() -> Self {
        Self(Zeroizing::new(kith_net::random::bytes()))
    }

    /// Passwords are refused: whoever records a handshake can test guesses against it.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(1024));
        File::open(path)
            .and_then(|file| file.take(1024).read_to_end(&mut bytes))
            .map_err(|error| Error::own(CAUSE, format!("cannot read {}: {error}", path.display())))?;
        // This leaves the same text of UTF-16, which is what PowerShell's `>` writes.
        bytes.retain(u8::is_ascii_graphic);
        let mut secret = Zeroizing::new([0; 32]);
        match bytes.strip_prefix(PREFIX.as_bytes()).map(|digits| hex::decode_to_slice(digits, &mut *secret)) {
            Some(Ok(())) => Ok(Self(secret)),
            _ => {
                let message =
                    format!("{} holds no pairing secret; make one with `kith secret`", path.display());
                Err(Error::own(CAUSE, message))
            }
        }
    }

    pub fn text(&self) -> Zeroizing<String> {
        Zeroizing::new([PREFIX, &Zeroizing::new(hex::encode(self.bytes()))].concat())
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }
}
