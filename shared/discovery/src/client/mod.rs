//! The client: an address book of any length, as one or more lookups.
//!
//! Native code calls [`Discovery::lookup`] on a fresh connection until none remain. Bindings use [`Driver`].

mod assignment;
mod driver;
mod lookup;
mod state;

use std::collections::VecDeque;
use std::task::Poll;

use kith_contacts::Identifier;
use kith_crypto::noise::PublicKey;
use kith_crypto::{Prg, Seed};
use kith_wire::{Channel, Code, Error, Result};

pub use self::driver::{Action, Driver};
use self::lookup::Answer;
use self::state::{Remembered, State, Status};
use crate::messages::Since;
use crate::payload;
use crate::plan::{MAX_CLASS, size_class};
use crate::record::{self, Locator};
use crate::table::{Mode, Scope, TableInfo};

/// The step that a lookup is starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Handshake,
    /// The OPRF, for a blinded table only.
    Blinding,
    /// Making and sending the keys and masks.
    Query,
    /// The PSI, while the servers scan.
    Matching,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Handshake => "handshake",
            Self::Blinding => "blinding",
            Self::Query => "query",
            Self::Matching => "matching",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub identifier: Identifier,
    pub payload: Option<Vec<u8>>,
}

/// Each list is in the identifiers' byte order, without repeats.
#[derive(Debug, Default)]
pub struct Outcome {
    pub matches: Vec<Match>,
    /// Registered now, and not when the given state was saved.
    pub joined: Vec<Identifier>,
    /// Registered then, and not now.
    pub left: Vec<Identifier>,
    /// Their records were damaged, or they did not fit the bins, which takes contacts crafted for the purpose.
    /// A sync leaves them so until they change. A call without the state asks about them again.
    pub unchecked: Vec<Identifier>,
    /// For the next call. It is as private as the address book.
    pub state: Vec<u8>,
    pub quota_left: Option<u64>,
    /// How many identifiers needed only a table of recent changes.
    pub synced: usize,
}

struct Contact {
    identifier: Identifier,
    plain: Locator,
    blinded: Option<Locator>,
    before: Status,
    now: Status,
}

struct Batch {
    contacts: Vec<usize>,
    since: Option<Since>,
}

pub struct Discovery {
    helper_key: PublicKey,
    rng: Prg,
    contacts: Vec<Contact>,
    batches: VecDeque<Batch>,
    /// The mode, and so the key, that the contacts' blinded locators belong to.
    mode: Option<Mode>,
    /// The tables that the finished lookups read.
    tables: Vec<TableInfo>,
    outcome: Outcome,
}

impl Discovery {
    /// `seed` must be fresh from the system's randomness. A `state` that cannot be used is ignored.
    pub fn new(
        mut identifiers: Vec<Identifier>,
        helper_key: PublicKey,
        state: Option<&[u8]>,
        seed: Seed,
    ) -> Self {
        let saved = state.and_then(|bytes| State::load(bytes, &helper_key)).unwrap_or_default();
        identifiers.sort_unstable();
        identifiers.dedup();
        let contacts: Vec<Contact> = identifiers
            .into_iter()
            .map(|identifier| {
                let plain = Locator::plain(&record::input(&identifier));
                let (blinded, before) = match saved.find(plain.digest) {
                    Some(known) => (known.blinded, known.status.clone()),
                    None => (None, Status::Unknown),
                };
                Contact { identifier, plain, blinded, before, now: Status::Unknown }
            })
            .collect();

        // The split depends on which contacts are new, and on nothing that a lookup found. So a contact that went
        // unchecked is not asked about again: the leader could provoke that with one damaged record, and see it.
        let is_old = |contact: &Contact| contact.blinded.is_some();
        let (old, new): (Vec<usize>, Vec<usize>) =
            (0..contacts.len()).partition(|index| is_old(&contacts[*index]));
        let batches = [(old, saved.since), (new, None)]
            .iter()
            .flat_map(|(group, since)| {
                group.chunks(MAX_CLASS).map(|part| Batch { contacts: part.to_vec(), since: *since })
            })
            .collect();
        let (rng, outcome) = (Prg::new(seed), Outcome::default());
        Self { helper_key, rng, contacts, batches, mode: saved.mode, tables: Vec::new(), outcome }
    }

    pub fn lookups_remaining(&self) -> usize {
        self.batches.len()
    }

