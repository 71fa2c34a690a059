//! A party in a room: its keys, its notes to the others, and its waiting.

use std::time::{Duration, Instant};

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_crypto::hash::{Hash, hash};
use kith_matching::aided::messages::{Founding, Reply, Request};
use kith_matching::aided::{Board, Failure, Guarantee, Seal, Seat, Stream, misbehaved};
use kith_net::random;
use kith_wire::Code;

use super::link::{Link, unexpected};
use super::ticket::Ticket;
use super::{Keys, Venue};
use crate::{Error, Event, Result, RowSet, Terms, Work};

/// What the first party posts. The matchmaker keeps the first one, and cannot read it.
#[derive(BorshSerialize, BorshDeserialize)]
struct Charter {
    key: Hash,
    terms: Terms,
}

/// Every method blocks, so it belongs in a [`Work`].
pub struct Party<'a> {
    pub(super) link: Link<'a>,
    pub(super) ticket: Ticket,
    pub(super) work: &'a Work,
    pub(super) venue: &'a Venue,
    pub(super) seat: u8,
    /// The room's key, until the parties mix their own shares into it.
    pub(super) key: Hash,
    pub(super) their_size: Option<u64>,
    terms: Terms,
    /// For the charter and for last words, under the pairing secret.
    room_seal: Seal,
    board: Board,
    gave_up_waiting: bool,
}

impl<'a> Party<'a> {
    /// Creates or joins the room, or comes back to it. `terms` say how rows became `keys`.
    pub fn enter(venue: &'a Venue, terms: Terms, keys: &Keys, work: &'a Work) -> Result<Self> {
        let terms = (terms.require("--guarantee", venue.guarantee))
            .require("--parties", venue.parties)
            .require("--covert", if venue.covert { "on" } else { "off" });
        let room_seal = Seal::new(&hash("kith room seal", &[venue.secret.bytes(), venue.room.as_bytes()]));
        let rng = &mut random::prg();
        let founding = Founding {
            guarantee: venue.guarantee,
            parties: venue.parties,
            charter: room_seal.close_note(
                "charter",
                &Charter { key: random::bytes(), terms: terms.clone() },
                rng,
            ),
            token: venue.token.clone().unwrap_or_default(),
        };
        let mut link = Link::enter(venue, founding, work)?;
        let charter: Charter = room_seal.open_note("charter", &link.rules.charter)?;
        if let Err(disagreement) = terms.agree(&charter.terms) {
            link.tell(&Request::Object(room_seal.close_note("objection", &terms, rng)));
            return Err(disagreement.into());
        }
        if (link.rules.guarantee, link.rules.parties) != (venue.guarantee, venue.parties) {
            let text =
                "the room was created with other rules than its first party stated: one of the two cheated";
            return Err(misbehaved(text).into());
        }
        let mut ticket = Ticket::take(venue, &charter.key, keys.fingerprint())?;
        if ticket.has_company() {
            work.note(
                "another party in this room has the same state folder; if that is an earlier run of yours, \
                 this list is being matched against itself",
            );
        }
        let seat = link.sit(ticket.derive("holder"))?;
        // With both seats in turn, a party could be shown its own notes and labels as the other's.
        ticket.pin("seat", &seat)?;
        let (key, board) = (charter.key, Board::default());
        Ok(Self {
            link,
            ticket,
            work,
            venue,
            seat,
            key,
            their_size: None,
            terms,
            room_seal,
            board,
            gave_up_waiting: false,
        })
    }

    /// The rows whose keys all parties have, or `None` if that means waiting and the venue says not to.
    pub fn intersect(&mut self, keys: Keys) -> Result<Option<RowSet>> {
        let outcome = match self.venue.guarantee {
            Guarantee::Basic => self.basic(keys),
            Guarantee::Verified => self.verified(keys),
            Guarantee::Fair => self.fair(keys),
            Guarantee::SizeHiding => self.size_hiding(keys),
        };
        match outcome {
            Ok(rows) => Ok(Some(rows)),
            Err(_) if self.gave_up_waiting && self.venue.wait == Some(Duration::ZERO) => Ok(None),
            Err(error) => {
                // Coming back cannot mend these, so the others should not wait.
                if matches!(error.code, Code::Misbehaved | Code::Disagreement | Code::QuotaExceeded) {
                    self.depart(Some(&error));
                }
                Err(error)
            }
        }
    }

    /// Gives up the seat once the result is safe. The matchmaker deletes a room that all have left.
    pub fn leave(mut self) {
        self.depart(None);
    }

