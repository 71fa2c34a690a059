//! A party's side of the paper's four protocols. Step numbers are the figures'.

use kith_crypto::block::read_block;
use kith_crypto::hash::{Hash, hash};
use kith_crypto::{Block, Cipher};
use kith_matching::aided::messages::{Reply, Request};
use kith_matching::aided::{
    CHUNK, COMMON_DUMMY, Copier, Digester, PADDING, Seal, Stream, Strength, chunk_length, commitment, marks,
    misbehaved,
};
use kith_net::random;

use super::labels::{LabelFile, Labelling, Labels};
use super::link::unexpected;
use super::{Keys, Party};
use crate::rows::MAX_ROWS;
use crate::{Error, Result, RowSet};

const HELLO: u8 = 0;
const COMMITMENT: u8 = 1;

fn cheated(what: &str) -> Error {
    misbehaved(format!("{what}: the matchmaker or the other side cheated")).into()
}

/// Gathers a stream of labels, which must ascend.
struct Gathered(LabelFile, Option<Block>);

impl Gathered {
    fn new() -> Result<Self> {
        Ok(Self(LabelFile::new()?, None))
    }

    fn add(&mut self, labels: &[Block]) -> Result<()> {
        marks::check_ascending(&mut self.1, labels)?;
        self.0.append(labels)
    }
}

