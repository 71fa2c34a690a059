//! Making a deployment: its keys and settings, and a whole one on this machine.

mod cluster;
mod init;
mod template;

pub use self::cluster::{Cluster, Server};
pub use self::init::init;
