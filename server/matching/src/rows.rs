//! A two-party match that reveals rows, from start to end.

use std::collections::HashSet;

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_crypto::block::read_block;
use kith_crypto::hash::hash_to_block;
use kith_matching::{Plan, Protocol, Run, Sizes, choose};
use kith_net::random;
use kith_wire::{Channel, Code, Message};

use crate::{
    Counts, Endpoint, Error, Event, Key, List, Meeting, Output, Peer, Reporter, Result, RowSet, Spool, Work,
    kind,
};

pub(crate) const DEFAULT_BITS_PER_SECOND: u64 = 1_000_000_000;
pub(crate) const MAX_ROWS: u64 = 1 << 32;

pub struct RowsJob {
    pub list: List,
    /// `None` leaves the choice to the other party, or else to [`choose`].
    pub protocol: Option<Protocol>,
    /// Whether the listening side gets its rows too.
    pub reveal_to_both: bool,
    /// The size to show the other party in place of the number of rows.
    pub pad_to: Option<u64>,
    /// In bytes: half for the protocol, and the rest for keys and buffers.
    pub memory: u64,
    pub bits_per_second: Option<u64>,
    pub matched: Output,
    pub unmatched: Option<Output>,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Summary {
    pub counts: Counts,
    /// `None` for a party that gets no result.
    pub matched_rows: Option<u64>,
    /// The other party's rows, or the size to which it padded them.
    pub their_size: u64,
    pub plan: Plan,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

/// The connecting side plans, so that a release can plan better without changing any message.
#[derive(BorshSerialize, BorshDeserialize)]
struct Proposal {
    protocol: String,
    parts: u32,
    reason: String,
}

impl Message for Proposal {
    const KIND: u8 = kind::PLAN;
    const LIMIT: usize = 1024;
}

/// Gives the connecting side, or both, its own rows whose keys the other side has too.
/// If `interrupt` resolves first, the other party is told and nothing is written.
///
/// The protocol computes on the calling task, for up to a few seconds between two awaits.
pub async fn match_rows(
    meeting: Meeting,
    job: RowsJob,
    report: Reporter,
    interrupt: impl Future<Output = ()>,
) -> Result<Summary> {
    let RowsJob { mut list, pad_to, memory, .. } = job;
    let terms = (list.terms())
        .require("--reveal", "rows")
        .require("--reveal-to", if job.reveal_to_both { "both" } else { "connector" })
        .propose("--protocol", job.protocol)
        .at_most("--memory", Some(memory))
        .at_most("--bandwidth", job.bits_per_second);
    let item_bits = list.item_bits();
    let gets_rows = job.reveal_to_both || matches!(meeting.endpoint, Endpoint::Connect { .. });
    let outputs: Vec<Output> = [job.matched].into_iter().chain(job.unmatched).filter(|_| gets_rows).collect();

    let checked = outputs.clone();
    let reading = Work::spawn(&report, move |work| {
        checked.iter().try_for_each(|output| output.stage().map(drop))?;
        let mut keys = Spool::new(1, memory / 8);
        let counts = list.read_keys(work, |key, _| keys.push(0, key))?;
        let size = shown_size(counts, pad_to)?;
        Ok(((list, keys, counts, size), size))
    });
    let mut interrupt = std::pin::pin!(interrupt);
    let (mut peer, (mut list, keys, counts, size), their_size) = tokio::select! {
        met = Peer::meet(meeting, &terms, &report, reading) => met?,
        () = &mut interrupt => return Err(Error::interrupted()),
    };

    let matching = async {
        let (receiver_items, sender_items) =
            if peer.connected() { (size, their_size) } else { (their_size, size) };
        let plan =
            agree_on_plan(&mut peer, Sizes { receiver_items, sender_items, item_bits }, &report).await?;
        let rows = intersect(&mut peer, plan, keys, job.reveal_to_both, &report).await?;
        let matched_rows = gets_rows.then(|| rows.count());
        let writing = Work::spawn(&report, move |work| {
            let mut staged = outputs.iter().map(Output::stage).collect::<Result<Vec<_>>>()?;
            if let [matched, unmatched @ ..] = &mut staged[..] {
                list.write_rows(work, &rows, matched, unmatched.first_mut())?;
            }
            Ok(staged)
        });
        let staged = peer.together(writing).await?;
        let (sent_bytes, received_bytes) = (peer.sent_bytes(), peer.received_bytes());
        Ok((staged, Summary { counts, matched_rows, their_size, plan, sent_bytes, received_bytes }))
    };
    let outcome = tokio::select! {
        outcome = matching => outcome,
        () = &mut interrupt => Err(Error::interrupted()),
    };
    peer.close(outcome.as_ref().err()).await;
    let (staged, summary) = outcome?;
    report(Event::Finished);
    let publishing =
        Work::spawn(&report, |_| staged.into_iter().rev().try_for_each(|output| output.publish()));
    tokio::select! {
        published = publishing => published.map(|()| summary),
        () = interrupt => Err(Error::interrupted()),
    }
}

/// Rows, not distinct keys, so that the size shows nothing of repeated, empty or unreadable keys.
pub(crate) fn shown_size(counts: Counts, pad_to: Option<u64>) -> Result<u64> {
    match pad_to.unwrap_or(counts.rows) {
        size if size < counts.rows => {
            let message = format!("the file has {} rows, more than --pad-to {size}", counts.rows);
            Err(Error::own("its --pad-to does not fit its file", message))
        }
        size if size > MAX_ROWS => {
            Err(Error::own("its list is too long", format!("the limit is {MAX_ROWS} rows")))
        }
        size => Ok(size),
    }
}

async fn agree_on_plan(peer: &mut Peer, sizes: Sizes, report: &Reporter) -> Result<Plan> {
    let misbehaved = |text: &str| Error::from(kith_wire::Error::new(Code::Misbehaved, text));
    let known = |name| {
        Protocol::from_name(name).ok_or_else(|| misbehaved("one side does not know the other's protocol"))
    };
    if sizes.receiver_items.max(sizes.sender_items) > MAX_ROWS {
        return Err(misbehaved("a list's size is past the limit"));
    }
    let terms = peer.terms().clone();
    let asked = terms.setting("--protocol").map(known).transpose()?;
    let memory = terms.limit("--memory").unwrap_or(0) / 2;
    let (plan, reason) = if peer.connected() {
        let (plan, reason) = match asked {
            Some(protocol) => (Plan::fitting(protocol, sizes, memory)?, String::new()),
            None => {
                let choice =
                    choose(sizes, memory, terms.limit("--bandwidth").unwrap_or(DEFAULT_BITS_PER_SECOND))?;
                (choice.plan, choice.reason)
            }
        };
        let proposal = Proposal { protocol: plan.protocol().to_string(), parts: plan.parts() as u32, reason };
        peer.send(&proposal).await?;
        (plan, proposal.reason)
    } else {
        let proposal: Proposal = peer.receive().await?;
        let plan = Plan::new(known(&proposal.protocol)?, sizes, proposal.parts as usize)?;
        if plan.memory() > memory || asked.is_some_and(|asked| asked != plan.protocol()) {
            return Err(misbehaved("the plan breaks the agreed terms"));
        }
        (plan, proposal.reason.replace(char::is_control, ""))
    };
    if asked.is_none() {
        report(Event::Note(&format!("using {}, because {reason}", plan.protocol())));
    }
    Ok(plan)
}

/// Runs `plan` on a one-bucket spool. Gives the rows whose keys are common, as far as this party may know them.
pub async fn intersect(
    peer: &mut Peer,
    plan: Plan,
    keys: Spool,
    to_both: bool,
    report: &Reporter,
) -> Result<RowSet> {
    let session = peer.session();
    let seed = hash_to_block("kith match partition", &[&session]);
    let mut keys =
        peer.together(Work::spawn(report, move |work| keys.partition(plan.parts(), seed, work))).await?;
    peer.begin_stage("matching", plan.traffic());
    let mut common = keys.empty_twin();
    for part in 0..plan.parts() {
        let items = common_items(peer, &plan.run(&session, part), &keys.distinct(part)?, to_both).await?;
        items.into_iter().try_for_each(|item| common.push(part, Key { item, row: 0 }))?;
    }
    // Only now: the other side knows which part each of its keys is in, and could time the parts that match.
    let parts = if to_both || peer.connected() { plan.parts() } else { 0 };
    peer.together(Work::spawn(report, move |work| find_rows(keys, common, parts, work))).await
}

fn find_rows(mut keys: Spool, mut common: Spool, parts: usize, work: &Work) -> Result<RowSet> {
    let mut rows = RowSet::default();
    for part in 0..parts {
        work.check()?;
        // An empty set would answer without hashing, and so faster. No short item is this, and a hashed one hardly.
        let mut items = HashSet::from([Block::MAX]);
        common.read(part, |found| {
            items.extend(found.iter().map(|key| key.item));
            Ok(())
        })?;
        keys.read(part, |keys| {
            keys.iter().filter(|key| items.contains(&{ key.item })).for_each(|key| rows.insert(key.row));
            Ok(())
        })?;
    }
    Ok(rows)
}

async fn common_items(peer: &mut Peer, run: &Run, items: &[Block], to_both: bool) -> Result<Vec<Block>> {
    let mut rng = random::prg();
    // A count, then the items, padded so that an onlooker cannot tell the count from the length.
    let shared_items = 1 + run.receiver_items.min(run.sender_items);
    if peer.connected() {
        let common = run.receive(peer, items, &mut rng).await?;
        if to_both {
            let mut message = [&[common.len() as Block], &common[..]].concat();
            message.resize(shared_items, 0);
            peer.send_bytes(kind::COMMON_KEYS, bytemuck::cast_slice(&message)).await?;
        }
        return Ok(common);
    }
    run.send(peer, items, &mut rng).await?;
    if !to_both {
        return Ok(Vec::new());
    }
    let message = peer.receive_exact(kind::COMMON_KEYS, size_of::<Block>() * shared_items).await?;
    Ok(message
        .chunks(size_of::<Block>())
        .skip(1)
        .take(read_block(&message) as usize)
        .map(read_block)
        .collect())
}
