//! Making a deployment: its keys and settings, and a whole one on this machine.

mod cluster;
mod init;
mod template;

use kith_contacts::{Identifier, Kind};

pub use self::cluster::{Cluster, Server};
pub use self::init::init;

/// `user{number}@example.com`
pub fn synthetic_user(number: u64) -> Identifier {
    Identifier::from_canonical(Kind::Email, format!("user{number}@example.com"))
}
