//! Certificates and TLS settings.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use kith_wire::{Code, Error, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use zeroize::Zeroizing;

/// A server's certificate chain and key.
#[derive(Clone)]
pub struct Tls(pub(crate) TlsAcceptor);

impl Tls {
    /// `certificate` holds the chain, leaf first. Both paths may name the same file.
    pub fn from_pem_files(certificate: &Path, key: &Path) -> Result<Self> {
        let chain = read_certificates(certificate)?;
        let secret = PrivateKeyDer::from_pem_slice(&read_file(key)?)
            .map_err(|_| unusable(key, "it holds no unencrypted PEM private key"))?;
        let mismatch = |error| unusable(key, format!("it does not fit {}: {error}", certificate.display()));
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
            .map_err(mismatch)?;
        Ok(Self(Arc::new(config).into()))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, and nor has the rest of Kith")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn read_roots(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in read_certificates(path)? {
        roots.add(certificate).map_err(|error| unusable(path, error))?;
    }
    Ok(roots)
}

/// Trusts `roots` and the system's.
pub(crate) fn connector(mut roots: RootCertStore) -> TlsConnector {
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default TLS versions");
    Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into()
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_file(path)?).collect();
    parsed.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| unusable(path, "it holds no PEM certificate"))
}

/// Reads a key or certificate file, without the byte order mark that some editors add.
pub(crate) fn read_file(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(std::fs::read(path).map_err(|error| unusable(path, error))?);
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Ok(bytes)
}

pub(crate) fn unusable(path: &Path, cause: impl Display) -> Error {
    Error::new(Code::InvalidInput, format!("cannot use {}: {cause}", path.display()))
}
