//! Two token buckets for each account: contacts and lookups.

use kith_crypto::hash::{Hash, hash};
use kith_wire::{Code, Error, Result};

use super::Database;
use super::connection::{Access, Connection, Outcome};

/// A row holds what was spent as of `time`, so an account with no row has full buckets.
pub(super) const TABLES: &[&str] = &["CREATE TABLE kith_quotas (account BYTEA PRIMARY KEY,
    time BIGINT NOT NULL, contacts BIGINT NOT NULL, lookups BIGINT NOT NULL)"];

/// Amounts are in millionths of a token, so that frequent charges do not round the refill away.
const UNIT: u128 = 1_000_000;

/// Each bucket refills evenly, from empty to full in `refill_seconds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuotaLimits {
    pub contacts: u64,
    pub lookups: u64,
    pub refill_seconds: u64,
}

impl Database {
    /// Takes from both buckets or from neither, and gives the contacts left. `now` is in Unix seconds.
    /// A refusal is `QuotaExceeded`, with the time to wait unless no wait would be enough.
    pub async fn charge(
        &self,
        account: &str,
        contacts: u64,
        lookups: u64,
        limits: &QuotaLimits,
        now: u64,
    ) -> Result<u64> {
        let asked = [("contacts", contacts, limits.contacts), ("lookups", lookups, limits.lookups)];
        if let Some((name, amount, limit)) = asked.into_iter().find(|(_, amount, limit)| amount > limit) {
            let text =
                format!("a request for {amount} {name} is larger than the whole quota of {limit} {name}");
            return Err(Error::new(Code::QuotaExceeded, text));
        }
        self.update(account, *limits, now, move |buckets| {
            let waits = [0, 1].map(|index| buckets[index].seconds_until(asked[index].1));
            let longest = usize::from(waits[1] > waits[0]);
            if waits[longest] > 0 {
                let (name, _, limit) = asked[longest];
                let wait = u32::try_from(waits[longest]).unwrap_or(u32::MAX);
                let text =
                    format!("too little is left of the quota of {limit} {name}; retry in {wait} seconds");
                return Err(Error::new(Code::QuotaExceeded, text).retry_after(wait));
            }
            buckets[0].spent += u128::from(contacts) * UNIT;
            buckets[1].spent += u128::from(lookups) * UNIT;
            Ok(((buckets[0].capacity - buckets[0].spent) / UNIT) as u64)
        })
        .await
    }

    /// Gives back a charge. No bucket goes past full.
    pub async fn refund(
        &self,
        account: &str,
        contacts: u64,
        lookups: u64,
        limits: &QuotaLimits,
        now: u64,
    ) -> Result<()> {
        self.update(account, *limits, now, move |buckets| {
            for (bucket, amount) in buckets.iter_mut().zip([contacts, lookups]) {
                bucket.spent = bucket.spent.saturating_sub(u128::from(amount) * UNIT);
            }
            Ok(())
        })
        .await
    }

    /// Forgets the accounts that have been idle for a whole refill, and says how many.
    pub async fn forget_full_buckets(&self, limits: &QuotaLimits, now: u64) -> Result<u64> {
        let Some(cutoff) = now.checked_sub(limits.refill_seconds.max(1)) else { return Ok(0) };
        let forget = move |db: &mut dyn Connection| {
            let count = db.number("SELECT count(*) FROM kith_quotas WHERE time <= $1", &[cutoff.into()])?;
            db.query("DELETE FROM kith_quotas WHERE time <= $1", &[cutoff.into()])?;
            Ok(count.unwrap_or(0))
        };
        self.quotas.transaction(Access::Write { lock: i64::from_be_bytes(*b"kith old") }, forget).await
    }

    /// Refills an account's buckets, and stores them if `change` accepts.
    async fn update<T: Send + 'static>(
        &self,
        account: &str,
        limits: QuotaLimits,
        now: u64,
        change: impl Fn(&mut [Bucket; 2]) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let account = hash("kith quota account 1", &[account.as_bytes()]);
        let lock = i64::from_le_bytes(std::array::from_fn(|index| account[index]));
        let update = move |db: &mut dyn Connection| {
            let (time, mut buckets) = refilled(db, &account, limits, now)?;
            let verdict = change(&mut buckets);
            if verdict.is_ok() {
                let [contacts, lookups] =
                    buckets.map(|bucket| u64::try_from(bucket.spent).unwrap_or(u64::MAX));
                db.query(
                    "INSERT INTO kith_quotas VALUES ($1, $2, $3, $4)
                     ON CONFLICT (account) DO UPDATE SET time = $2, contacts = $3, lookups = $4",
                    &[account[..].into(), time.into(), contacts.into(), lookups.into()],
                )?;
            }
            Ok(verdict)
        };
        self.quotas.transaction(Access::Write { lock }, update).await?
    }
}

struct Bucket {
    capacity: u128,
    spent: u128,
    refill_seconds: u128,
    /// How far this clock is behind the one that last wrote. Nothing refills until it catches up.
    lag: u128,
}

impl Bucket {
    fn seconds_until(&self, amount: u64) -> u128 {
        match (self.spent + u128::from(amount) * UNIT).saturating_sub(self.capacity) {
            0 => 0,
            missing => self.lag + missing.saturating_mul(self.refill_seconds).div_ceil(self.capacity),
        }
    }
}

fn refilled(
    db: &mut dyn Connection,
    account: &Hash,
    limits: QuotaLimits,
    now: u64,
) -> Outcome<(u64, [Bucket; 2])> {
    let sql = "SELECT time, contacts, lookups FROM kith_quotas WHERE account = $1";
    let (time, contacts, lookups) = match db.query(sql, &[account[..].into()])?.pop() {
        Some(mut row) => (row.number()?, row.number()?, row.number()?),
        None => (now, 0, 0),
    };
    let refill_seconds = u128::from(limits.refill_seconds.max(1));
    let bucket = |limit: u64, spent: u64| {
        let capacity = u128::from(limit) * UNIT;
        let refill = capacity.saturating_mul(now.saturating_sub(time).into()) / refill_seconds;
        let spent = capacity.min(spent.into()).saturating_sub(refill);
        Bucket { capacity, spent, refill_seconds, lag: time.saturating_sub(now).into() }
    };
    Ok((time.max(now), [bucket(limits.contacts, contacts), bucket(limits.lookups, lookups)]))
}
