//! Canonical phone numbers and emails, and readers for address books.
//!
//! Three layers, each built on the one before:
//!
//! - [`parse_phone`], [`parse_email`], [`parse_text`] and [`parse_any`] read one value.
//! - [`Table`] streams the rows of any CSV file, however it was saved.
//! - [`Reader`] streams the [`Contact`]s of a vCard file, a CSV file or a plain list.
//!
//! ```
//! use kith_contacts::{Options, Reader};
//!
//! let file = "Name;Mobil\nAda;0171 3920014\n";
//! let options = Options { region: Some("DE".parse()?), ..Options::default() };
//! let ada = Reader::new(file.as_bytes(), &options)?.next().unwrap()?;
//! assert_eq!(ada.name, "Ada");
//! assert_eq!(ada.identifiers[0].as_str(), "+491713920014");
//! # Ok::<(), kith_contacts::Error>(())
//! ```

mod book;
mod characters;
mod column;
mod decode;
mod email;
mod error;
mod format;
mod identifier;
mod labels;
mod options;
mod phone;
mod shape;
mod skip;
mod table;
mod value;

pub use book::{Contact, Reader, Skipped};
pub use column::{ColumnKind, ColumnSpec};
pub use error::Error;
pub use format::legacy_encoding;
pub use identifier::{Identifier, Kind, RULES_VERSION};
pub use options::{HeaderRow, Limits, Options, Separator};
pub use phone::Region;
pub use skip::SkipReason;
pub use table::{Row, Table};
pub use value::{Parsed, parse_any, parse_email, parse_phone, parse_text};
