//! The cuckoo table, and the scan that answers a lookup's DPF keys in one pass over it.

mod build;
mod kernel;
mod memory;
pub mod scan;
mod table;
mod unit;
mod update;

pub use build::Builder;
pub use kernel::Kernel;
pub use memory::Memory;
pub use table::{Delta, Full, Table};
