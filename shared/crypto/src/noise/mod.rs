//! Noise sessions (25519, ChaChaPoly, SHA512) with keys from `x25519-dalek`.

mod resolver;

use kith_wire::{Channel, Code, Error, Result};
use snow::params::{
    BaseChoice, CipherChoice, DHChoice, HandshakeChoice, HandshakeModifier, HandshakeModifierList,
    HandshakePattern, HashChoice, NoiseParams,
};
use x25519_dalek::StaticSecret;
use zeroize::Zeroizing;

use crate::Prg;

pub type PublicKey = [u8; 32];

const TAG: usize = 16;
const MAX_MESSAGE: usize = 65_535;
/// The most that a handshake message adds to its payload: two keys and two tags.
pub const HANDSHAKE_OVERHEAD: usize = 96;

#[derive(Clone)]
pub struct SecretKey(StaticSecret);

impl SecretKey {
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(StaticSecret::from(bytes))
    }

    pub fn public(&self) -> PublicKey {
        x25519_dalek::PublicKey::from(&self.0).to_bytes()
    }
}

/// One end of a two-message handshake. Initiators write first.
pub enum Role<'a> {
    /// NK: an anonymous client reaches a server whose key it knows.
    Client {
        server: &'a PublicKey,
    },
    Server {
        own: &'a SecretKey,
    },
    /// IK: two servers prove their keys to each other.
    LinkInitiator {
        own: &'a SecretKey,
        peer: &'a PublicKey,
    },
    LinkResponder {
        own: &'a SecretKey,
    },
    /// NNpsk0: two parties share a pairing secret.
    PairInitiator {
        secret: &'a [u8; 32],
    },
    PairResponder {
        secret: &'a [u8; 32],
    },
}

pub struct Handshake(snow::HandshakeState);

impl Handshake {
    pub fn new(role: Role<'_>, prologue: &[u8], rng: &mut Prg) -> Self {
        use HandshakePattern::{IK, NK, NN};
        let (name, pattern, initiator, own, peer, secret) = match role {
            Role::Client { server } => ("NK", NK, true, None, Some(server), None),
            Role::Server { own } => ("NK", NK, false, Some(own), None, None),
            Role::LinkInitiator { own, peer } => ("IK", IK, true, Some(own), Some(peer), None),
            Role::LinkResponder { own } => ("IK", IK, false, Some(own), None, None),
            Role::PairInitiator { secret } => ("NNpsk0", NN, true, None, None, Some(secret)),
            Role::PairResponder { secret } => ("NNpsk0", NN, false, None, None, Some(secret)),
        };
        let modifiers =
            HandshakeModifierList { list: secret.iter().map(|_| HandshakeModifier::Psk(0)).collect() };
        let parameters = NoiseParams::new(
            format!("Noise_{name}_25519_ChaChaPoly_SHA512"),
            BaseChoice::Noise,
            HandshakeChoice { pattern, modifiers },
            DHChoice::Curve25519,
            CipherChoice::ChaChaPoly,
            HashChoice::SHA512,
        );
        let resolver = Box::new(resolver::Resolver(Zeroizing::new(rng.array())));
        let build = || {
            let mut builder = snow::Builder::with_resolver(parameters, resolver).prologue(prologue)?;
            if let Some(own) = own {
                builder = builder.local_private_key(own.0.as_bytes())?;
            }
            if let Some(peer) = peer {
                builder = builder.remote_public_key(peer)?;
            }
            if let Some(secret) = secret {
                builder = builder.psk(0, secret)?;
            }
            if initiator { builder.build_initiator() } else { builder.build_responder() }
        };
        Self(build().expect("every role supplies the keys that its pattern needs"))
    }

    /// A handshake payload is not forward-secret: secrets belong in the [`Session`].
    pub fn write(&mut self, payload: &[u8]) -> Result<Vec<u8>> {
        let mut message = vec![0; payload.len() + HANDSHAKE_OVERHEAD];
        let length = self.0.write_message(payload, &mut message).map_err(refused)?;
        message.truncate(length);
        Ok(message)
    }

    pub fn read(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let mut payload = vec![0; message.len()];
        let length = self.0.read_message(message, &mut payload).map_err(refused)?;
        payload.truncate(length);
        Ok(payload)
    }

