//! Errors as the SDK reads them.

use kith_wire::Code;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    code: &'static str,
    message: String,
    /// What is wrong with a file.
    reason: Option<&'static str>,
    retry_after_seconds: Option<u32>,
}

impl Failure {
    pub(crate) fn invalid(message: &str) -> Self {
        kith_wire::Error::new(Code::InvalidInput, message).into()
    }

    /// What the SDK's `errorFromCore` takes.
    pub fn to_json(&self) -> String {
        crate::json(self)
    }
}

impl From<kith_wire::Error> for Failure {
    fn from(error: kith_wire::Error) -> Self {
        let kith_wire::Error { code, message, retry_after_seconds } = error;
        Self { code: code.name(), message, reason: None, retry_after_seconds }
    }
}

impl From<kith_contacts::Error> for Failure {
    fn from(error: kith_contacts::Error) -> Self {
        // The readers advise on the command line's flags, which are options here.
        let options = [
            ("as in --column", "as in `columns` with"),
            ("--column", "`columns`"),
            ("--separator", "`separator`"),
            ("--header", "`header`"),
        ];
        let message = options.iter().fold(error.to_string(), |text, (flag, name)| text.replace(flag, name));
        Self { reason: Some(error.code()), ..Self::invalid(&message) }
    }
}
