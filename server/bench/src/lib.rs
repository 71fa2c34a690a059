//! Benchmarks. Each checks its answers, and measures its baseline in the same run.

pub mod aided;
pub mod discover;
pub mod load;
pub mod matching;
pub mod relay;
mod report;
pub mod timing;

pub use report::{Report, Section};
