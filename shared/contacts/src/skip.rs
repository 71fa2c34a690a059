//! Why a value gave no identifier.

use std::fmt;

/// Why a value gave no identifier. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SkipReason {
    NoRegion,
    NoAreaCode,
    TooShort,
    TooLong,
    WrongLength,
    UnknownCountryCode,
    DigitsLost,
    ServiceCode,
    NotAPhone,
    NotAnEmail,
    InvalidId,
    Oversized,
    ExtraCells,
    UnfinishedCard,
}

impl SkipReason {
    /// A name for programs, which never changes.
    pub fn code(self) -> &'static str {
        match self {
            Self::NoRegion => "no_region",
            Self::NoAreaCode => "no_area_code",
            Self::TooShort => "too_short",
            Self::TooLong => "too_long",
            Self::WrongLength => "wrong_length",
            Self::UnknownCountryCode => "unknown_country_code",
            Self::DigitsLost => "digits_lost",
            Self::ServiceCode => "service_code",
            Self::NotAPhone => "not_a_phone",
            Self::NotAnEmail => "not_an_email",
            Self::InvalidId => "invalid_id",
            Self::Oversized => "oversized",
            Self::ExtraCells => "extra_cells",
            Self::UnfinishedCard => "unfinished_card",
        }
    }

    /// A sentence for people.
    pub fn message(self) -> &'static str {
        match self {
            Self::NoRegion => "The number has no country code, and no region was given.",
            Self::NoAreaCode => "The number has no area code.",
            Self::TooShort => "The number is too short.",
            Self::TooLong => "The number is too long.",
            Self::WrongLength => "No number in that country has this many digits.",
            Self::UnknownCountryCode => "No country has this calling code.",
            Self::DigitsLost => {
                "A spreadsheet rounded the number and lost digits; export the column as text."
            }
            Self::ServiceCode => "This is a service code, not a subscriber's number.",
            Self::NotAPhone => "This is not a phone number.",
            Self::NotAnEmail => "This is not an email address.",
            Self::InvalidId => "This is not an id of the stated kind.",
            Self::Oversized => "The value is longer than 4,096 bytes.",
            Self::ExtraCells => "The row has more cells than the header; a separator may need quotes.",
            Self::UnfinishedCard => "The card has no END:VCARD; the file may have been cut short.",
        }
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}