    /// The key that the peer has shown, in patterns that give it one.
    pub fn peer_key(&self) -> Option<PublicKey> {
        self.0.get_remote_static()?.try_into().ok()
    }

    pub fn finish(self) -> Result<Session> {
        let id = *self.0.get_handshake_hash().first_chunk().expect("SHA-512 gives 64 bytes");
        Ok(Session { state: self.0.into_transport_mode().map_err(refused)?, id })
    }
}

fn refused(_: snow::Error) -> Error {
    Error::new(Code::Unauthorized, "the encrypted handshake failed: the two sides hold different keys")
}

pub struct Session {
    state: snow::TransportState,
    id: [u8; 32],
}

impl Session {
    /// The handshake's hash: public, fresh, and the same at both ends.
    pub fn id(&self) -> [u8; 32] {
        self.id
    }

    pub fn sealed_length(plain_length: usize) -> usize {
        plain_length + plain_length.div_ceil(MAX_MESSAGE - TAG) * TAG
    }

    /// Encrypts any length as a run of full Noise messages. The reader checks the total length.
    pub fn seal(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut sealed = vec![0; Self::sealed_length(plain.len())];
        for (part, target) in plain.chunks(MAX_MESSAGE - TAG).zip(sealed.chunks_mut(MAX_MESSAGE)) {
            self.state.write_message(part, target).expect("each part fits one message");
        }
        sealed
    }

    pub fn open(&mut self, sealed: &[u8]) -> Result<Vec<u8>> {
        let mut plain = vec![0; sealed.len()];
        let mut length = 0;
        for part in sealed.chunks(MAX_MESSAGE) {
            length += self.state.read_message(part, &mut plain[length..]).map_err(|_| {
                Error::new(Code::Malformed, "an encrypted message was altered, replayed or cut short")
            })?;
        }
        plain.truncate(length);
        Ok(plain)
    }
}

/// A channel whose every frame is one Noise message, 16 bytes longer.
pub struct Secured<C> {
    pub inner: C,
    pub session: Session,
}

impl<C: Channel> Channel for Secured<C> {
    async fn send_frame(&mut self, frame: Vec<u8>) -> Result<()> {
        self.inner.send_frame(self.session.seal(&frame)).await
    }

    async fn receive_frame(&mut self) -> Result<Vec<u8>> {
        let sealed = self.inner.receive_frame().await?;
        self.session.open(&sealed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shake(initiator: Role<'_>, responder: Role<'_>) -> Result<(Session, Session)> {
        let mut rng = Prg::new([3; 16]);
        let mut initiator = Handshake::new(initiator, b"test", &mut rng);
        let mut responder = Handshake::new(responder, b"test", &mut rng);
        responder.read(&initiator.write(&[])?)?;
        initiator.read(&responder.write(&[])?)?;
        Ok((initiator.finish()?, responder.finish()?))
    }

    #[test]
    fn long_messages_open_once() {
        let own = SecretKey::from_bytes([1; 32]);
        let (mut client, mut server) =
            shake(Role::Client { server: &own.public() }, Role::Server { own: &own }).unwrap();
        for length in [1, MAX_MESSAGE - TAG, MAX_MESSAGE - TAG + 1, 200_000] {
            let sealed = client.seal(&vec![9; length]);
            assert_eq!(server.open(&sealed).unwrap(), vec![9; length]);
            assert_eq!(server.open(&sealed).unwrap_err().code, Code::Malformed);
        }
    }

    #[test]
    fn wrong_keys_and_secrets_are_refused() {
        let (own, other) = (SecretKey::from_bytes([1; 32]), SecretKey::from_bytes([2; 32]));
        assert!(shake(Role::Client { server: &other.public() }, Role::Server { own: &own }).is_err());
        let link = |peer| shake(Role::LinkInitiator { own: &other, peer }, Role::LinkResponder { own: &own });
        let (right, wrong) = (own.public(), other.public());
        assert!(link(&right).is_ok() && link(&wrong).is_err());
        let pair = |secret| shake(Role::PairInitiator { secret }, Role::PairResponder { secret: &[5; 32] });
        assert!(pair(&[5; 32]).is_ok() && pair(&[6; 32]).is_err());
    }

    #[test]
    fn a_low_order_key_is_refused() {
        let mut client = Handshake::new(Role::Client { server: &[0; 32] }, b"test", &mut Prg::new([3; 16]));
        assert!(client.write(&[]).is_err());
    }
}
