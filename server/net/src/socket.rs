//! A WebSocket as a [`Channel`]: one binary message a frame.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use kith_wire::{Channel, Code, Error, MAX_FRAME, Result};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error as WsError, Message};

use crate::serve::Slot;

/// A frame and a Noise tag.
const MAX_MESSAGE: usize = MAX_FRAME + 16;
const MAX_READ_AHEAD: usize = 8;
const CLOSE_NORMAL: u16 = 1000;
const CLOSE_ERRORS: u16 = 4000;
const LINGER: Duration = Duration::from_secs(2);
const LAST_WORDS: Duration = Duration::from_millis(100);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) trait Transport: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Transport for T {}

pub(crate) fn config() -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default()
        .read_buffer_size(16 * 1024)
        .write_buffer_size(0)
        .max_write_buffer_size(3 * MAX_MESSAGE)
        .max_message_size(Some(MAX_MESSAGE))
        .max_frame_size(Some(MAX_MESSAGE));
    Some(config)
}

/// One connection. Each frame sent or received has 30 seconds, until [`Socket::set_timeout`].
pub struct Socket {
    stream: Box<WebSocketStream<Box<dyn Transport>>>,
    read_ahead: VecDeque<Vec<u8>>,
    /// Why nothing more will arrive.
    ended: Option<Error>,
    timeout: Option<Duration>,
    sent: u64,
    received: u64,
    _slot: Option<Arc<Slot>>,
}

/// Answers a WebSocket handshake on any path, for two peers with no server between them.
pub async fn accept(stream: TcpStream) -> Result<Socket> {
    stream.set_nodelay(true).map_err(|error| translate(error.into()))?;
    let stream: Box<dyn Transport> = Box::new(stream);
    let handshake = async {
        let accepted = tokio_tungstenite::accept_async_with_config(stream, config()).await;
        accepted.map_err(|error| Error::new(Code::Network, format!("the peer opened no WebSocket: {error}")))
    };
    Ok(Socket::new(within(Some(DEFAULT_TIMEOUT), "the peer's handshake", handshake).await?, None))
}

impl Socket {
    pub(crate) fn new(stream: WebSocketStream<Box<dyn Transport>>, slot: Option<Arc<Slot>>) -> Self {
        Self {
            stream: Box::new(stream),
            read_ahead: VecDeque::new(),
            ended: None,
            timeout: Some(DEFAULT_TIMEOUT),
            sent: 0,
            received: 0,
            _slot: slot,
        }
    }

    /// Limits each frame's send or receive. `None` waits for ever.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    /// The bytes of all frames sent, without WebSocket and TLS framing.
    pub fn sent_bytes(&self) -> u64 {
        self.sent
    }

    /// The bytes of all frames received, without WebSocket and TLS framing.
    pub fn received_bytes(&self) -> u64 {
        self.received
    }

    /// Resolves, with the reason, once the peer has gone. It has no time-out and is safe to cancel.
    ///
    /// Frames that arrive meanwhile are kept for later receives. After eight of them it stops reading,
    /// and so stops watching, rather than spend more memory.
    pub async fn gone(&mut self) -> Error {
        loop {
            if let Some(reason) = &self.ended {
                return reason.clone();
            }
            if self.read_ahead.len() >= MAX_READ_AHEAD {
                return std::future::pending().await;
            }
            self.read().await;
        }
    }

    /// Closes with code 1000, or with 4000 plus the error's number. Send the error's text first,
    /// with [`Channel::abort`].
    ///
    /// Closing on unread data resets the connection, which can destroy what was sent last. So this
    /// discards what arrives until the peer closes too, for at most two seconds.
    pub async fn close(mut self, error: Option<&Error>) {
        let frame = CloseFrame {
            code: error.map_or(CLOSE_NORMAL, |error| CLOSE_ERRORS + error.code as u16).into(),
            reason: error.map_or("", |error| error.code.name()).into(),
        };
        let linger = async {
            // If the peer closed first then the send is refused, and the flush delivers the reply.
            let _ = self.stream.send(Message::Close(Some(frame))).await;
            let _ = self.stream.flush().await;
            let transport = self.stream.get_mut();
            let _ = transport.shutdown().await;
            let _ = tokio::io::copy(transport, &mut tokio::io::sink()).await;
        };
        let _ = tokio::time::timeout(LINGER, linger).await;
    }