    fn depart(&mut self, failure: Option<&Error>) {
        let seal = |error: &Error| {
            let cause: String = error.cause.chars().take(200).collect();
            self.room_seal.close_note("cause", &cause, &mut random::prg())
        };
        let cause = failure.map(seal);
        // First, so that a matchmaker that was caught gets no second guess at the same labels.
        if let Err(error) = self.ticket.spend() {
            self.work.note(&format!(
                "cannot record in {} that the room is used: {error}",
                self.venue.state_folder.display()
            ));
        }
        self.link.tell(&Request::Leave { cause });
    }

    /// Bytes sent and received.
    pub fn traffic(&self) -> (u64, u64) {
        self.link.traffic()
    }

    /// The rows that the others showed, as far as they are known.
    pub fn their_sizes(&self) -> Vec<u64> {
        let others = (0..).zip(&self.board.seats).filter(|(seat, _)| *seat != self.seat);
        let uploaded = others.filter_map(|(_, seat)| seat.finished(Stream::Labels));
        self.their_size.map_or_else(|| uploaded.map(|upload| upload.length).collect(), |size| vec![size])
    }

    pub(super) fn derive(&self, purpose: &str) -> Hash {
        hash("kith room key", &[&self.key, purpose.as_bytes()])
    }

    pub(super) fn shared_key(&self, purpose: &str) -> Block {
        kith_crypto::block::read_block(&self.derive(purpose))
    }

    /// Posts a sealed note, and waits for the other party's in the same place. Both hold for every later visit:
    /// a matchmaker that has been shown K2 must not get to commit again.
    pub(super) fn exchange<T: BorshSerialize + BorshDeserialize>(&mut self, place: u8, own: &T) -> Result<T> {
        let (seal, context) =
            (Seal::new(&self.derive("notes")), |seat: u8| format!("note {place} from {seat}"));
        self.ticket.pin(&context(self.seat), own)?;
        let note = seal.close_note(&context(self.seat), own, &mut random::prg());
        self.link.ask(&Request::Post { place, note })?;
        let theirs = self.wait_for_other(|seat| seat.notes[usize::from(place)].clone())?;
        let theirs = seal.open_note(&context(1 - self.seat), &theirs)?;
        self.ticket.pin(&context(1 - self.seat), &theirs)?;
        Ok(theirs)
    }

    pub(super) fn wait_for_other<T>(&mut self, ready: impl Fn(&Seat) -> Option<T>) -> Result<T> {
        let other = usize::from(1 - self.seat);
        self.wait_for(|board| ready(board.seats.get(other)?))
    }

    pub(super) fn wait_for<T>(&mut self, ready: impl Fn(&Board) -> Option<T>) -> Result<T> {
        (self.work.report)(Event::Stage { name: "waiting", bytes: None });
        let (started, mut revision) = (Instant::now(), u64::MAX);
        loop {
            let Reply::Board(board) = self.link.ask(&Request::Watch { revision })? else {
                return Err(unexpected());
            };
            self.board = board;
            // First, so that nothing which a party says afterwards can cost this one a result that is due.
            if let Some(value) = ready(&self.board) {
                return Ok(value);
            }
            self.check_board()?;
            if self.venue.wait.is_some_and(|wait| started.elapsed() >= wait) {
                self.gave_up_waiting = true;
                let text =
                    "the other side did not do its part in time; run the same command again to carry on";
                return Err(kith_wire::Error::new(Code::Timeout, text).into());
            }
            if revision == u64::MAX && self.board.seats.len() < self.venue.parties.into() {
                let (here, all) = (self.board.seats.len(), self.venue.parties);
                self.work.note(&format!("waiting in the room, with {here} of {all} parties there"));
            }
            revision = self.board.revision;
        }
    }

    fn check_board(&self) -> Result<()> {
        let text = match &self.board.failure {
            Some(Failure::Audit) => {
                "a party's labels failed the matchmaker's audit, so neither gets the result".into()
            }
            Some(Failure::Told(note)) => {
                let cause: String = self.room_seal.open_note("cause", note)?;
                format!("the other side stopped: {}", cause.replace(char::is_control, ""))
            }
            None if self.board.seats.iter().any(|seat| seat.left) => {
                "the other side left before the end".into()
            }
            None => {
                if let Some(note) = &self.board.objection {
                    self.terms.agree(&self.room_seal.open_note("objection", note)?)?;
                }
                return Ok(());
            }
        };
        Err(misbehaved(text).into())
    }
}
