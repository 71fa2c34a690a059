//! What servers say over a link, apart from a lookup's own messages: following a log, and fetching a snapshot.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::noise::{PublicKey, SecretKey};
use kith_discovery::table::Id;
use kith_net::Dialer;
use kith_net::link::{self, Link};
use kith_store::{Database, Entry, Folder, io_error};
use kith_wire::{Channel, Code, Error, Message, Result};
use tokio::io::AsyncReadExt;

use crate::blocking;
use crate::directory::{Directory, POLL, Trouble};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A follower that hears nothing for this long takes the link for cut.
const SILENCE: Duration = Duration::from_secs(15);
const SNAPSHOT_PART: u8 = 69;
const PART_BYTES: usize = 2 << 20;

/// The first message on a link.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Purpose {
    Lookup,
    /// From the helper to a share holder.
    Pad,
    Follow {
        last: Option<(u64, Id)>,
    },
    Fetch {
        snapshot: Id,
    },
}

/// The next entries, or none as a heartbeat. With `reset` they replace the follower's log.
#[derive(BorshSerialize, BorshDeserialize)]
struct Entries {
    reset: bool,
    entries: Vec<Entry>,
}

/// A share holder's answer to [`Purpose::Lookup`]: the generations that it can scan.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Holdings(pub Vec<Id>);

impl Message for Purpose {
    const KIND: u8 = 66;
    const LIMIT: usize = 1024;
}

impl Message for Entries {
    const KIND: u8 = 67;
    const LIMIT: usize = 17 << 20;
}

impl Message for Holdings {
    const KIND: u8 = 68;
    const LIMIT: usize = 1024;
}

/// A server that this one calls.
#[derive(Clone)]
pub struct Peer {
    pub url: String,
    pub key: PublicKey,
    pub own: SecretKey,
    pub dialer: Dialer,
    pub timeout: Duration,
}

impl Peer {
    pub async fn call(&self, purpose: &Purpose) -> Result<Link> {
        let url = format!("{}/link", self.url.trim_end_matches('/'));
        let mut link = link::connect(&self.dialer, &url, &self.own, &self.key, CONNECT_TIMEOUT).await?;
        link.inner.set_timeout(Some(self.timeout));
        link.send(purpose).await?;
        Ok(link)
    }
}

/// Copies `source`'s log into the directory's own, for ever.
pub async fn follow(source: &Peer, directory: &Directory) {
    const TASK: &str = "cannot follow the directory's owner";
    let (mut trouble, mut trusts_own_log) = (Trouble::default(), true);
    loop {
        let stream = async {
            let log = &directory.store.log;
            let epoch = log.last_epoch().await?.unwrap_or(0);
            let last = log.id_at(epoch).await?.map(|id| (epoch, id)).filter(|_| trusts_own_log);
            let mut link = source.call(&Purpose::Follow { last }).await?;
            link.inner.set_timeout(Some(SILENCE));
            loop {
                let Entries { reset, entries } = tokio::select! {
                    entries = link.receive() => entries?,
                    () = directory.log_is_suspect.notified() => {
                        trusts_own_log = false;
                        return Ok(());
                    }
                };
                if !entries.is_empty() {
                    log.copy(&entries, reset).await?;
                    if reset {
                        trusts_own_log = true;
                        directory.drop_all_generations();
                    }
                    directory.notice_entries();
                }
                trouble.report(TASK, Ok(())).await;
            }
        };
        let result = stream.await;
        trouble.report(TASK, result).await;
    }
}

/// Streams `log` to a follower. One whose `last` entry is not in the log starts again from `restart_at`.
/// `directory` only says when it is worth looking for more.
pub async fn feed(
    link: &mut Link,
    log: &Database,
    last: Option<(u64, Id)>,
    restart_at: Option<u64>,
    directory: &Directory,
) -> Result<()> {
    let (mut epoch, mut reset) = match last {
        Some((epoch, id)) if log.id_at(epoch).await? == Some(id) => (epoch, false),
        _ => (restart_at.ok_or_else(|| Error::new(Code::Busy, "the directory is not loaded yet"))? - 1, true),
    };
    let (mut changes, mut last_sent) = (directory.subscribe(), None::<tokio::time::Instant>);
    loop {
        let entries = log.entries_after(epoch, 1 << 20).await?;
        if entries.first().is_some_and(|first| first.epoch != epoch + 1) {
            return Err(Error::new(Code::Busy, "the log was truncated past the follower"));
        }
        let count = entries.len() as u64;
        if count > 0 || last_sent.is_none_or(|sent| sent.elapsed() >= HEARTBEAT) {
            link.send(&Entries { reset, entries }).await?;
            (epoch, reset, last_sent) =
                (epoch + count, reset && count == 0, Some(tokio::time::Instant::now()));
        }
        if count == 0 {
            tokio::select! {
                error = link.inner.gone() => return Err(error),
                _ = tokio::time::timeout(POLL, changes.changed()) => {}
            }
        }
    }
}

/// Sends a file in parts, and then an empty part.
pub async fn send_snapshot(link: &mut Link, path: &Path) -> Result<()> {
    let missing = |_| Error::new(Code::Busy, "the server does not have that snapshot, or not yet");
    let mut file = tokio::fs::File::open(path).await.map_err(missing)?;
    let mut part = Vec::new();
    loop {
        part.clear();
        (&mut file).take(PART_BYTES as u64).read_to_end(&mut part).await.map_err(io_error("read", path))?;
        link.send_bytes(SNAPSHOT_PART, &part).await?;
        if part.is_empty() {
            return Ok(());
        }
    }
}

/// The snapshot's checksums are checked when it is loaded.
pub async fn fetch(source: &Peer, id: &Id, folder: &Folder) -> Result<()> {
    let mut link = source.call(&Purpose::Fetch { snapshot: *id }).await?;
    let mut draft = folder.draft()?;
    loop {
        let part = link.receive_bytes(SNAPSHOT_PART, PART_BYTES).await?;
        if part.is_empty() {
            let (folder, id) = (folder.clone(), *id);
            return blocking(move || folder.keep(draft, &id)).await;
        }
        draft =
            blocking(move || draft.write_all(&part).map_err(io_error("write", draft.path())).map(|()| draft))
                .await?;
    }
}
