//! Canonical phone numbers and emails, and readers for address books.

mod identifier;

pub use identifier::{Identifier, Kind, RULES_VERSION};
