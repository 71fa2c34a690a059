//! Kith's primitives. Nothing here touches a socket, a file, a clock or the system's randomness.

pub mod block;
pub mod dpf;
pub mod hash;
pub mod noise;
pub mod oprf;
pub mod ot;
pub mod prg;

pub use block::{Block, Cipher};
pub use prg::{Prg, Seed};
