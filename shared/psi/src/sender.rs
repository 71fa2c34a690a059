//! The sender, in three steps, so that a server can work out its items while the transfers run.

use kith_crypto::block::xor_into;
use kith_crypto::ot::wide;
use kith_crypto::{Block, Prg};
use kith_wire::{Channel, Code, Error, Result};
use zeroize::Zeroizing;

use crate::parameters::Shape;
use crate::scheme::Scheme;
use crate::tags::{Tagged, Tagger};
use crate::{Parameters, kind};

/// Items whose rows are fetched together, so that the cache misses overlap.
const BATCH: usize = 512;

pub struct Sender {
    shape: Shape,
    opening: wide::Opening,
    rng: Prg,
}

impl Sender {
    /// Sends the first flight, and waits for nothing.
    pub async fn open(channel: &mut impl Channel, parameters: &Parameters, rng: &mut Prg) -> Result<Self> {
        Self::open_part(channel, parameters, 1, rng).await
    }

    /// As [`Self::open`], for one of `parts` runs that must stay within the failure bounds together.
    pub async fn open_part(
        channel: &mut impl Channel,
        parameters: &Parameters,
        parts: usize,
        rng: &mut Prg,
    ) -> Result<Self> {
        let shape = Shape::new(parameters, parts)?;
        let opening = wide::Opening::open(channel, &parameters.session, shape.row_words, rng).await?;
        Ok(Self { shape, opening, rng: rng.fork() })
    }

    /// Receives the second flight, sends the third and receives the fourth.
    pub async fn extend(self, channel: &mut impl Channel) -> Result<ReadySender> {
        let Self { shape, opening, mut rng } = self;
        let mut extension = opening.establish(channel).await?;
        let code_keys = rng.bytes(shape.code_key_bytes());
        channel.send_bytes(kind::CODE_KEYS, &code_keys).await?;

        let hash_seed = channel.receive_exact(kind::HASH_SEED, 16).await?;
        let scheme = shape.scheme(hash_seed.try_into().expect("the length was checked"), &code_keys);
        let mut regions = Vec::new();
        for _ in 0..shape.bins.functions {
            let mut rows = vec![0; shape.bins.per_function * shape.bin_words()];
            extension.extend(channel, &mut rows).await?;
            regions.push(rows);
        }
        let secret = Zeroizing::new(extension.secret().repeat(shape.rows_per_bin));
        Ok(ReadySender { shape, scheme, secret, regions, rng })
    }
}

pub struct ReadySender {
    shape: Shape,
    scheme: Box<dyn Scheme>,
    /// `s`, once for each row of a bin.
    secret: Zeroizing<Vec<u64>>,
    /// `q` for each function's bins.
    regions: Vec<Vec<u64>>,
    rng: Prg,
}

impl ReadySender {
    /// Sends the last flight. `payloads` holds `payload_bytes` for each item; of equal items the first counts.
    pub async fn finish(
        mut self,
        channel: &mut impl Channel,
        items: &[Block],
        payloads: &[u8],
    ) -> Result<()> {
        let Parameters { sender_items, payload_bytes, .. } = self.shape.parameters;
        let mut distinct = self.shape.sorted(items, sender_items)?;
        if payloads.len() != items.len() * payload_bytes {
            return Err(Error::new(Code::InvalidInput, "each item needs one payload of the agreed width"));
        }
        // Equal items would get equal tags, which the receiver could count.
        distinct.dedup_by_key(|(item, _)| *item);
        let mut values: Vec<Block> = distinct.iter().map(|(item, _)| *item).collect();
        let mut kept_payloads = Vec::with_capacity(values.len() * payload_bytes);
        for (_, index) in distinct {
            kept_payloads.extend_from_slice(&payloads[index as usize * payload_bytes..][..payload_bytes]);
        }
        self.scheme.prepare(&mut values);
        for function in 0..self.shape.bins.functions {
            let list = self.list(function, &values, &kept_payloads);
            channel.send_bytes(kind::TAGS, &list).await?;
        }
        Ok(())
    }

    /// Tags with their encrypted payloads, padded with random entries and sorted to hide bins and order.
    fn list(&mut self, function: usize, values: &[Block], payloads: &[u8]) -> Vec<u8> {
        let Parameters { sender_items, payload_bytes, .. } = self.shape.parameters;
        let (words, tag_bytes) = (self.shape.bin_words(), self.shape.tag_bytes);
        let region = std::mem::take(&mut self.regions[function]);
        let mut tagger = Tagger::new(&self.shape);
        let mut tags = Vec::with_capacity(sender_items);
        let mut sealed = payloads.to_vec();
        let mut rows = vec![0; BATCH * words];
        for batch in values.chunks(BATCH) {
            let bins = self.scheme.locate(function, batch);
            self.scheme.encode(function, batch, &mut rows);
            for (row, bin) in rows.chunks_exact_mut(words).zip(&bins) {
                let q = &region[*bin as usize * words..][..words];
                for ((word, q), s) in row.iter_mut().zip(q).zip(self.secret.iter()) {
                    *word = q ^ (*word & s);
                }
            }
            for (row, bin) in rows.chunks_exact(words).zip(bins) {
                let (tag, pad) = tagger.tag_and_pad(function, bin, row);
                xor_into(&mut sealed[tags.len() * payload_bytes..][..payload_bytes], pad);
                tags.push(Tagged::new(tag, tags.len()));
            }
        }
        for index in values.len()..sender_items {
            tags.push(Tagged::new(&self.rng.array::<16>()[..tag_bytes], index));
        }
        sealed.extend(self.rng.bytes((sender_items - values.len()) * payload_bytes));

        tags.sort_unstable();
        let mut list = Vec::with_capacity(sender_items * self.shape.entry_bytes());
        for tag in tags {
            list.extend_from_slice(&tag.bytes()[..tag_bytes]);
            list.extend_from_slice(&sealed[tag.index() * payload_bytes..][..payload_bytes]);
        }
        list
    }
}
