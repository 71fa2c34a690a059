//! Messages as runs of small frames: `kind`, `more`, then up to 60 KiB of the body.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Code, Error, Result};

/// Small enough for one Noise message, and for React Native's bridge to pass without a stutter.
const MAX_BODY: usize = 60 * 1024;
pub const MAX_FRAME: usize = MAX_BODY + 2;

const ABORT: u8 = 0;
const MAX_ABORT_CHARS: usize = 500;

/// A message with a Borsh body.
pub trait Message: BorshSerialize + BorshDeserialize + Send + Sync {
    /// Not 0, which is an abort. Discovery uses 1 to 31, OT and PSI 32 to 63, server links 64 to 95,
    /// and list matching the rest.
    const KIND: u8;
    /// The longest body that a receiver accepts.
    const LIMIT: usize;
}

pub fn encode(value: &impl BorshSerialize) -> Vec<u8> {
    borsh::to_vec(value).expect("writing to memory cannot fail")
}

/// Refuses trailing bytes. `what` names the value in the error.
pub fn decode<T: BorshDeserialize>(bytes: &[u8], what: &str) -> Result<T> {
    borsh::from_slice(bytes)
        .map_err(|_| Error::new(Code::Malformed, format!("{what} is truncated or malformed")))
}

/// An ordered, reliable stream of frames to one peer.
pub trait Channel: Send {
    /// Sends one frame of at most [`MAX_FRAME`] bytes.
    fn send_frame(&mut self, frame: Vec<u8>) -> impl Future<Output = Result<()>> + Send;

    fn receive_frame(&mut self) -> impl Future<Output = Result<Vec<u8>>> + Send;

    fn send_bytes(&mut self, kind: u8, body: &[u8]) -> impl Future<Output = Result<()>> + Send {
        async move {
            let mut rest = body;
            loop {
                let (part, later) = rest.split_at(rest.len().min(MAX_BODY));
                self.send_frame([&[kind, u8::from(!later.is_empty())], part].concat()).await?;
                if later.is_empty() {
                    return Ok(());
                }
                rest = later;
            }
        }
    }

    /// Receives a message of `kind`, refusing it as soon as it passes `limit` bytes.
    fn receive_bytes(&mut self, kind: u8, limit: usize) -> impl Future<Output = Result<Vec<u8>>> + Send {
        async move {
            let mut body = Vec::new();
            loop {
                let frame = self.receive_frame().await?;
                let (part, more) = open_frame(&frame, kind)?;
                if part.len() > limit - body.len() {
                    let text = format!("message {kind} is longer than its limit of {limit} bytes");
                    return Err(Error::new(Code::TooLarge, text));
                }
                body.extend_from_slice(part);
                if !more {
                    return Ok(body);
                }
            }
        }
    }

    /// Receives a message whose length follows from parameters that both sides agreed on.
    fn receive_exact(&mut self, kind: u8, length: usize) -> impl Future<Output = Result<Vec<u8>>> + Send {
        async move {
            let body = self.receive_bytes(kind, length).await?;
            if body.len() < length {
                let text = format!("message {kind} is truncated: {} of {length} bytes", body.len());
                return Err(Error::new(Code::Malformed, text));
            }
            Ok(body)
        }
    }

    fn send<M: Message>(&mut self, message: &M) -> impl Future<Output = Result<()>> + Send {
        async move { self.send_bytes(M::KIND, &encode(message)).await }
    }

    fn receive<M: Message>(&mut self) -> impl Future<Output = Result<M>> + Send {
        async move { decode(&self.receive_bytes(M::KIND, M::LIMIT).await?, &format!("message {}", M::KIND)) }
    }

