//! The one spelling of an identifier that clients and servers both hash.

use std::fmt;

/// Stored with every table. It changes only when an accepted identifier's canonical form does.
pub const RULES_VERSION: u16 = 1;

/// The discriminants are hashed into digests, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Phone = 1,
    Email = 2,
    Text = 3,
}

/// An identifier in canonical form: `+4930123456`, `ada@example.org` or `text:ada`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identifier {
    canonical: String,
    kind: Kind,
}

impl Identifier {
    /// Wraps text that is already canonical, such as a generated address.
    pub fn from_canonical(kind: Kind, canonical: String) -> Self {
        Self { canonical, kind }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn as_str(&self) -> &str {
        &self.canonical
    }
}

/// Shows the kind alone, so that no contact reaches a log by accident.
impl fmt::Debug for Identifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Identifier({:?})", self.kind)
    }
}
