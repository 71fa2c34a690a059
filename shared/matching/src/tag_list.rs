//! How every protocol here ends: the sender's tags, cut short, padded and sorted.

use std::collections::HashSet;

use kith_crypto::{Block, Prg};
use kith_psi::{STATISTICAL_BITS, ceil_log2};
use kith_wire::{Channel, Result};

use crate::{Run, kind};

pub(crate) struct TagList {
    count: usize,
    tag_bytes: usize,
}

impl TagList {
    /// Long enough when the receiver tries `tries` tags for each of its items.
    pub fn new(run: &Run, tries: usize) -> Self {
        let comparisons = run.comparisons() * tries as u128;
        Self {
            count: run.sender_items,
            tag_bytes: (STATISTICAL_BITS + ceil_log2(comparisons)).div_ceil(8) as usize,
        }
    }

    pub fn bytes(&self) -> usize {
        self.count * self.tag_bytes
    }

    pub async fn send(&self, channel: &mut impl Channel, mut tags: Vec<Block>, rng: &mut Prg) -> Result<()> {
        tags.resize_with(self.count, || rng.block());
        tags.sort_unstable();
        let mut list = Vec::with_capacity(self.bytes());
        tags.iter().for_each(|tag| list.extend_from_slice(&tag.to_be_bytes()[..self.tag_bytes]));
        channel.send_bytes(kind::TAGS, &list).await
    }

    pub async fn receive(&self, channel: &mut impl Channel) -> Result<TagSet> {
        let list = channel.receive_exact(kind::TAGS, self.bytes()).await?;
        let number = |tag: &[u8]| tag.iter().fold(0, |number, byte| number << 8 | Block::from(*byte));
        Ok(TagSet { tags: list.chunks(self.tag_bytes).map(number).collect(), tag_bytes: self.tag_bytes })
    }
}

pub(crate) struct TagSet {
    tags: HashSet<Block>,
    tag_bytes: usize,
}

impl TagSet {
    pub fn contains(&self, tag: Block) -> bool {
        self.tags.contains(&(tag >> (128 - 8 * self.tag_bytes)))
    }
}
