//! Oblivious transfer against parties who follow the protocol, in three layers:
//! 128 public-key transfers ([`base`]) seed any number of 1-out-of-2 transfers ([`iknp`]),
//! and a few hundred of those seed the extension that carries whole code words ([`wide`]).
//!
//! A `session` must be the same at both ends, and differ between any two runs.

pub mod base;
pub mod hadamard;
pub mod iknp;
mod transpose;
pub mod wide;

/// The kinds of this module's messages.
pub mod kind {
    pub const BASE_OFFER: u8 = 32;
    pub const BASE_CHOICES: u8 = 33;
    pub const CORRECTIONS: u8 = 34;
}