    /// Tells the peer why this side gives up. The peer's next receive returns `error`.
    fn abort(&mut self, error: &Error) -> impl Future<Output = ()> + Send {
        async move {
            let retry = error.retry_after_seconds.unwrap_or(0).to_le_bytes();
            let text: String = error.message.chars().take(MAX_ABORT_CHARS).collect();
            let frame = [&[ABORT, 0, error.code as u8], &retry[..], text.as_bytes()].concat();
            // The peer may be gone already, and the caller holds the error that matters.
            let _ = self.send_frame(frame).await;
        }
    }
}

pub fn is_abort(frame: &[u8]) -> bool {
    frame.first() == Some(&ABORT)
}

fn open_frame(frame: &[u8], expected: u8) -> Result<(&[u8], bool)> {
    match *frame {
        _ if frame.len() > MAX_FRAME => {
            Err(Error::new(Code::TooLarge, format!("a frame is longer than {MAX_FRAME} bytes")))
        }
        [ABORT, 0, code, a, b, c, d, ref text @ ..] => Err(Error {
            code: Code::from_number(code),
            // The peer's words go to terminals and logs, so they carry no control characters.
            message: String::from_utf8_lossy(text)
                .chars()
                .filter(|character| !character.is_control())
                .take(MAX_ABORT_CHARS)
                .collect(),
            retry_after_seconds: Some(u32::from_le_bytes([a, b, c, d])).filter(|seconds| *seconds > 0),
        }),
        [kind, _, ..] if kind != expected && kind != ABORT => Err(Error::new(
            Code::UnexpectedMessage,
            format!("message {kind} came out of order: message {expected} was due"),
        )),
        [kind, 0, ref part @ ..] if kind == expected => Ok((part, false)),
        // Only full frames continue, so a peer cannot stretch a message with empty ones.
        [kind, 1, ref part @ ..] if kind == expected && part.len() == MAX_BODY => Ok((part, true)),
        _ => Err(Error::new(Code::Malformed, "a frame is truncated or malformed")),
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;
    use crate::memory::pair;

    fn receive_after(frames: &[Vec<u8>], length: usize) -> Result<Vec<u8>> {
        let (mut near, mut far) = pair();
        block_on(async {
            for frame in frames {
                far.send_frame(frame.clone()).await?;
            }
            drop(far);
            near.receive_exact(7, length).await
        })
    }

    #[test]
    fn messages_survive_every_frame_boundary() {
        for length in [0, 1, MAX_BODY - 1, MAX_BODY, MAX_BODY + 1, 3 * MAX_BODY] {
            let body: Vec<u8> = (0..length).map(|index| index as u8).collect();
            let (mut near, mut far) = pair();
            block_on(near.send_bytes(7, &body)).unwrap();
            assert_eq!(block_on(far.receive_exact(7, length)).unwrap(), body);
        }
    }

    #[test]
    fn bad_frames_get_their_own_codes() {
        let code = |frames: &[Vec<u8>]| receive_after(frames, 2).unwrap_err().code;
        assert_eq!(code(&[vec![7]]), Code::Malformed);
        assert_eq!(code(&[vec![7, 0, 1]]), Code::Malformed);
        assert_eq!(code(&[vec![7, 1]]), Code::Malformed);
        assert_eq!(code(&[vec![0, 0, 1]]), Code::Malformed);
        assert_eq!(code(&[vec![7, 0, 1, 2, 3]]), Code::TooLarge);
        assert_eq!(code(&[vec![7; MAX_FRAME + 1]]), Code::TooLarge);
        assert_eq!(code(&[vec![8, 0, 1, 2]]), Code::UnexpectedMessage);
        assert_eq!(code(&[]), Code::Network);
    }

    #[test]
    fn an_abort_arrives_as_the_same_error_without_control_characters() {
        let (mut near, mut far) = pair();
        block_on(near.abort(&Error::new(Code::QuotaExceeded, "used\x1b up\n").retry_after(90)));
        let received = block_on(far.receive_bytes(7, 0)).unwrap_err();
        assert_eq!(received, Error::new(Code::QuotaExceeded, "used up").retry_after(90));
    }
}
