//! Who may start a lookup now: sign-in, the caps on running lookups, and quotas.

use std::collections::HashMap;
use std::time::Duration;

use kith_discovery::table::Mode;
use kith_net::SignIn;
use kith_store::{Database, QuotaLimits};
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::config::Config;
use crate::node::{Node, busy};
use crate::{invalid, unix_time};

const DEFAULT_QUOTA: u64 = 50_000;
/// A plain table charges by the entries fetched, three or four for each contact.
const DEFAULT_PLAIN_QUOTA: u64 = 4 * DEFAULT_QUOTA;
/// Memory grows with the size class, so a lookup counts once for each this many contacts.
const CONTACTS_A_PLACE: u32 = 1024;

pub struct Admission {
    sign_in: Option<SignIn>,
    quota: Option<(Database, QuotaLimits)>,
    has_default_quota: bool,
    places: Semaphore,
    all_places: u32,
    running: Mutex<HashMap<String, u32>>,
    most_per_account: u32,
}

/// A running lookup's place.
pub struct Ticket<'a> {
    admission: &'a Admission,
    /// Empty without sign-in, where all clients share one quota if there is any.
    account: String,
    mode: Mode,
    charged: Mutex<Option<u64>>,
    _places: SemaphorePermit<'a>,
}

fn sign_in(config: &Config) -> Result<Option<SignIn>> {
    match (&config.jwt_key_file, &config.jwks_file, &config.jwt_issuer, &config.jwt_audience) {
        (Some(path), None, Some(issuer), Some(audience)) => {
            SignIn::from_key_file(path, issuer, audience).map(Some)
        }
        (None, Some(path), Some(issuer), Some(audience)) => {
            SignIn::from_jwks_file(path, issuer, audience).map(Some)
        }
        (None, None, None, None)
            if config.listen.ip().is_loopback() && !config.behind_proxy || config.insecure =>
        {
            Ok(None)
        }
        (None, None, None, None) => Err(invalid(
            "without sign-in, anyone who reaches this leader can enumerate its users: \
             set `jwt_key_file` or `jwks_file`, or pass --insecure",
        )),
        _ => Err(invalid(
            "sign-in needs `jwt_issuer`, `jwt_audience`, and one of `jwt_key_file` and `jwks_file`",
        )),
    }
}

impl Admission {
    pub async fn new(node: &Node) -> Result<Self> {
        let config = &node.config;
        let sign_in = sign_in(config)?;
        let database = match &config.database {
            Some(url) if !config.owns_directory() => Database::open_postgres(url).await?,
            _ => node.directory.store.log.clone(),
        };
        let contacts = config
            .quota_contacts
            .or(sign_in.is_some().then_some(DEFAULT_QUOTA))
            .filter(|contacts| *contacts > 0);
        let limits = |contacts| QuotaLimits {
            contacts,
            lookups: config.quota_lookups,
            refill_seconds: config.quota_refill_seconds,
        };
        Ok(Self {
            most_per_account: if sign_in.is_some() { config.max_lookups_per_account } else { u32::MAX },
            sign_in,
            quota: contacts.map(|contacts| (database, limits(contacts))),
            has_default_quota: config.quota_contacts.is_none(),
            places: Semaphore::new(config.max_lookups as usize),
            all_places: config.max_lookups,
            running: Mutex::default(),
        })
    }

    /// Never waits: overload is refused at once.
    pub fn admit(&self, token: Option<&str>, class: u32, mode: Mode) -> Result<Ticket<'_>> {
        let account = match (&self.sign_in, token) {
            (Some(sign_in), Some(token)) => sign_in.verify(token)?,
            (Some(_), None) => {
                return Err(Error::new(Code::Unauthorized, "this service needs a sign-in token"));
            }
            (None, _) => String::new(),
        };
        let places = self.places.try_acquire_many(class.div_ceil(CONTACTS_A_PLACE).clamp(1, self.all_places));
        let _places = places.map_err(|_| busy("it is running as many lookups as it may"))?;
        let mut running = self.running.lock();
        let count = running.entry(account.clone()).or_default();
        if *count >= self.most_per_account {
            return Err(busy("this account is running as many lookups as it may"));
        }
        *count += 1;
        Ok(Ticket { admission: self, account, mode, charged: Mutex::default(), _places })
    }

    pub async fn forget_idle_accounts(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(3600)).await;
            if let Some((database, limits)) = &self.quota
                && let Err(error) = database.forget_full_buckets(limits, unix_time()).await
            {
                tracing::warn!(error = error.message, "cannot forget idle accounts");
            }
        }
    }
}

impl Ticket<'_> {
    fn quota(&self) -> Option<(&Database, QuotaLimits)> {
        let (database, mut limits) =
            self.admission.quota.as_ref().map(|(database, limits)| (database, *limits))?;
        if self.mode == Mode::Plain && self.admission.has_default_quota {
            limits.contacts = DEFAULT_PLAIN_QUOTA;
        }
        Some((database, limits))
    }

    pub async fn charge(&self, contacts: u64) -> Result<Option<u64>> {
        let Some((database, limits)) = self.quota() else { return Ok(None) };
        let left = database.charge(&self.account, contacts, 1, &limits, unix_time()).await?;
        *self.charged.lock() = Some(contacts);
        Ok(Some(left))
    }

    /// The client keeps the OPRF outputs of a failed lookup. So refunds come from a second bucket of the same
    /// size, and a client that can make the servers fail at will at most doubles its quota.
    pub async fn refund(&self) {
        let charged = self.charged.lock().take();
        let (Some((database, limits)), Some(contacts)) = (self.quota(), charged) else { return };
        let refund = async {
            database
                .charge(&format!("\0refunds of {}", self.account), contacts, 0, &limits, unix_time())
                .await?;
            database.refund(&self.account, contacts, 1, &limits, unix_time()).await
        };
        if let Err(error) = refund.await {
            tracing::warn!(error = error.message, "did not refund a failed lookup");
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut running = self.admission.running.lock();
        if let Some(count) = running.remove(&self.account).filter(|count| *count > 1) {
            running.insert(std::mem::take(&mut self.account), count - 1);
        }
    }
}
