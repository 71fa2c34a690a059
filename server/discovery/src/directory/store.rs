//! The directory on disk, and changes to it. This needs no running server: every server reads the log.

use std::collections::BTreeMap;
use std::sync::Arc;

use borsh::BorshSerialize;
use kith_contacts::{Identifier, Region, parse_any};
use kith_crypto::oprf;
use kith_discovery::payload::{self, MAX_PAYLOAD_BYTES};
use kith_discovery::record::{self, Locator};
use kith_net::random;
use kith_store::changes::{Base, Change, body};
use kith_store::{Database, Entry, EntryKind, Folder, Guard};
use kith_wire::Result;
use rayon::prelude::*;

use crate::config::Config;
use crate::secrets::Keyring;
use crate::{blocking, invalid, unix_time};

/// The most identifiers in one change to the directory.
pub const MAX_EDITS: usize = 100_000;

pub struct Edit {
    pub identifier: Identifier,
    /// `None` removes the user, and an empty payload is an absent one.
    pub payload: Option<Vec<u8>>,
    /// Names the edit in an error, without the identifier.
    pub place: String,
}

/// One identifier, by the rules of a plain list.
pub fn parse_identifier(text: &str, region: Option<Region>) -> Result<Identifier, String> {
    let mut parsed = parse_any(text, region);
    match (parsed.skipped, parsed.identifiers.pop()) {
        (Some(reason), _) => Err(reason.to_string()),
        (None, Some(identifier)) if parsed.identifiers.is_empty() => Ok(identifier),
        (None, Some(_)) => Err("it holds more than one identifier".into()),
        (None, None) => Err("it is empty".into()),
    }
}

pub fn parse_payload(text: &str) -> Result<Vec<u8>, String> {
    let digits = text.trim().trim_start_matches('\'');
    let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
    match hex::decode(digits) {
        Ok(payload) if payload.len() <= MAX_PAYLOAD_BYTES.into() => Ok(payload),
        Ok(payload) => Err(format!(
            "the payload is too long: {} bytes, and the limit is {MAX_PAYLOAD_BYTES}",
            payload.len()
        )),
        Err(_) => {
            Err("the payload is not hex with two digits a byte (a spreadsheet may have read it as a number)"
                .into())
        }
    }
}

/// Spreads over the threads of the current rayon pool.
pub(super) fn locate(inputs: &[Vec<u8>], key: Option<&oprf::Key>) -> Vec<Locator> {
    inputs.par_chunks(256).flat_map_iter(|inputs| Locator::of_users(inputs, key)).collect()
}

#[derive(Clone)]
pub struct Store {
    pub folder: Folder,
    pub log: Database,
    pub keyring: Arc<Keyring>,
}

impl Store {
    /// For the operator's commands, which work on the original only.
    pub async fn open_original(config: &Config) -> Result<Self> {
        if !config.owns_directory() {
            let (role, owner) = (config.role, config.directory_owner());
            return Err(invalid(format!("the {role} only copies the directory: use the {owner}'s settings")));
        }
        Self::open(config).await
    }

    pub(crate) async fn open(config: &Config) -> Result<Self> {
        let folder = Folder::open(&config.data)?;
        let log = match &config.database {
            Some(url) if config.owns_directory() => Database::open_postgres(url).await?,
            _ => Database::open_sqlite(folder.log()).await?,
        };
        Ok(Self { folder, log, keyring: Arc::new(Keyring::new(&config.oprf_key_file)) })
    }

    pub(crate) async fn append(
        &self,
        kind: EntryKind,
        value: &impl BorshSerialize,
        guard: Guard,
    ) -> Result<Option<Entry>> {
        self.log.append(random::bytes(), unix_time(), kind, body(value), guard).await
    }

    /// The last import or checkpoint, and its epoch.
    pub async fn base(&self) -> Result<Option<(Base, u64)>> {
        self.log.bases().await?.last().map(|entry| Ok((entry.base()?, entry.epoch))).transpose()
    }

    async fn existing_base(&self) -> Result<(Base, u64)> {
        self.base()
            .await?
            .ok_or_else(|| invalid("there is no directory yet: run `kith import`, or start the server once"))
    }

    /// Logs all of `edits` or none, durably, and gives their epoch.
    pub async fn edit(&self, edits: Vec<Edit>) -> Result<u64> {
        let edits = Arc::new(distinct(edits)?);
        loop {
            let (Base { format, .. }, base_epoch) = self.existing_base().await?;
            let (key, edits) = (self.keyring.key_for(format.mode)?, edits.clone());
            let changes = blocking(move || to_changes(&edits, format.payload_bytes, key.as_ref())).await?;
            // An import in between may have changed the key or the width, and then the edits are encoded again.
            if let Some(entry) =
                self.append(EntryKind::Changes, &changes, Guard::NoImportAfter(base_epoch)).await?
            {
                return Ok(entry.epoch);
            }
        }
    }

    /// Has every server fold the log into a new snapshot. With `new_history`, clients' saved results lapse.
    pub async fn checkpoint(&self, new_history: bool) -> Result<u64> {
        loop {
            let (mut base, epoch) = self.existing_base().await?;
            if new_history {
                base.history = random::bytes();
            }
            if let Some(entry) = self.append(EntryKind::Checkpoint, &base, Guard::NoBaseAfter(epoch)).await? {
                return Ok(entry.epoch);
            }
        }
    }
}

fn distinct(edits: Vec<Edit>) -> Result<Vec<Edit>> {
    if edits.len() > MAX_EDITS {
        return Err(invalid(format!(
            "one change takes at most {MAX_EDITS} identifiers: split it, or use `kith import`"
        )));
    }
    let mut kept: BTreeMap<Identifier, Edit> = BTreeMap::new();
    for edit in edits {
        match kept.get(&edit.identifier) {
            None => drop(kept.insert(edit.identifier.clone(), edit)),
            Some(first) if first.payload == edit.payload => {}
            Some(first) => {
                let both_add = first.payload.is_some() && edit.payload.is_some();
                let clash = if both_add { "with two different payloads" } else { "both added and removed" };
                return Err(invalid(format!(
                    "{} and {} are the same identifier, {clash}",
                    first.place, edit.place
                )));
            }
        }
    }
    Ok(kept.into_values().collect())
}

fn to_changes(edits: &[Edit], payload_bytes: u8, key: Option<&oprf::Key>) -> Result<Vec<Change>> {
    if let Some(edit) = edits
        .iter()
        .find(|edit| edit.payload.as_ref().is_some_and(|payload| payload.len() > payload_bytes.into()))
    {
        let limit =
            format!("this directory takes {payload_bytes} bytes (`kith import --payload-bytes` sets that)");
        return Err(invalid(format!("{}: the payload is too long: {limit}", edit.place)));
    }
    let inputs: Vec<_> = edits.iter().map(|edit| record::input(&edit.identifier)).collect();
    let version = random::bytes();
    let change = |(edit, locator): (&Edit, Locator)| Change {
        digest: locator.digest,
        cell: edit
            .payload
            .as_ref()
            .map(|payload| payload::seal(payload, payload_bytes, locator.payload_key, version)),
    };
    let mut changes: Vec<Change> = edits.iter().zip(locate(&inputs, key)).map(change).collect();
    // The helper reads this list, and the identifiers' own order would tell it something about them.
    changes.sort_unstable_by_key(|change| change.digest);
    Ok(changes)
}
