//! Key files. Each line is a label with the format's version, a colon, and 32 bytes in hex.

use std::path::{Path, PathBuf};

use kith_crypto::noise::{PublicKey, SecretKey};
use kith_crypto::oprf::{self, KeyId};
use kith_discovery::table::Mode;
use kith_net::random;
use kith_store::{io_error, write_private_file};
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use zeroize::Zeroizing;

use crate::invalid;

const SERVER_KEY: &str = "kith-server-key-1";
const OPRF_KEY: &str = "kith-oprf-key-1";

type Secret = Zeroizing<[u8; 32]>;

/// A small text file, in UTF-8 or the UTF-16 that some Windows tools write.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>> {
    let bytes = Zeroizing::new(std::fs::read(path).map_err(io_error("read", path))?);
    let wide = |units: &[u8], read: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&units.as_chunks().0.iter().copied().map(read).collect::<Vec<_>>())
    };
    Ok(Zeroizing::new(match &bytes[..] {
        [0xff, 0xfe, units @ ..] => wide(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => wide(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text).into_owned(),
    }))
}

fn read_private(path: &Path) -> Result<Zeroizing<String>> {
    #[cfg(unix)]
    if path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o007 != 0) {
        let path = path.display();
        return Err(invalid(format!(
            "every user of this machine can get at the secret in {path}: run `chmod 600 {path}`"
        )));
    }
    read_text(path)
}

fn read_keys(path: &Path, label: &str) -> Result<Vec<Secret>> {
    let parse = |line: &str| {
        let mut key = Secret::default();
        hex::decode_to_slice(line.strip_prefix(label)?.strip_prefix(':')?, &mut *key).ok().map(|()| key)
    };
    let text = read_private(path)?;
    let keys: Option<Vec<Secret>> = text.split_whitespace().map(parse).collect();
    keys.filter(|keys| !keys.is_empty())
        .ok_or_else(|| invalid(format!("{} should hold `{label}:` and 64 hex digits", path.display())))
}

fn write_keys(path: &Path, label: &str, keys: impl Iterator<Item = Secret>) -> Result<()> {
    let mut text = Zeroizing::new(String::with_capacity(1024));
    for key in keys {
        text.extend([label, ":", &Zeroizing::new(hex::encode(&key[..])), "\n"]);
    }
    write_private_file(path, text.as_bytes())
}

pub fn create_server_key(path: &Path) -> Result<()> {
    write_keys(path, SERVER_KEY, std::iter::once(Zeroizing::new(random::bytes())))
}

pub fn read_server_key(path: &Path) -> Result<SecretKey> {
    Ok(SecretKey::from_bytes(*read_keys(path, SERVER_KEY)?[0]))
}

pub fn parse_public_key(text: &str) -> Option<PublicKey> {
    let mut key = [0; 32];
    hex::decode_to_slice(text.trim(), &mut key).ok().map(|()| key)
}

pub fn create_admin_token(path: &Path) -> Result<()> {
    write_private_file(path, Zeroizing::new(hex::encode(random::bytes::<32>()) + "\n").as_bytes())
}

pub fn read_admin_token(path: &Path) -> Result<Zeroizing<String>> {
    let token = Zeroizing::new(read_private(path)?.trim().to_owned());
    if token.len() < 32 {
        return Err(invalid(format!("the admin token in {} is shorter than 32 characters", path.display())));
    }
    Ok(token)
}

/// The OPRF keys in a file, newest last. It holds two only while a directory moves to a new key.
pub struct Keyring {
    path: PathBuf,
    /// Kept, so that a table can be served for a while after its key has left the file.
    seen: Mutex<Vec<(KeyId, oprf::Key)>>,
}

impl Keyring {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), seen: Mutex::default() }
    }

    pub fn read(&self) -> Result<Vec<oprf::Key>> {
        let keys: Option<Vec<_>> =
            read_keys(&self.path, OPRF_KEY)?.iter().map(|key| oprf::Key::from_bytes(**key)).collect();
        keys.ok_or_else(|| invalid(format!("{} holds no valid OPRF key", self.path.display())))
    }

    pub fn write(&self, keys: &[oprf::Key]) -> Result<()> {
        write_keys(&self.path, OPRF_KEY, keys.iter().map(oprf::Key::to_bytes))
    }

    /// The key that a table was blinded with, or `None` for a plain one.
    pub fn key_for(&self, mode: Mode) -> Result<Option<oprf::Key>> {
        let Mode::Blinded { key: id } = mode else { return Ok(None) };
        let mut seen = self.seen.lock();
        if let Some((_, key)) = seen.iter().find(|(seen, _)| *seen == id) {
            return Ok(Some(key.clone()));
        }
        let lost = |cause: String| {
            let advice =
                "Restore the OPRF key's file, or import the users again with `kith import --new-key`";
            Error::new(Code::Internal, format!("{cause}. {advice}"))
        };
        let key = self.read().map_err(|error| lost(error.message))?.into_iter().find(|key| key.id() == id);
        let key = key.ok_or_else(|| {
            lost(format!("{} is not the key that the directory was blinded with", self.path.display()))
        })?;
        seen.truncate(1);
        seen.insert(0, (id, key.clone()));
        Ok(Some(key))
    }
}