    /// Runs the next lookup on a fresh connection. After an error it can be called again: finished lookups
    /// and OPRF outputs are kept, and all else is drawn anew.
    pub async fn lookup(
        &mut self,
        leader: &mut impl Channel,
        token: Option<String>,
        mut on_phase: impl FnMut(Phase) + Send,
    ) -> Result<()> {
        let batch = self.batches.front().ok_or_else(|| misuse("no lookup remains"))?;
        let (members, since) = (batch.contacts.clone(), batch.since);
        let class = size_class(members.len());
        let mut enter = |phase| {
            on_phase(phase);
            pause()
        };

        enter(Phase::Handshake).await;
        let opened = lookup::open(leader, &self.helper_key, class, since, token, &mut self.rng).await?;
        let table = opened.terms.statement.table;
        if self.mode.replace(table.format.mode) != Some(table.format.mode) {
            self.contacts.iter_mut().for_each(|contact| contact.blinded = None);
        }
        if table.format.mode != Mode::Plain {
            enter(Phase::Blinding).await;
            self.blind(leader, &members, class).await?;
        }

        enter(Phase::Query).await;
        let locator = |index: &usize| self.contacts[*index].blinded.unwrap_or(self.contacts[*index].plain);
        let locators: Vec<Locator> = members.iter().map(locator).collect();
        let digests: Vec<_> = locators.iter().map(|locator| locator.digest).collect();
        let queried = opened.query(leader, &digests, &mut self.rng).await?;

        enter(Phase::Matching).await;
        let (answers, quota_left) = queried.intersect(leader, &mut self.rng).await?;
        for ((index, locator), answer) in members.iter().zip(locators).zip(answers) {
            let contact = &mut self.contacts[*index];
            contact.now = match answer {
                Answer::Unchecked => Status::Unknown,
                Answer::Absent if table.scope == Scope::Full => Status::Absent,
                Answer::Absent => contact.before.clone(),
                Answer::Cell(cell) => match payload::open(cell, locator.payload_key) {
                    Ok(Some(payload)) => Status::Registered { payload },
                    Ok(None) => Status::Absent,
                    // Failing here would let a server that damages one record see who has that contact.
                    Err(_) => Status::Unknown,
                },
            };
        }
        self.outcome.synced += if table.scope == Scope::Full { 0 } else { members.len() };
        self.outcome.quota_left = quota_left;
        self.tables.push(table);
        self.batches.pop_front();
        Ok(())
    }

    async fn blind(&mut self, leader: &mut impl Channel, members: &[usize], class: usize) -> Result<()> {
        let missing: Vec<usize> =
            members.iter().copied().filter(|index| self.contacts[*index].blinded.is_none()).collect();
        let inputs = missing.iter().map(|index| record::input(&self.contacts[*index].identifier)).collect();
        for (index, locator) in
            missing.iter().zip(lookup::evaluate(leader, inputs, class, &mut self.rng).await?)
        {
            self.contacts[*index].blinded = Some(locator);
        }
        Ok(())
    }

    /// The oldest day that was read, if all lookups read one line of changes that can be followed.
    fn next_since(&self) -> Option<Since> {
        let oldest = self.tables.iter().min_by_key(|table| table.day)?;
        let can_follow =
            self.tables.iter().all(|table| table.has_recent_changes() && table.history == oldest.history);
        can_follow.then_some(Since { history: oldest.history, day: oldest.day })
    }

    pub fn finish(self) -> Result<Outcome> {
        if !self.batches.is_empty() {
            return Err(misuse("lookups remain"));
        }
        let mut state = State { mode: self.mode, since: self.next_since(), contacts: Vec::new() };
        let mut outcome = self.outcome;
        for Contact { identifier, plain, blinded, before, now } in self.contacts {
            match (&before, &now) {
                (_, Status::Unknown) => outcome.unchecked.push(identifier.clone()),
                (Status::Absent, Status::Registered { .. }) => outcome.joined.push(identifier.clone()),
                (Status::Registered { .. }, Status::Absent) => outcome.left.push(identifier.clone()),
                _ => {}
            }
            if let Status::Registered { payload } = &now {
                outcome
                    .matches
                    .push(Match { identifier, payload: (!payload.is_empty()).then(|| payload.clone()) });
            }
            state.contacts.push(Remembered { name: plain.digest, blinded, status: now });
        }
        state.contacts.sort_unstable_by_key(|contact| contact.name);
        Ok(Outcome { state: state.save(&self.helper_key), ..outcome })
    }
}

fn misuse(what: &str) -> Error {
    Error::new(Code::InvalidInput, format!("the client was called out of order: {what}"))
}

/// Gives way once, so that the caller can show a phase or send a frame before the next heavy step.
fn pause() -> impl Future<Output = ()> + Send {
    let mut paused = false;
    std::future::poll_fn(move |context| {
        if std::mem::replace(&mut paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
