//! Checks the JSON Web Tokens that clients sign in with.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::tls::{read_file, unusable};

const MAX_TOKEN_BYTES: usize = 16 * 1024;
/// RFC 7518, section 3.2.
const MIN_SECRET_BYTES: usize = 32;
const CLOCK_LEEWAY_SECONDS: u64 = 60;

/// Verifies tokens against the keys in a file, which it reads again whenever it changes.
/// If the new content is unusable, it logs a warning and keeps the keys that it has.
pub struct SignIn {
    path: PathBuf,
    parse: Parser,
    issuer: String,
    audience: String,
    loaded: Mutex<(Stamp, Arc<[Key]>)>,
}

type Parser = fn(&[u8]) -> Result<Arc<[Key]>, &'static str>;
type Stamp = Option<(SystemTime, u64)>;

struct Key {
    id: Option<String>,
    /// Fixed by the key and never by a token, which rules out algorithm confusion.
    algorithms: Vec<Algorithm>,
    key: DecodingKey,
}

impl SignIn {
    /// The file holds a PEM public key (RSA, P-256, P-384 or Ed25519), or else an HMAC secret:
    /// one line of at least 32 printable ASCII characters, used as it is written.
    pub fn from_key_file(path: &Path, issuer: &str, audience: &str) -> Result<Self> {
        Self::new(path, parse_key, issuer, audience)
    }

    /// The file holds a JSON Web Key Set. Keys that cannot verify a signature are skipped.
    pub fn from_jwks_file(path: &Path, issuer: &str, audience: &str) -> Result<Self> {
        Self::new(path, parse_key_set, issuer, audience)
    }

    fn new(path: &Path, parse: Parser, issuer: &str, audience: &str) -> Result<Self> {
        if issuer.is_empty() || audience.is_empty() {
            return Err(Error::new(Code::InvalidInput, "sign-in needs both an issuer and an audience"));
        }
        let loaded = Mutex::new((stamp(path), load(path, parse)?));
        Ok(Self { path: path.into(), parse, issuer: issuer.into(), audience: audience.into(), loaded })
    }

    /// Gives the token's subject, which is the account. Clocks may differ by a minute.
    pub fn verify(&self, token: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Claims {
            sub: Option<String>,
        }
        if token.is_empty() {
            return Err(Error::new(Code::Unauthorized, "this server needs a sign-in token"));
        }
        if token.len() > MAX_TOKEN_BYTES {
            return Err(refused(&format!("is longer than {MAX_TOKEN_BYTES} bytes")));
        }
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("is not a signed JWT"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_LEEWAY_SECONDS;

        let named = |key: &Key| key.id.is_none() || header.kid.is_none() || key.id == header.kid;
        for key in self.keys().iter().filter(|key| named(key) && key.algorithms.contains(&header.alg)) {
            match jsonwebtoken::decode::<Claims>(token, &key.key, &validation) {
                Ok(data) => {
                    let subject = data.claims.sub.filter(|subject| !subject.is_empty());
                    return subject.ok_or_else(|| refused("has no sub claim"));
                }
                // The library's own texts can quote a token, so none is passed on.
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => return Err(refused("has expired")),
                    ErrorKind::ImmatureSignature => return Err(refused("is not valid yet")),
                    ErrorKind::InvalidIssuer => return Err(refused("is from another issuer")),
                    ErrorKind::InvalidAudience => return Err(refused("is for another audience")),
                    ErrorKind::MissingRequiredClaim(name) => {
                        return Err(refused(&format!("has no {name} claim")));
                    }
                    ErrorKind::Json(_) | ErrorKind::InvalidClaimFormat(_) => {
                        return Err(refused("has a malformed claim"));
                    }
                    _ => {}
                },
            }
        }
        Err(refused("is not signed by a key that this server trusts"))
    }

    fn keys(&self) -> Arc<[Key]> {
        let current = stamp(&self.path);
        let (seen, keys) = &mut *self.loaded.lock();
        if *seen != current {
            *seen = current;
            match load(&self.path, self.parse) {
                Ok(fresh) => *keys = fresh,
                Err(error) => tracing::warn!(%error, "keeping the earlier sign-in keys"),
            }
        }
        keys.clone()
    }
}

fn refused(cause: &str) -> Error {
    Error::new(Code::Unauthorized, format!("the sign-in token {cause}"))
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn load(path: &Path, parse: Parser) -> Result<Arc<[Key]>> {
    parse(&read_file(path)?).map_err(|cause| unusable(path, cause))
}

fn parse_key(file: &[u8]) -> Result<Arc<[Key]>, &'static str> {
    let file = file.trim_ascii();
    let holds = |text: &str| file.windows(text.len()).any(|window| window == text.as_bytes());
    // A public key in any other form must not pass for a secret, or anyone could sign with it.
    let key = if holds("PRIVATE KEY-----") {
        return Err("it holds a private key; give the public one");
    } else if holds("-----BEGIN") {
        DecodingKey::from_rsa_pem(file)
            .or_else(|_| DecodingKey::from_ec_pem(file))
            .or_else(|_| DecodingKey::from_ed_pem(file))
            .map_err(|_| "it holds no RSA, P-256, P-384 or Ed25519 public key")?
    } else if holds("\"kty\"") {
        return Err("it holds JSON Web Keys; give it as a JWKS file");
    } else if [&b"MIIB"[..], b"MIIC", b"MFkw", b"MHYw", b"MCow"].iter().any(|der| file.starts_with(der)) {
        return Err("it looks like a public key without its -----BEGIN and -----END lines");
    } else if file.len() < MIN_SECRET_BYTES || !file.iter().all(u8::is_ascii_graphic) {
        return Err(
            "it holds neither a PEM public key nor a secret of 32 or more ASCII characters, unspaced",
        );
    } else {
        DecodingKey::from_secret(file).map_err(|_| "the secret is unusable")?
    };
    Ok(Arc::new([Key { id: None, algorithms: key.family().algorithms().to_vec(), key }]))
}

fn parse_key_set(file: &[u8]) -> Result<Arc<[Key]>, &'static str> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<Value>,
    }
    let set: KeySet = serde_json::from_slice(file).map_err(|_| "it is not a JSON Web Key Set")?;
    let keys: Arc<[Key]> = set.keys.iter().filter_map(signing_key).collect();
    if keys.is_empty() { Err("it holds no usable signing key") } else { Ok(keys) }
}

fn signing_key(json: &Value) -> Option<Key> {
    let jwk = Jwk::deserialize(json).ok()?;
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    let mut algorithms = key.family().algorithms().to_vec();
    if let Some(name) = json.get("alg") {
        let only = Algorithm::deserialize(name).ok()?;
        algorithms.retain(|algorithm| *algorithm == only);
    }
    let weak = key.family() == AlgorithmFamily::Hmac && key.try_get_as_bytes().ok()?.len() < MIN_SECRET_BYTES;
    let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
    (signs && !weak && !algorithms.is_empty()).then_some(Key { id: jwk.common.key_id, algorithms, key })
}
