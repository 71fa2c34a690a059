//! The servers of contact discovery, the operator's tasks, and a native client.

mod admin;
pub mod client;
mod compute;
pub mod config;
pub mod directory;
mod health;
mod metrics;
mod node;
mod replication;
mod roles;
pub mod secrets;
pub mod setup;

use kith_wire::{Code, Error};

pub use roles::serve;

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidInput, message)
}

fn unix_time() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

/// Runs file or table work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