    /// Sends `error` as an abort frame, unencrypted by Noise, and closes with its code.
    pub async fn refuse(mut self, error: &Error) {
        self.set_timeout(Some(LINGER));
        self.abort(error).await;
        self.close(Some(error)).await;
    }

    /// Reads one message into `read_ahead` or `ended`.
    async fn read(&mut self) {
        self.ended = Some(match self.stream.next().await {
            Some(Ok(Message::Binary(frame))) => {
                self.received += frame.len() as u64;
                return self.read_ahead.push_back(frame.to_vec());
            }
            Some(Ok(Message::Ping(_) | Message::Pong(_) | Message::Frame(_))) => return,
            Some(Ok(Message::Text(_))) => text_message(),
            Some(Ok(Message::Close(frame))) => closed(frame.map_or(CLOSE_NORMAL, |frame| frame.code.into())),
            Some(Err(error)) => translate(error),
            None => closed(CLOSE_NORMAL),
        });
    }

    /// A write often fails because the peer gave up, and then its reason is waiting to be read.
    async fn explain(&mut self, failure: Error) -> Error {
        let ending = tokio::time::timeout(LAST_WORDS, self.gone()).await;
        if let Some(position) = self.read_ahead.iter().position(|frame| frame.starts_with(&[0, 0])) {
            self.read_ahead.drain(..position);
            // Whatever kind is asked for, receiving an abort frame gives its error.
            return self.receive_bytes(u8::MAX, 0).await.err().unwrap_or(failure);
        }
        ending.unwrap_or(failure)
    }
}

impl Channel for Socket {
    async fn send_frame(&mut self, frame: Vec<u8>) -> Result<()> {
        let length = frame.len();
        if length > MAX_MESSAGE {
            return Err(too_large());
        }
        let send = async { self.stream.send(Message::binary(frame)).await.map_err(translate) };
        if let Err(failure) = within(self.timeout, "sending to the peer", send).await {
            return Err(self.explain(failure).await);
        }
        self.sent += length as u64;
        Ok(())
    }

    async fn receive_frame(&mut self) -> Result<Vec<u8>> {
        within(self.timeout, "waiting for the peer", async {
            loop {
                match (self.read_ahead.pop_front(), &self.ended) {
                    (Some(frame), _) => return Ok(frame),
                    (None, Some(reason)) => return Err(reason.clone()),
                    (None, None) => self.read().await,
                }
            }
        })
        .await
    }
}

pub(crate) async fn within<T>(
    limit: Option<Duration>,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(limit) = limit else { return work.await };
    let late = |_| Err(Error::new(Code::Timeout, format!("{what} took longer than {limit:?}")));
    tokio::time::timeout(limit, work).await.unwrap_or_else(late)
}

fn closed(close_code: u16) -> Error {
    match close_code.checked_sub(CLOSE_ERRORS).and_then(|number| u8::try_from(number).ok()) {
        Some(number) => Error::new(Code::from_number(number), "the peer gave up and closed the connection"),
        None => Error::new(Code::Network, "the peer closed the connection"),
    }
}

fn too_large() -> Error {
    Error::new(Code::TooLarge, format!("a WebSocket message is longer than {MAX_MESSAGE} bytes"))
}

fn text_message() -> Error {
    Error::new(Code::Malformed, "the peer sent a text message where a binary one was due")
}

fn translate(error: WsError) -> Error {
    use ProtocolError::{ResetWithoutClosingHandshake, SendAfterClosing};
    match error {
        WsError::Capacity(_) => too_large(),
        WsError::Utf8(_) => text_message(),
        WsError::ConnectionClosed
        | WsError::AlreadyClosed
        | WsError::Protocol(ResetWithoutClosingHandshake | SendAfterClosing) => closed(CLOSE_NORMAL),
        WsError::Protocol(error) => Error::new(Code::Malformed, format!("a WebSocket frame is bad: {error}")),
        WsError::Io(error) => Error::new(Code::Network, format!("the connection broke: {error}")),
        _ => Error::new(Code::Network, "the connection broke"),
    }
}
