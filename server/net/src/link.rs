//! Links between servers, encrypted and authenticated both ways by Noise IK.
//!
//! 1. Initiator, kind 64: a version byte and the first Noise message.
//! 2. Responder, kind 65: the second Noise message.
//! 3. Initiator, encrypted, kind 64: empty. Anyone can replay message 1, so this proves the key.

use std::time::Duration;

use kith_crypto::noise::{HANDSHAKE_OVERHEAD, Handshake, PublicKey, Role, SecretKey, Secured, Session};
use kith_wire::{Channel, Code, Error, Result};

use crate::socket::within;
use crate::{Dialer, Socket, random};

/// Its `inner` socket has the time-out, the counters and `close`.
pub type Link = Secured<Socket>;

const HELLO: u8 = 64;
const WELCOME: u8 = 65;
const VERSION: u8 = 1;
const PROLOGUE: &[u8] = b"kith link 1";
/// Leaves room for a later version's hello, so that it is refused for its version and not its size.
const HELLO_LIMIT: usize = 4096;

/// Opens a link to the server that holds `peer`. `timeout` covers connecting and the handshake.
pub async fn connect(
    dialer: &Dialer,
    url: &str,
    own: &SecretKey,
    peer: &PublicKey,
    timeout: Duration,
) -> Result<Link> {
    let started = tokio::time::Instant::now();
    let mut handshake = Handshake::new(Role::LinkInitiator { own, peer }, PROLOGUE, &mut random::prg());
    let hello = [vec![VERSION], handshake.write(&[])?].concat();
    let mut socket = dialer.connect(url, timeout).await?;
    within(Some(timeout.saturating_sub(started.elapsed())), "the link's handshake", async {
        socket.send_bytes(HELLO, &hello).await?;
        handshake.read(&socket.receive_bytes(WELCOME, HANDSHAKE_OVERHEAD).await?)?;
        let mut link = Secured { inner: socket, session: handshake.finish()? };
        link.send_bytes(HELLO, &[]).await?;
        Ok(link)
    })
    .await
}

/// Answers a link from a server that holds one of `allowed`, and says which. Any other is told why not.
pub async fn accept(mut socket: Socket, own: &SecretKey, allowed: &[PublicKey]) -> Result<(Link, PublicKey)> {
    match welcome(&mut socket, own, allowed).await {
        Ok((session, peer)) => {
            let mut link = Secured { inner: socket, session };
            link.receive_exact(HELLO, 0).await?;
            Ok((link, peer))
        }
        Err(error) => {
            socket.refuse(&error).await;
            Err(error)
        }
    }
}

async fn welcome(
    socket: &mut Socket,
    own: &SecretKey,
    allowed: &[PublicKey],
) -> Result<(Session, PublicKey)> {
    let hello = socket.receive_bytes(HELLO, HELLO_LIMIT).await?;
    let message = match hello.split_first() {
        Some((&VERSION, message)) => message,
        Some((version, _)) => {
            let text = format!("the calling server speaks link version {version}, the called one {VERSION}");
            return Err(Error::new(Code::UnsupportedVersion, text));
        }
        None => return Err(Error::new(Code::Malformed, "the link's first message is empty")),
    };
    let refused = |cause: &str| Error::new(Code::Unauthorized, format!("the link was refused: {cause}"));
    let mut handshake = Handshake::new(Role::LinkResponder { own }, PROLOGUE, &mut random::prg());
    handshake
        .read(message)
        .map_err(|_| refused("the calling server has the wrong public key for the called one"))?;
    let peer = handshake.peer_key().filter(|key| allowed.contains(key));
    let peer =
        peer.ok_or_else(|| refused("the called server does not list the calling server's public key"))?;
    socket.send_bytes(WELCOME, &handshake.write(&[])?).await?;
    Ok((handshake.finish()?, peer))
}
