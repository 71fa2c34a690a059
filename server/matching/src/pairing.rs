//! Finding the other party, and proving the pairing secret to each other with Noise NNpsk0.
//!
//! The connecting side sends a version byte and the first Noise message; the listening side, the second.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use kith_crypto::noise::{HANDSHAKE_OVERHEAD, Handshake, Role, Secured, Session};
use kith_net::{Dialer, Socket, random};
use kith_wire::{Channel, Code, Error, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};

use crate::{Event, Reporter, Secret, kind};

const VERSION: u8 = 1;
const PROLOGUE: &[u8] = b"kith match 1";
/// Leaves room for a later version's hello, so that it is refused for its version and not its size.
const HELLO_LIMIT: usize = 4096;
const MAX_CALLERS: usize = 64;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub enum Endpoint {
    Listen(TcpListener),
    Connect { url: String, dialer: Dialer },
}

pub struct Meeting {
    pub endpoint: Endpoint,
    pub secret: Secret,
    /// How long the other party may take to turn up. `None` is for ever.
    pub wait: Option<Duration>,
    /// How long it may then stay silent.
    pub timeout: Duration,
}

impl Meeting {
    pub(crate) async fn pair(&self, report: &Reporter) -> Result<Secured<Socket>> {
        let (mut socket, session) = match &self.endpoint {
            Endpoint::Connect { url, dialer } => {
                let mut socket = self.dial(url, dialer, report).await?;
                socket.set_timeout(Some(self.timeout));
                let session = self.initiate(&mut socket).await;
                (socket, session)
            }
            Endpoint::Listen(listener) => {
                let late =
                    |_| Error::new(Code::Timeout, "the other side did not connect in time; see --wait");
                let caller = tokio::time::timeout(self.wait.unwrap_or(Duration::MAX), first_caller(listener));
                let (mut socket, hello) = caller.await.map_err(late)?;
                let session = self.respond(&mut socket, &hello).await;
                (socket, session)
            }
        };
        socket.set_timeout(Some(self.timeout));
        match session {
            Ok(session) => Ok(Secured { inner: socket, session }),
            Err(error) => {
                socket.refuse(&error).await;
                Err(error)
            }
        }
    }

    /// Either party may start first.
    async fn dial(&self, url: &str, dialer: &Dialer, report: &Reporter) -> Result<Socket> {
        let (started, mut told) = (Instant::now(), false);
        loop {
            match dialer.connect(url, self.timeout).await {
                Err(error)
                    if error.code.is_transient() && self.wait.is_none_or(|wait| started.elapsed() < wait) =>
                {
                    if !std::mem::replace(&mut told, true) {
                        report(Event::Note(&format!("{}; trying again (see --wait)", error.message)));
                    }
                    sleep(RETRY_PAUSE.max(started.elapsed() / 20)).await;
                }
                result => return result,
            }
        }
    }

    async fn initiate(&self, socket: &mut Socket) -> Result<Session> {
        let mut handshake =
            Handshake::new(Role::PairInitiator { secret: self.secret.bytes() }, PROLOGUE, &mut random::prg());
        socket.send_bytes(kind::HELLO, &[vec![VERSION], handshake.write(&[])?].concat()).await?;
        handshake
            .read(&socket.receive_bytes(kind::WELCOME, HANDSHAKE_OVERHEAD).await?)
            .map_err(wrong_secret)?;
        handshake.finish()
    }

    async fn respond(&self, socket: &mut Socket, hello: &[u8]) -> Result<Session> {
        let Some((&VERSION, message)) = hello.split_first() else {
            let text =
                format!("the listening side speaks version {VERSION} of matching, and the other does not");
            return Err(Error::new(Code::UnsupportedVersion, text));
        };
        let mut handshake =
            Handshake::new(Role::PairResponder { secret: self.secret.bytes() }, PROLOGUE, &mut random::prg());
        handshake.read(message).map_err(wrong_secret)?;
        socket.send_bytes(kind::WELCOME, &handshake.write(&[])?).await?;
        handshake.finish()
    }
}

fn wrong_secret(_: Error) -> Error {
    Error::new(Code::Unauthorized, "the two sides hold different secrets; give both the same --secret-file")
}

/// The first connection to send a hello. Health checks and port scans neither end the wait nor hold it up.
async fn first_caller(listener: &TcpListener) -> (Socket, Vec<u8>) {
    async fn greet(stream: TcpStream) -> Result<(Socket, Vec<u8>)> {
        let mut socket = kith_net::accept(stream).await?;
        let hello = socket.receive_bytes(kind::HELLO, HELLO_LIMIT).await?;
        Ok((socket, hello))
    }
    let mut callers = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if callers.len() < MAX_CALLERS => match accepted {
                Ok((stream, _)) => callers.push(greet(stream)),
                Err(_) => sleep(RETRY_PAUSE).await,
            },
            Some(greeted) = callers.next() => if let Ok(caller) = greeted {
                return caller;
            },
        }
    }
}