impl Party<'_> {
    /// Fig. 1.
    pub(super) fn basic(&mut self, keys: Keys) -> Result<RowSet> {
        self.intersect_labelled(keys, &self.labelling(self.copier()))
    }

    /// Fig. 1 with the caller's labels in place of the room's, which are the only private ones.
    /// It is there to measure what privacy costs.
    #[doc(hidden)]
    pub fn intersect_labelled(&mut self, mut keys: Keys, label: Labelling) -> Result<RowSet> {
        let labels = self.labels(&mut keys, Strength::NONE, label)?;
        drop(keys);
        self.send_labels(Stream::Labels, &labels)?;
        let parties = usize::from(self.venue.parties);
        self.wait_for(|board| {
            (board.seats.iter().filter_map(|seat| seat.finished(Stream::Labels)).count() == parties)
                .then_some(())
        })?;
        self.fetch_rows(labels)
    }

    /// Fig. 2.
    pub(super) fn verified(&mut self, mut keys: Keys) -> Result<RowSet> {
        let (strength, their_length) = self.toss_coins(keys.size())?;
        // Step 4.
        let labels = self.labels(&mut keys, strength, &self.labelling(self.copier()))?;
        drop(keys);
        self.send_labels(Stream::Labels, &labels)?;
        self.wait_for_stream(Stream::Labels, their_length, strength)?;
        // Steps 5 to 7.
        self.fetch_rows(labels)
    }

    /// Fig. 3.
    pub(super) fn fair(&mut self, mut keys: Keys) -> Result<RowSet> {
        let (strength, their_length) = self.toss_coins(keys.size())?;
        // Step 4.
        let labels = self.labels(&mut keys, strength, &self.labelling(self.copier()))?;
        let digester = Digester::new(self.shared_key("digests"));
        let digests = self.labels(&mut keys, Strength::NONE, &|items, _| digester.digest(items))?;
        drop(keys);
        self.send_labels(Stream::Labels, &labels)?;
        self.wait_for_stream(Stream::Labels, their_length, strength)?;

        // Steps 5 and 6. With K2 the matchmaker can tell copies from dummies, so it must be bound for both first.
        let promised = self.ask_hash(&Request::Commit)?;
        if self.exchange(COMMITMENT, &promised)? != promised {
            return Err(cheated("the two sides hold different commitments"));
        }
        // Steps 7 and 8.
        self.send_labels(Stream::Digests, &digests)?;
        drop(digests);
        self.link.ask(&Request::Reveal { key: self.shared_key("copies") })?;
        self.wait_for(|board| board.released.then_some(()))?;

        // Step 9.
        let (mut opened, mut common) = (commitment(&self.ask_hash(&Request::Secret)?), Gathered::new()?);
        let padded_length = labels.sorted.length.min(their_length) - strength.dummies;
        self.link.fetch(Stream::Common, padded_length, |_, bytes| {
            opened.update(&bytes);
            let mut labels: Vec<Block> = bytemuck::pod_collect_to_vec(&bytes);
            labels.retain(|label| *label != PADDING);
            common.add(&labels)
        })?;
        if opened.finalize() != promised {
            return Err(
                misbehaved("the result is not the one that the matchmaker committed to: it cheated").into()
            );
        }
        // Steps 10 and 11.
        let found = labels.sorted.marks_in(&common.0, self.work)?;
        if marks::count(&found) != common.0.length {
            return Err(cheated("the result holds labels that this side never sent"));
        }
        labels.rows(&found, self.work)
    }

    /// Fig. 4.
    pub(super) fn size_hiding(&mut self, keys: Keys) -> Result<RowSet> {
        let (strength, their_length) = self.toss_coins(keys.size())?;
        let seal = Seal::new(&self.derive("streams"));
        if self.seat == 0 {
            self.intersect_shuffled(keys, strength, their_length, &seal)
        } else {
            self.check_and_approve(keys, strength, their_length, &seal)
        }
    }

    /// P1.
    fn intersect_shuffled(
        &mut self,
        mut keys: Keys,
        strength: Strength,
        their_length: u64,
        seal: &Seal,
    ) -> Result<RowSet> {
        // Steps 5 and 6.
        let labels = self.labels(&mut keys, strength, &self.labelling(self.copier()))?;
        drop(keys);
        self.send_labels(Stream::Labels, &labels)?;
        let (length, mut own, mut theirs) = (labels.sorted.length, Gathered::new()?, Gathered::new()?);
        self.link
            .fetch(Stream::Shuffled, length, |_, bytes| own.add(&bytemuck::pod_collect_to_vec(&bytes)))?;
        // Step 7.
        self.wait_for_stream(Stream::SealedLabels, their_length, strength)?;
        self.link.fetch(Stream::SealedLabels, their_length, |number, sealed| {
            theirs.add(&bytemuck::pod_collect_to_vec(&seal.open(&format!("labels {number}"), &sealed)?))
        })?;
        // Step 8. A bit for each label is as long for any result.
        let for_them = theirs.0.marks_in(&own.0, self.work)?;
        self.link.upload((Stream::SealedMarks, their_length, strength), |number| {
            let marks =
                &for_them[number as usize * CHUNK / 8..][..chunk_length(their_length, number).div_ceil(8)];
            Ok(seal.close(&format!("marks {number}"), marks, &mut random::prg()))
        })?;
        let shuffled_marks = own.0.marks_in(&theirs.0, self.work)?;

        // Step 11: π3 leads to places in T1, and `labels` undoes π1.
        self.wait_for(|board| board.released.then_some(()))?;
        let [mut seen, mut found] = [(); 2].map(|()| vec![0; shuffled_marks.len()]);
        self.link.fetch(Stream::Order, length, |number, bytes| {
            for (shuffled, place) in
                (number * CHUNK as u64..).zip(bytemuck::pod_collect_to_vec::<u8, u64>(&bytes))
            {
                if place >= length || marks::is_set(&seen, place) {
                    return Err(misbehaved("the matchmaker's order is no permutation: it cheated").into());
                }
                marks::set(&mut seen, place);
                if marks::is_set(&shuffled_marks, shuffled) {
                    marks::set(&mut found, place);
                }
            }
            Ok(())
        })?;
        // Steps 12 and 13.
        labels.rows_in_even_time(&found, self.work)
    }

    /// P2.
    fn check_and_approve(
        &mut self,
        mut keys: Keys,
        strength: Strength,
        their_length: u64,
        seal: &Seal,
    ) -> Result<RowSet> {
        // Step 4.
        self.wait_for_stream(Stream::Labels, their_length, strength)?;
        let outer = self.ask_hash(&Request::Secret)?;
        self.ticket.pin("outer key", &outer)?;
        let outer = Cipher::new(read_block(&outer));
        // Step 7. If P1 could name D2, it could find D2 in T2′ and call all the rest common.
        let inner =
            self.labelling(self.copier().with_secret_dummies(read_block(&self.ticket.derive("dummies"))));
        let both = |values: &mut [Block], kind| {
            inner(values, kind);
            outer.encrypt(values);
        };
        let labels = self.labels(&mut keys, strength, &both)?;
        drop(keys);
        let length = labels.sorted.length;
        self.link.upload((Stream::SealedLabels, length, strength), |number| {
            let chunk = labels.sorted.chunk(number, CHUNK)?;
            Ok(seal.close(&format!("labels {number}"), bytemuck::cast_slice(&chunk), &mut random::prg()))
        })?;
        // Steps 8 to 11.
        self.wait_for_stream(Stream::SealedMarks, length, strength)?;
        let mut found = Vec::new();
        self.link.fetch(Stream::SealedMarks, length, |number, sealed| {
            found.extend(seal.open(&format!("marks {number}"), &sealed)?);
            Ok(())
        })?;
        let rows = labels.rows_in_even_time(&found, self.work)?;
        self.link.ask(&Request::Approve)?;
        Ok(rows)
    }

    /// Steps 1 to 3: a share from each party makes the keys fresh even if the matchmaker replays a charter.
    /// Gives λ and t, and the number of the other party's labels.
    fn toss_coins(&mut self, size: u64) -> Result<(Strength, u64)> {
        let share = self.ticket.derive("share");
        let (their_share, their_size) = self.exchange(HELLO, &(share, size))?;
        if their_size > MAX_ROWS {
            return Err(misbehaved("a list's size is past the limit").into());
        }
        let [first, second] = if self.seat == 0 { [share, their_share] } else { [their_share, share] };
        self.key = hash("kith coin toss", &[&self.key, &first, &second]);
        self.their_size = Some(their_size);
        let bits = if self.venue.covert { Strength::COVERT_BITS } else { Strength::MALICIOUS_BITS };
        let strength = Strength::choose([size, their_size], bits);
        Ok((strength, strength.labels(their_size)))
    }

    fn copier(&self) -> Copier {
        Copier::new(self.shared_key("copies"), self.seat)
    }

    fn labelling(&self, copier: Copier) -> impl Fn(&mut [Block], u8) + use<> {
        let digester = Digester::new(self.shared_key("digests"));
        move |values, kind| {
            if kind < COMMON_DUMMY {
                digester.digest(values);
            }
            copier.label(values, kind);
        }
    }

    fn labels(&self, keys: &mut Keys, strength: Strength, label: Labelling) -> Result<Labels> {
        Labels::new(keys, strength, label, read_block(&self.ticket.derive("fillers")), self.work)
    }

    fn send_labels(&mut self, stream: Stream, labels: &Labels) -> Result<()> {
        let chunk = |number| Ok(bytemuck::cast_slice(&labels.sorted.chunk(number, CHUNK)?).to_vec());
        self.link.upload((stream, labels.sorted.length, labels.strength), chunk)
    }

    fn wait_for_stream(&mut self, stream: Stream, length: u64, strength: Strength) -> Result<()> {
        let upload = self.wait_for_other(|seat| seat.finished(stream).cloned())?;
        if (upload.length, upload.strength) != (length, strength) {
            return Err(cheated("the other side's labels do not fit the size that it showed"));
        }
        Ok(())
    }

    /// A bit for each of this party's own labels cannot name a label that it never sent.
    fn fetch_rows(&mut self, labels: Labels) -> Result<RowSet> {
        let mut found = Vec::new();
        self.link.fetch(Stream::Marks, labels.sorted.length, |_, marks| {
            found.extend(marks);
            Ok(())
        })?;
        labels.rows(&found, self.work)
    }

    fn ask_hash(&mut self, request: &Request) -> Result<Hash> {
        if let Reply::Hash(value) = self.link.ask(request)? { Ok(value) } else { Err(unexpected()) }
    }
}
