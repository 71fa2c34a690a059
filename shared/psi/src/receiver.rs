//! The receiver, which learns which of its items the sender holds, and their payloads.

use kith_crypto::block::xor_into;
use kith_crypto::ot::wide;
use kith_crypto::{Block, Prg};
use kith_wire::{Channel, Code, Error, Result};

use crate::cuckoo::{self, EMPTY};
use crate::parameters::Shape;
use crate::tags::{Tagged, Tagger};
use crate::{Parameters, kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// Into the receiver's items.
    pub index: usize,
    pub payload: Vec<u8>,
}

/// The matches in the order of `items`, which may repeat.
pub async fn receive(
    channel: &mut impl Channel,
    parameters: &Parameters,
    items: &[Block],
    rng: &mut Prg,
) -> Result<Vec<Match>> {
    receive_part(channel, parameters, 1, items, rng).await
}

/// As [`receive`], for one of `parts` runs that must stay within the failure bounds together.
pub async fn receive_part(
    channel: &mut impl Channel,
    parameters: &Parameters,
    parts: usize,
    items: &[Block],
    rng: &mut Prg,
) -> Result<Vec<Match>> {
    let shape = Shape::new(parameters, parts)?;
    let (words, payload_bytes) = (shape.bin_words(), parameters.payload_bytes);
    let mut values = Vec::with_capacity(items.len());
    let mut value_of_item = vec![0; items.len()];
    for (item, index) in shape.sorted(items, parameters.receiver_items)? {
        if values.last() != Some(&item) {
            values.push(item);
        }
        value_of_item[index as usize] = values.len() as u32 - 1;
    }

    let mut extension = wide::Receiver::establish(channel, &parameters.session, shape.row_words, rng).await?;
    let code_keys = channel.receive_exact(kind::CODE_KEYS, shape.code_key_bytes()).await?;

    let hash_seed = rng.array();
    let scheme = shape.scheme(hash_seed, &code_keys);
    scheme.prepare(&mut values);
    let choices = (0..shape.bins.functions).map(|function| scheme.locate(function, &values));
    let table = cuckoo::place(shape.bins, &choices.collect::<Vec<_>>())?;
    channel.send_bytes(kind::HASH_SEED, &hash_seed).await?;

    let mut tagger = Tagger::new(&shape);
    let mut own_tags = vec![Vec::new(); shape.bins.functions];
    let mut payloads = vec![0; values.len() * payload_bytes];
    let payload_of = |value: usize| value * payload_bytes..(value + 1) * payload_bytes;
    for (function, region) in table.chunks(shape.bins.per_function).enumerate() {
        for (batch, first_bin) in region.chunks(wide::BATCH).zip((0..).step_by(wide::BATCH)) {
            let held =
                |value: &u32| if *value == EMPTY { scheme.filler(rng) } else { values[*value as usize] };
            let mut rows = vec![0; batch.len() * words];
            scheme.encode(function, &batch.iter().map(held).collect::<Vec<_>>(), &mut rows);
            extension.extend(channel, &mut rows).await?;
            for ((value, row), bin) in batch.iter().zip(rows.chunks_exact(words)).zip(first_bin..) {
                if *value != EMPTY {
                    let (tag, pad) = tagger.tag_and_pad(function, bin, row);
                    own_tags[function].push(Tagged::new(tag, *value as usize));
                    payloads[payload_of(*value as usize)].copy_from_slice(pad);
                }
            }
        }
    }

    let mut found = vec![false; values.len()];
    for mut tags in own_tags {
        tags.sort_unstable();
        let list = channel.receive_exact(kind::TAGS, parameters.sender_items * shape.entry_bytes()).await?;
        merge(&shape, &tags, &list, |value, sealed| {
            found[value] = true;
            xor_into(&mut payloads[payload_of(value)], sealed);
        })?;
    }
    let matched = value_of_item.iter().enumerate().filter(|(_, value)| found[**value as usize]);
    let with_payload = |(index, value): (usize, &u32)| Match {
        index,
        payload: payloads[payload_of(*value as usize)].to_vec(),
    };
    Ok(matched.map(with_payload).collect())
}

/// Calls `on_match` once for each own tag that the list holds, with the entry's encrypted payload.
fn merge(shape: &Shape, own: &[Tagged], list: &[u8], mut on_match: impl FnMut(usize, &[u8])) -> Result<()> {
    let mut own = own.iter().peekable();
    let mut previous = 0;
    for entry in list.chunks_exact(shape.entry_bytes()) {
        let (tag, sealed) = entry.split_at(shape.tag_bytes);
        let tag = Tagged::new(tag, 0).tag();
        if tag < previous {
            return Err(Error::new(Code::Misbehaved, "the sender's list is not sorted"));
        }
        previous = tag;
        while let Some(candidate) = own.next_if(|candidate| candidate.tag() <= tag) {
            if candidate.tag() == tag {
                on_match(candidate.index(), sealed);
            }
        }
    }
    Ok(())
}
