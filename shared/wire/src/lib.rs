//! Framed messages and typed errors. Every protocol in Kith is an `async fn` over a [`Channel`].

mod channel;
mod error;
pub mod memory;

pub use channel::{Channel, MAX_FRAME, Message, decode, encode, is_abort};
pub use error::{Code, Error, Result};
