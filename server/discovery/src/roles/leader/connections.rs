//! The leader's two kinds of connection. Each names its failures so that the leader knows whose fault they
//! are: only the servers' own are refunded, and a client must not be able to fake one.

use std::time::{Duration, Instant};

use kith_net::Socket;
use kith_net::link::Link;
use kith_wire::{Channel, Code, Error, Result, is_abort};

use crate::replication::{Peer, Purpose};

/// Once the account has been charged, the only quota left to run out is the helper's.
pub fn is_servers_fault(error: &Error) -> bool {
    use Code::{Busy, HelperUnavailable, Internal, QuotaExceeded, TablesDiffer};
    matches!(error.code, HelperUnavailable | TablesDiffer | Busy | Internal | QuotaExceeded)
}

/// A client, which may keep the leader waiting only so long for a frame, and so long in all.
pub struct Client {
    pub socket: Socket,
    step: Duration,
    patience: Duration,
    waited: Duration,
}

impl Client {
    pub fn new(socket: Socket, step: Duration, patience: Duration) -> Self {
        Self { socket, step, patience, waited: Duration::ZERO }
    }

    /// A client that dawdles can outlast a proxy's or the helper's time-out on the idle link, and so
    /// break it at will. Only one that took less than a step's time in all is clear of that.
    pub fn was_prompt(&self) -> bool {
        self.waited < self.step
    }

    async fn timed<T>(&mut self, wait: impl AsyncFnOnce(&mut Socket) -> Result<T>) -> Result<T> {
        self.socket.set_timeout(Some(self.step.min(self.patience.saturating_sub(self.waited))));
        let started = Instant::now();
        let result = wait(&mut self.socket).await;
        self.waited += started.elapsed();
        // A socket reports the peer's own abort or close code, which here the client chose.
        result.map_err(|error| match error.code {
            Code::Timeout => Error::new(Code::Timeout, "the client took too long"),
            Code::TooLarge => Error::new(Code::TooLarge, "a frame is longer than the protocol allows"),
            Code::Malformed => Error::new(Code::Malformed, "a WebSocket message is not a binary frame"),
            _ => gone(),
        })
    }
}

fn gone() -> Error {
    Error::new(Code::Network, "the client went away")
}

impl Channel for Client {
    async fn send_frame(&mut self, frame: Vec<u8>) -> Result<()> {
        self.timed(async move |socket| socket.send_frame(frame).await).await
    }

    async fn receive_frame(&mut self) -> Result<Vec<u8>> {
        let frame = self.timed(async move |socket| socket.receive_frame().await).await?;
        if is_abort(&frame) { Err(gone()) } else { Ok(frame) }
    }
}

/// A link to another server. The client hears only that it is down, and the log says why.
pub struct Server {
    pub link: Link,
    name: &'static str,
}

fn unavailable(name: &str, cause: &Error) -> Error {
    tracing::warn!(peer = name, code = cause.code.name(), error = cause.message, "a link failed");
    Error::new(Code::HelperUnavailable, format!("the {name} is down or unreachable"))
}

impl Server {
    pub async fn call(peer: &Peer, name: &'static str) -> Result<Self> {
        Ok(Self { link: peer.call(&Purpose::Lookup).await.map_err(|cause| unavailable(name, &cause))?, name })
    }

    pub fn name(&self) -> &'static str {
        self.name
    }
}

impl Channel for Server {
    async fn send_frame(&mut self, frame: Vec<u8>) -> Result<()> {
        self.link.send_frame(frame).await.map_err(|cause| unavailable(self.name, &cause))
    }

    async fn receive_frame(&mut self) -> Result<Vec<u8>> {
        self.link.receive_frame().await.map_err(|cause| unavailable(self.name, &cause))
    }
}
