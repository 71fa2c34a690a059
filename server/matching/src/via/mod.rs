//! Matching through a matchmaker, from start to end.

mod figures;
mod labels;
mod link;
mod party;
mod ticket;

use std::path::PathBuf;
use std::time::Duration;

use kith_matching::aided::Guarantee;
use kith_net::Dialer;

use crate::rows::shown_size;
use crate::{Counts, Error, Event, List, Output, Reporter, Result, Secret, Work};
pub use labels::Keys;
pub(crate) use labels::Partitions;
pub use party::Party;

/// A room at a matchmaker, and how this party attends it.
#[derive(Clone)]
pub struct Venue {
    pub url: String,
    pub dialer: Dialer,
    /// The service's sign-in token, which only the party that creates the room needs.
    pub token: Option<String>,
    pub room: String,
    pub secret: Secret,
    pub parties: u8,
    pub guarantee: Guarantee,
    /// Catch a cheat with probability 1 − 2^-10, not 1 − 2^-40, and send fewer labels.
    pub covert: bool,
    /// Where a party keeps what it needs to come back.
    pub state_folder: PathBuf,
    /// Tells apart the parties that share a state folder, such as by their files' paths.
    pub identity: String,
    /// How long the others may take for each step. `None` is until the room expires, and zero leaves at once.
    pub wait: Option<Duration>,
    /// How long the matchmaker may stay silent or out of reach.
    pub timeout: Duration,
}

pub struct ViaJob {
    pub list: List,
    pub pad_to: Option<u64>,
    pub memory: u64,
    pub matched: Output,
    pub unmatched: Option<Output>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViaSummary {
    pub counts: Counts,
    /// `None` if this party left rather than wait, and has written nothing.
    pub matched_rows: Option<u64>,
    pub their_sizes: Vec<u64>,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

/// Gives this party its own rows whose keys all parties have. After an interruption, or any failure but
/// cheating, the same call carries on where this one stopped.
pub async fn match_via(
    venue: Venue,
    job: ViaJob,
    report: Reporter,
    interrupt: impl Future<Output = ()>,
) -> Result<ViaSummary> {
    let matching = Work::spawn(&report, move |work| {
        let ViaJob { mut list, pad_to, memory, matched, unmatched } = job;
        let outputs: Vec<Output> = [matched].into_iter().chain(unmatched).collect();
        let stage = || outputs.iter().map(Output::stage).collect::<Result<Vec<_>>>();
        stage()?;
        let mut keys = Keys::new(memory);
        let counts = list.read_keys(work, |key, _| keys.push(key))?;
        keys.pad_to(shown_size(counts, pad_to)?);

        let mut party = Party::enter(&venue, list.terms(), &keys, work)?;
        let rows = party.intersect(keys)?;
        let (sent_bytes, received_bytes) = party.traffic();
        let (matched_rows, their_sizes) = (rows.as_ref().map(|rows| rows.count()), party.their_sizes());
        if let Some(rows) = rows {
            let mut staged = stage()?;
            let (inside, outside) = staged.split_at_mut(1);
            list.write_rows(work, &rows, &mut inside[0], outside.first_mut())?;
            (work.report)(Event::Finished);
            staged.into_iter().rev().try_for_each(|output| output.publish())?;
            party.leave();
        }
        Ok(ViaSummary { counts, matched_rows, their_sizes, sent_bytes, received_bytes })
    });
    tokio::select! {
        summary = matching => summary,
        () = interrupt => Err(Error::interrupted()),
    }
}
