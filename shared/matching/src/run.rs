//! One interface to the five two-party protocols.

use std::fmt;

use kith_crypto::{Block, Prg};
use kith_psi::bins::MAX_TABLES;
use kith_psi::{MAX_ITEMS, Parameters, Sender, receive_part};
use kith_wire::{Channel, Code, Error, Result};

use crate::{bloom, ecdh, ot_hashing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    Kkrt,
    OtPhasing,
    OtHashing,
    Bloom,
    Ecdh,
}

impl Protocol {
    pub const ALL: [Self; 5] = [Self::Kkrt, Self::OtPhasing, Self::OtHashing, Self::Bloom, Self::Ecdh];

    /// On the command line and on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kkrt => "kkrt",
            Self::OtPhasing => "ot-phasing",
            Self::OtHashing => "ot-hashing",
            Self::Bloom => "bloom",
            Self::Ecdh => "ecdh",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name() == name)
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// One intersection. Its messages' sizes depend on these fields alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub protocol: Protocol,
    /// The same at both ends, and never used for another run.
    pub session: [u8; 32],
    /// The most distinct items that the receiver may bring.
    pub receiver_items: usize,
    pub sender_items: usize,
    /// Every item is below 2 to this power.
    pub item_bits: u32,
    /// How many runs like this one must stay within the failure bounds together.
    pub parts: usize,
}

impl Run {
    /// The sender learns nothing.
    pub async fn send(&self, channel: &mut impl Channel, items: &[Block], rng: &mut Prg) -> Result<()> {
        let items = self.distinct(items, self.sender_items)?;
        match self.protocol {
            Protocol::Kkrt | Protocol::OtPhasing => {
                let sender = Sender::open_part(channel, &self.parameters(), self.parts, rng).await?;
                sender.extend(channel).await?.finish(channel, &items, &[]).await
            }
            Protocol::OtHashing => ot_hashing::send(channel, self, &items, rng).await,
            Protocol::Bloom => bloom::send(channel, self, &items, rng).await,
            Protocol::Ecdh => ecdh::send(channel, self, &items, rng).await,
        }
    }

    /// The common items, each once, in ascending order.
    pub async fn receive(
        &self,
        channel: &mut impl Channel,
        items: &[Block],
        rng: &mut Prg,
    ) -> Result<Vec<Block>> {
        let items = self.distinct(items, self.receiver_items)?;
        let found = match self.protocol {
            Protocol::Kkrt | Protocol::OtPhasing => {
                let matches = receive_part(channel, &self.parameters(), self.parts, &items, rng).await?;
                return Ok(matches.iter().map(|found| items[found.index]).collect());
            }
            Protocol::OtHashing => ot_hashing::receive(channel, self, &items, rng).await?,
            Protocol::Bloom => bloom::receive(channel, self, &items, rng).await?,
            Protocol::Ecdh => ecdh::receive(channel, self, &items, rng).await?,
        };
        Ok(items.into_iter().zip(found).filter_map(|(item, found)| found.then_some(item)).collect())
    }

    /// The bytes in both directions, without framing and at most 13 KB of set-up.
    pub fn traffic(&self) -> Result<u64> {
        self.check_limits()?;
        match self.protocol {
            Protocol::Kkrt | Protocol::OtPhasing => self.parameters().traffic(self.parts),
            Protocol::OtHashing => Ok(ot_hashing::traffic(self)),
            Protocol::Bloom => Ok(bloom::traffic(self)),
            Protocol::Ecdh => Ok(ecdh::traffic(self)),
        }
    }

    /// An upper estimate of the bytes that either party holds at once.
    pub fn memory(&self) -> Result<u64> {
        let traffic = self.traffic()?;
        // The Bloom filter is streamed. The others keep about what they exchange.
        let kept = if self.protocol == Protocol::Bloom { 0 } else { traffic };
        Ok(kept + 200 * self.receiver_items.max(self.sender_items) as u64)
    }

    pub(crate) fn comparisons(&self) -> u128 {
        self.receiver_items as u128 * self.sender_items as u128 * self.parts as u128
    }

    fn parameters(&self) -> Parameters {
        let &Self { session, receiver_items, sender_items, item_bits, .. } = self;
        let kkrt = self.protocol == Protocol::Kkrt;
        let protocol = if kkrt { kith_psi::Protocol::Kkrt } else { kith_psi::Protocol::OtPhasing };
        Parameters { protocol, session, receiver_items, sender_items, payload_bytes: 0, item_bits }
    }

    fn check_limits(&self) -> Result<()> {
        let within = self.receiver_items.max(self.sender_items) <= MAX_ITEMS
            && (1..=Block::BITS).contains(&self.item_bits)
            && (1..=MAX_TABLES).contains(&self.parts);
        within
            .then_some(())
            .ok_or_else(|| Error::new(Code::InvalidInput, "the sets are too large for one run"))
    }

    fn distinct(&self, items: &[Block], most: usize) -> Result<Vec<Block>> {
        self.check_limits()?;
        let mut items = items.to_vec();
        items.sort_unstable();
        items.dedup();
        if items.len() > most || items.last().is_some_and(|item| 128 - item.leading_zeros() > self.item_bits)
        {
            return Err(Error::new(Code::InvalidInput, "there are more items, or longer ones, than agreed"));
        }
        Ok(items)
    }
}
