//! What the parties agree on before any data moves.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_wire::{Code, Error, Message, Result};

/// Settings go by name, so that a release that adds one can still name the disagreement with an older one.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Terms {
    /// Name, value, and whether the other party may leave the setting out.
    settings: Vec<(String, String, bool)>,
    /// Name and value. The lower of the two parties' values holds.
    limits: Vec<(String, u64)>,
}

impl Message for Terms {
    const KIND: u8 = crate::kind::TERMS;
    const LIMIT: usize = 16 * 1024;
}

impl Terms {
    /// A setting that the other party must give too, with the same value.
    #[must_use]
    pub fn require(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.into(), value.to_string(), false));
        self
    }

    /// A setting that holds for both if one gives it. If both do, the values must be the same.
    #[must_use]
    pub fn propose(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.settings.extend(value.map(|value| (name.into(), value.to_string(), true)));
        self
    }

    #[must_use]
    pub fn at_most(mut self, name: &str, value: Option<u64>) -> Self {
        self.limits.extend(value.map(|value| (name.into(), value)));
        self
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|(known, ..)| known == name).map(|(_, value, _)| value.as_str())
    }

    pub fn limit(&self, name: &str) -> Option<u64> {
        self.limits.iter().filter(|(known, _)| known == name).map(|(_, value)| *value).min()
    }

    /// The terms that hold for both, or an error that names each difference.
    pub(crate) fn agree(&self, theirs: &Self) -> Result<Self> {
        let settings = [&self.settings[..], &theirs.settings].concat();
        let mut differences = Vec::new();
        for (name, _, optional) in &settings {
            let (here, there) = (self.setting(name), theirs.setting(name));
            if here != there && !(*optional && here.and(there).is_none()) {
                let [name, here, there] =
                    [Some(name.as_str()), here, there].map(|text| text.unwrap_or("not set").escape_debug());
                let difference = format!("{name} is {here} here and {there} on the other side");
                if !differences.contains(&difference) {
                    differences.push(difference);
                }
            }
        }
        if !differences.is_empty() {
            return Err(Error::new(
                Code::Disagreement,
                format!("the two sides disagree: {}", differences.join("; ")),
            ));
        }
        Ok(Self { settings, limits: [&self.limits[..], &theirs.limits].concat() })
    }
}
