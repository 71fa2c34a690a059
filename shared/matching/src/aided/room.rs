//! A room's record, and the matchmaker's rules: who may send and fetch what, and when.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::hash::{Hash, hash};
use kith_wire::{Code, Error, Result};

use super::messages::{Founding, MOST_PARTIES};
use super::{Guarantee, Seal, Stream, Strength, misbehaved};

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Upload {
    pub stream: Stream,
    pub length: u64,
    pub strength: Strength,
    pub complete: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Seat {
    pub notes: [Option<Vec<u8>>; 2],
    pub uploads: Vec<Upload>,
    /// Fig. 3: a hash of the key with which this party's labels passed the audit.
    pub audited: Option<Hash>,
    pub left: bool,
}

impl Seat {
    pub fn finished(&self, stream: Stream) -> Option<&Upload> {
        self.uploads.iter().find(|upload| upload.stream == stream && upload.complete)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Failure {
    /// A party's sealed cause.
    Told(Vec<u8>),
    /// Fig. 3, step 8.
    Audit,
}

/// The part of a room that its parties see.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Board {
    pub revision: u64,
    pub seats: Vec<Seat>,
    pub objection: Option<Vec<u8>>,
    pub failure: Option<Failure>,
    /// Whether Fig. 3's result, or Fig. 4's permutation, may be fetched. Nothing takes this back.
    pub released: bool,
}

impl Board {
    /// Whether the result is out, or never will be.
    pub fn is_decided(&self) -> bool {
        self.released || self.failure.is_some() || self.seats.iter().any(|seat| seat.left)
    }
}

#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Room {
    pub guarantee: Guarantee,
    pub parties: u8,
    pub charter: Vec<u8>,
    /// In seconds since 1970.
    pub created: u64,
    pub expires: u64,
    pub board: Board,
    pub commitment: Option<Hash>,
    pub shuffled: bool,
    lock: Hash,
    holders: Vec<Hash>,
    /// The matchmaker's randomness.
    seed: Hash,
}

fn check_note(note: &[u8]) -> Result<()> {
    if note.len() == Seal::NOTE_BYTES { Ok(()) } else { Err(misbehaved("a note has the wrong length")) }
}

fn out_of_turn() -> Error {
    Error::new(Code::UnexpectedMessage, "the room's protocol does not allow that request now")
}

fn allow(allowed: bool) -> Result<()> {
    if allowed { Ok(()) } else { Err(out_of_turn()) }
}

impl Room {
    pub fn new(founding: Founding, pass: &Hash, seed: Hash, now: u64, lifetime: u64) -> Result<Self> {
        let Founding { guarantee, parties, charter, .. } = founding;
        check_note(&charter)?;
        if !guarantee.admits(parties) {
            let text = format!("basic takes 2 to {MOST_PARTIES} parties, and the other guarantees 2");
            return Err(Error::new(Code::InvalidInput, text));
        }
        Ok(Self {
            guarantee,
            parties,
            charter,
            created: now,
            expires: now + lifetime,
            board: Board::default(),
            commitment: None,
            shuffled: false,
            lock: hash("kith room lock", &[&seed, pass]),
            holders: Vec::new(),
            seed,
        })
    }

    /// One of the matchmaker's secrets for this room.
    pub fn derive(&self, purpose: &str) -> Hash {
        hash("kith room secret", &[&self.seed, purpose.as_bytes()])
    }

    /// Both hashes are keyed by the seed, so the time that comparing them takes gives nothing away.
    pub fn admit(&self, pass: &Hash) -> Result<()> {
        if self.lock != hash("kith room lock", &[&self.seed, pass]) {
            let text = "this room was made with a different secret; \
                        give all parties the same --secret-file, or choose another --room";
            return Err(Error::new(Code::Unauthorized, text));
        }
        Ok(())
    }

    pub fn is_over(&self, now: u64) -> bool {
        let seats = &self.board.seats;
        now >= self.expires || !seats.is_empty() && seats.iter().all(|seat| seat.left)
    }

    pub fn object(&mut self, note: &[u8]) -> Result<()> {
        check_note(note)?;
        if self.board.seats.len() <= 1 {
            self.board.objection = Some(note.into());
        }
        Ok(())
    }

    pub fn sit(&mut self, holder: &Hash) -> Result<u8> {
        let holder = hash("kith room holder", &[&self.seed, holder]);
        if let Some(seat) = self.holders.iter().position(|known| *known == holder) {
            return Ok(seat as u8);
        }
        if self.holders.len() == usize::from(self.parties) {
            let text = "the room is full; to come back to it, use the same file and --state-dir as before, \
                        and for a new match, another --room";
            return Err(Error::new(Code::InvalidInput, text));
        }
        self.holders.push(holder);
        self.board.seats.push(Seat::default());
        if self.holders.len() > 1 {
            self.board.objection = None;
        }
        Ok(self.holders.len() as u8 - 1)
    }

    fn seat(&mut self, seat: u8) -> &mut Seat {
        &mut self.board.seats[usize::from(seat)]
    }

    pub fn post(&mut self, seat: u8, place: u8, note: &[u8]) -> Result<()> {
        check_note(note)?;
        allow(self.guarantee != Guarantee::Basic)?;
        self.seat(seat).notes.get_mut(usize::from(place)).ok_or_else(out_of_turn)?.get_or_insert(note.into());
        Ok(())
    }

    /// `most_bytes` limits what all parties upload to the room.
    pub fn begin_upload(&mut self, seat: u8, upload: &Upload, most_bytes: u64) -> Result<()> {
        allow(match (self.guarantee, upload.stream) {
            (Guarantee::SizeHiding, Stream::Labels) => seat == 0,
            (Guarantee::SizeHiding, Stream::SealedMarks) => {
                seat == 0 && upload.length == self.finished(1, Stream::SealedLabels)?.length
            }
            (Guarantee::SizeHiding, Stream::SealedLabels) => seat == 1,
            // Labels passed off as dummies would let a party show a smaller list than it tests.
            (Guarantee::Basic, stream) => stream == Stream::Labels && upload.strength == Strength::NONE,
            (Guarantee::Fair, Stream::Digests) => self.commitment.is_some(),
            (_, stream) => stream == Stream::Labels,
        })?;
        if let Some(known) = self.seat(seat).uploads.iter().find(|known| known.stream == upload.stream) {
            return allow((known.length, known.strength) == (upload.length, upload.strength));
        }
        if upload.stream == Stream::Labels && upload.strength.items(upload.length).is_none() {
            return Err(misbehaved("the number of labels does not fit their copies and dummies"));
        }
        let uploads = self.board.seats.iter().flat_map(|seat| &seat.uploads).chain([upload]);
        let bytes = uploads.map(|upload| upload.stream.bytes(upload.length)).fold(0, u64::saturating_add);
        if bytes > most_bytes {
            let text = format!("the room would hold {bytes} bytes, and this matchmaker allows {most_bytes}");
            return Err(Error::new(Code::QuotaExceeded, text));
        }
        self.seat(seat).uploads.push(upload.clone());
        Ok(())
    }

    pub fn finish_upload(&mut self, seat: u8, stream: Stream) -> Result<()> {
        let upload = self.seat(seat).uploads.iter_mut().find(|upload| upload.stream == stream);
        upload.ok_or_else(out_of_turn)?.complete = true;
        Ok(())
    }

    pub fn finished(&self, seat: u8, stream: Stream) -> Result<&Upload> {
        self.board.seats.get(usize::from(seat)).and_then(|seat| seat.finished(stream)).ok_or_else(out_of_turn)
    }

    /// Fig. 3, step 5: λ·min(|S1|, |S2|) + t.
    pub fn padded_length(&self) -> Result<u64> {
        allow(self.guarantee == Guarantee::Fair)?;
        let (first, second) = (self.finished(0, Stream::Labels)?, self.finished(1, Stream::Labels)?);
        if first.strength != second.strength {
            return Err(misbehaved("the two sides used different numbers of copies or dummies"));
        }
        Ok(first.length.min(second.length) - first.strength.dummies)
    }

    /// Whose stream a fetch reads, and its length.
    pub fn source(&self, seat: u8, stream: Stream) -> Result<(u8, u64)> {
        let length = |owner, stream| Ok((owner, self.finished(owner, stream)?.length));
        match (self.guarantee, seat, stream) {
            (Guarantee::Basic | Guarantee::Verified, _, Stream::Marks) => {
                (0..self.parties).try_for_each(|seat| self.finished(seat, Stream::Labels).map(drop))?;
                length(seat, Stream::Labels)
            }
            (Guarantee::Fair, _, Stream::Common) if self.board.released => Ok((0, self.padded_length()?)),
            (Guarantee::SizeHiding, 0, Stream::Shuffled) => length(0, Stream::Labels),
            (Guarantee::SizeHiding, 0, Stream::Order) if self.board.released => length(0, Stream::Labels),
            (Guarantee::SizeHiding, 0, Stream::SealedLabels) => length(1, stream),
            (Guarantee::SizeHiding, 1, Stream::SealedMarks) => length(0, stream),
            _ => Err(out_of_turn()),
        }
    }

    pub fn secret(&self, seat: u8) -> Result<Hash> {
        match self.guarantee {
            Guarantee::Fair if self.board.released => Ok(self.derive("opening")),
            // Not before T1 is fixed, or two parties could crowd T1′ into one partition.
            Guarantee::SizeHiding if seat == 1 => {
                self.finished(0, Stream::Labels).map(|_| self.derive("shuffle"))
            }
            _ => Err(out_of_turn()),
        }
    }

    /// Fig. 3, step 8. `passed_with` is a hash of the key, if the party's labels are what it revealed.
    pub fn record_audit(&mut self, seat: u8, passed_with: Option<Hash>, now: u64) -> Result<()> {
        // A party that sees the other one fail or leave gives up, so from then on neither may get the result.
        if self.board.is_decided() {
            return Ok(());
        }
        // Or a party could take the result just before the room expires, and leave the other no time.
        if now > self.expires - (self.expires - self.created) / 4 {
            return Err(Error::new(
                Code::InvalidInput,
                "the room expires too soon to be fair; use a new --room",
            ));
        }
        self.seat(seat).audited = passed_with;
        match (passed_with, self.seat(1 - seat).audited) {
            (Some(_), None) => {}
            (Some(own), Some(other)) if own == other => self.board.released = true,
            _ => self.board.failure = Some(Failure::Audit),
        }
        Ok(())
    }

    pub fn approve(&mut self, seat: u8) -> Result<()> {
        allow(self.guarantee == Guarantee::SizeHiding && seat == 1)?;
        self.board.released = true;
        Ok(())
    }

    pub fn leave(&mut self, seat: u8, cause: Option<&[u8]>) -> Result<()> {
        if let Some(cause) = cause {
            check_note(cause)?;
            self.board.failure.get_or_insert(Failure::Told(cause.into()));
        }
        self.seat(seat).left = true;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fair_room_where_one_has_revealed() -> Room {
        let charter = vec![0; Seal::NOTE_BYTES];
        let founding = Founding { guarantee: Guarantee::Fair, parties: 2, charter, token: String::new() };
        let mut room = Room::new(founding, &[0; 32], [1; 32], 0, 100).unwrap();
        assert_eq!([room.sit(&[2; 32]), room.sit(&[3; 32]), room.sit(&[2; 32])], [Ok(0), Ok(1), Ok(0)]);
        room.record_audit(0, Some([4; 32]), 0).unwrap();
        room
    }

    #[test]
    fn a_fair_result_needs_the_same_key_in_time_from_a_party_that_never_left() {
        let is_released = |leaves: bool, key: u8, now: u64| {
            let mut room = fair_room_where_one_has_revealed();
            if leaves {
                room.leave(1, None).unwrap();
            }
            room.record_audit(1, Some([key; 32]), now).is_ok() && room.secret(1).is_ok()
        };
        assert!(is_released(false, 4, 75));
        assert!(!is_released(true, 4, 0) && !is_released(false, 5, 0) && !is_released(false, 4, 76));
    }
}
