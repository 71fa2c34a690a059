//! One call of the SDK's `discover`, for the web and mobile bindings alike.
//!
//! This is the other side of `Session` in shared/sdk/src/core.ts, which describes the JSON. Results cross as one
//! JSON text because every JavaScript engine parses that natively, while bridges convert value by value.

mod failure;
mod reading;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hex::FromHex;
use kith_contacts::Identifier;
use kith_crypto::Seed;
use kith_crypto::noise::PublicKey;
pub use kith_discovery::client::Action;
use kith_discovery::client::{Discovery, Driver};
use serde::Serialize;

pub use self::failure::Failure;
pub use self::reading::FileOptions;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Read any number of values and files, start, run each lookup as [`Driver`] says, and finish.
#[derive(Default)]
pub struct Session {
    identifiers: Vec<Identifier>,
    driver: Option<Driver>,
}

#[derive(Serialize)]
struct Outcome<'a> {
    matches: Vec<(&'a str, Option<&'a [u8]>)>,
    joined: Vec<&'a str>,
    left: Vec<&'a str>,
    unchecked: Vec<&'a str>,
    state: String,
    quota: Option<u64>,
    synced: usize,
}

impl Session {
    /// Each value starts with `p` (phone), `e` (email) or `a` (any), and ends with a NUL.
    pub fn read_values(&mut self, values: &str, region: Option<&str>) -> Result<String> {
        reading::values(values, region, &mut self.identifiers)
    }

    pub fn read_file(&mut self, file: &[u8], options: &FileOptions) -> Result<String> {
        reading::file(file, options, &mut self.identifiers)
    }

    /// Returns how many lookups it takes to ask about all that was read. `seed` must be fresh from the system.
    pub fn start(&mut self, helper_key: &str, state: Option<&str>, seed: Seed) -> Result<u32> {
        let helper_key = PublicKey::from_hex(helper_key)
            .map_err(|_| Failure::invalid("the helper's key must be 64 hexadecimal digits"))?;
        let state = state.and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
        let identifiers = std::mem::take(&mut self.identifiers);
        let driver = Driver::new(Discovery::new(identifiers, helper_key, state.as_deref(), seed));
        Ok(self.driver.insert(driver).lookups_remaining() as u32)
    }

    pub fn begin(&mut self, token: Option<String>) -> Result<()> {
        self.driver().map(|driver| driver.begin(token))
    }

    pub fn deliver(&mut self, frame: Vec<u8>) -> Result<()> {
        self.driver().map(|driver| driver.deliver(frame))
    }

    pub fn step(&mut self) -> Result<Action> {
        Ok(self.driver()?.step()?)
    }

    pub fn finish(&mut self) -> Result<String> {
        let outcome = self.driver.take().ok_or_else(not_started)?.finish()?;
        let matches =
            outcome.matches.iter().map(|found| (found.identifier.as_str(), found.payload.as_deref()));
        Ok(json(&Outcome {
            matches: matches.collect(),
            joined: texts(&outcome.joined),
            left: texts(&outcome.left),
            unchecked: texts(&outcome.unchecked),
            state: URL_SAFE_NO_PAD.encode(&outcome.state),
            quota: outcome.quota_left,
            synced: outcome.synced,
        }))
    }

    fn driver(&mut self) -> Result<&mut Driver> {
        self.driver.as_mut().ok_or_else(not_started)
    }
}

fn not_started() -> Failure {
    Failure::invalid("the session has not been started")
}

fn texts(identifiers: &[Identifier]) -> Vec<&str> {
    identifiers.iter().map(Identifier::as_str).collect()
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these types have no maps and cannot fail")
}
