//! The matchmaker's settings. docs/matchmaker.md describes each one.

use std::net::SocketAddr;
use std::path::PathBuf;

use kith_net::{SignIn, Tls};
use kith_wire::{Code, Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub version: u32,
    pub listen: SocketAddr,
    pub data: PathBuf,
    pub redis: Option<String>,
    pub threads: usize,

    pub tls_certificate_file: Option<PathBuf>,
    pub tls_key_file: Option<PathBuf>,
    pub behind_proxy: bool,
    pub insecure: bool,
    pub jwt_key_file: Option<PathBuf>,
    pub jwks_file: Option<PathBuf>,
    pub jwt_issuer: Option<String>,
    pub jwt_audience: Option<String>,

    pub room_seconds: u64,
    pub max_rooms: usize,
    pub max_room_bytes: u64,
    pub max_connections: usize,
    pub step_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: 1,
            listen: ([127, 0, 0, 1], 7500).into(),
            data: "data".into(),
            redis: None,
            threads: 0,
            tls_certificate_file: None,
            tls_key_file: None,
            behind_proxy: false,
            insecure: false,
            jwt_key_file: None,
            jwks_file: None,
            jwt_issuer: None,
            jwt_audience: None,
            room_seconds: 7 * 86_400,
            max_rooms: 1000,
            max_room_bytes: 64 << 30,
            max_connections: 256,
            step_seconds: 60,
        }
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidInput, message)
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        if self.version != 1 {
            return Err(invalid(format!("version {} of the settings needs a newer release", self.version)));
        }
        let amounts =
            [self.room_seconds, self.step_seconds, self.max_rooms as u64, self.max_connections as u64];
        if amounts.iter().any(|amount| !(1..1 << 31).contains(amount)) || self.threads > 1024 {
            return Err(invalid(
                "times and caps must be at least 1 and below 2^31, and `threads` at most 1024",
            ));
        }
        Ok(())
    }

    pub(super) fn tls(&self) -> Result<Option<Tls>> {
        match (&self.tls_certificate_file, &self.tls_key_file) {
            (Some(certificate), Some(key)) => Tls::from_pem_files(certificate, key).map(Some),
            (None, None) if self.listen.ip().is_loopback() || self.behind_proxy || self.insecure => Ok(None),
            (None, None) => Err(invalid(
                "without TLS, an onlooker can take a party's place: \
                 set `tls_certificate_file` and `tls_key_file`, or `behind_proxy`, or pass --insecure",
            )),
            _ => Err(invalid("give `tls_certificate_file` and `tls_key_file` together")),
        }
    }

    pub(super) fn sign_in(&self) -> Result<Option<SignIn>> {
        let claims = self.jwt_issuer.as_deref().zip(self.jwt_audience.as_deref());
        let is_private = self.listen.ip().is_loopback() && !self.behind_proxy;
        match (&self.jwt_key_file, &self.jwks_file, claims) {
            (Some(key), None, Some((issuer, audience))) => {
                SignIn::from_key_file(key, issuer, audience).map(Some)
            }
            (None, Some(set), Some((issuer, audience))) => {
                SignIn::from_jwks_file(set, issuer, audience).map(Some)
            }
            (None, None, None) if is_private || self.insecure => Ok(None),
            _ => Err(invalid(
                "without sign-in, anyone who reaches this matchmaker can fill its disk: \
                 set `jwt_issuer`, `jwt_audience`, and one of `jwt_key_file` and `jwks_file`, or pass --insecure",
            )),
        }
    }
}
