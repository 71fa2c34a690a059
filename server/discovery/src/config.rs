//! A server's settings: a TOML file, overridden by `KITH_*` variables and then by flags.
//! docs/configuration.md describes each one.

use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kith_contacts::Region;
use kith_wire::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::invalid;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Leader,
    Helper,
    Dealer,
    /// Holds the other share of the helper's table.
    HelperShare,
    /// Holds the other share of the leader's table.
    LeaderShare,
}

impl Role {
    pub const ALL: [Role; 5] =
        [Role::Leader, Role::Helper, Role::Dealer, Role::HelperShare, Role::LeaderShare];

    pub fn name(self) -> &'static str {
        ["leader", "helper", "dealer", "helper-share", "leader-share"][self as usize]
    }

    /// The processes of a deployment with this many scanning servers.
    pub fn of_deployment(servers: u8) -> &'static [Role] {
        &Self::ALL[..if servers == 2 { 2 } else { usize::from(servers) + 1 }]
    }

    /// Where `kith init` puts this role's settings under `dir`.
    pub fn config_in(self, dir: &Path) -> PathBuf {
        dir.join(self.name()).join("kith.toml")
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InnerPsi {
    #[default]
    Kkrt = 1,
    OtPhasing = 2,
}

macro_rules! settings {
    ($($name:ident: $type:ty = $default:expr;)*) => {
        #[derive(Clone, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Config { $(pub $name: $type,)* }

        impl Default for Config {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }
    };
}

settings! {
    version: u32 = 1;
    role: Role = Role::Leader;
    servers: u8 = 2;
    data: PathBuf = "data".into();
    database: Option<String> = None;
    threads: usize = 0;
    region: Option<String> = None;
    inner_psi: InnerPsi = InnerPsi::Kkrt;

    key_file: PathBuf = "server.key".into();
    oprf_key_file: PathBuf = "oprf.key".into();
    admin_token_file: PathBuf = "admin.token".into();

    listen: SocketAddr = ([127, 0, 0, 1], 7400).into();
    admin_listen: Option<SocketAddr> = None;
    monitor_listen: Option<SocketAddr> = None;
    tls_certificate_file: Option<PathBuf> = None;
    tls_key_file: Option<PathBuf> = None;
    ca_file: Option<PathBuf> = None;
    behind_proxy: bool = false;
    insecure: bool = false;
    allowed_origins: Vec<String> = Vec::new();

    leader_url: Option<String> = None;
    leader_key: Option<String> = None;
    helper_url: Option<String> = None;
    helper_key: Option<String> = None;
    dealer_url: Option<String> = None;
    dealer_key: Option<String> = None;
    helper_share_url: Option<String> = None;
    helper_share_key: Option<String> = None;
    leader_share_url: Option<String> = None;
    leader_share_key: Option<String> = None;
    replica_urls: Vec<String> = Vec::new();

    jwt_key_file: Option<PathBuf> = None;
    jwks_file: Option<PathBuf> = None;
    jwt_issuer: Option<String> = None;
    jwt_audience: Option<String> = None;
    quota_contacts: Option<u64> = None;
    quota_lookups: u64 = 200;
    quota_refill_seconds: u64 = 86_400;

    max_connections: usize = 1024;
    max_lookups: u32 = 256;
    max_lookups_per_account: u32 = 4;
    max_queue_seconds: u64 = 10;
    step_seconds: u64 = 30;
    client_seconds: u64 = 180;
    peer_seconds: u64 = 60;
    drain_seconds: u64 = 30;

    checkpoint_seconds: u64 = 86_400;
    log_retention_seconds: u64 = 3600;
    deal_seconds: u64 = 3600;

    demo_web: Option<PathBuf> = None;
    demo_config: Option<String> = None;
}

/// One setting from outside the file, as text.
pub type Override = (String, String);

/// A struct of settings, each with a default.
pub trait Layered: Default + Serialize + DeserializeOwned {}
impl<T: Default + Serialize + DeserializeOwned> Layered for T {}

/// The `KITH_*` variables that name a setting.
pub fn environment() -> Vec<Override> {
    environment_of::<Config>()
}

pub fn environment_of<T: Layered>() -> Vec<Override> {
    let read = |name: &String| Some((name.clone(), std::env::var(variable(name)).ok()?));
    defaults::<T>().keys().filter(|name| *name != "version").filter_map(read).collect()
}

pub(crate) fn variable(setting: &str) -> String {
    format!("KITH_{}", setting.to_uppercase())
}

fn defaults<T: Layered>() -> Map<String, Value> {
    match serde_json::to_value(T::default()) {
        Ok(Value::Object(settings)) => settings,
        _ => unreachable!("the settings are a struct"),
    }
}

fn parse_one<T: Layered>(name: &str, value: Value) -> serde_json::Result<T> {
    serde_json::from_value(Value::Object(Map::from_iter([(name.into(), value)])))
}

/// The first reading of `text` that suits the setting: as it is, as a number or truth value, or as a list.
fn typed<T: Layered>(name: &str, text: &str) -> Value {
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    let readings =
        [text.is_empty().then_some(Value::Null), Some(text.into()), text.parse().ok(), Some(items.collect())];
    readings
        .into_iter()
        .flatten()
        .find(|value| parse_one::<T>(name, value.clone()).is_ok())
        .unwrap_or(text.into())
}

/// Any server's settings, from the `text` of the file at `path` and then from `overrides`.
pub fn layered<T: Layered>(path: &Path, text: &str, overrides: &[Override]) -> Result<T> {
    let in_file = |cause: &str| invalid(format!("{}: {cause}", path.display()));
    // The parser's full report quotes the line, which may hold the database's password.
    let mut settings: Map<String, Value> = toml::from_str(text).map_err(|error: toml::de::Error| {
        let line =
            error.span().map_or(0, |span| text.as_bytes()[..span.start].split(|byte| *byte == b'\n').count());
        in_file(&format!("line {line}: {}", error.message()))
    })?;
    let known = defaults::<T>();
    let is_path = |name: &str| name.ends_with("_file") || name == "data";
    for name in known.keys().filter(|name| is_path(name)) {
        if let Some(relative) = settings.get(name).unwrap_or(&known[name]).as_str() {
            let joined = path.parent().unwrap_or(Path::new("")).join(relative);
            settings.insert(name.clone(), joined.to_string_lossy().into());
        }
    }
    settings.extend(overrides.iter().map(|(name, text)| (name.clone(), typed::<T>(name, text))));
    for (name, value) in &settings {
        if !known.contains_key(name) {
            return Err(in_file(&format!("there is no setting `{name}`")));
        }
        parse_one::<T>(name, value.clone())
            .map_err(|error| in_file(&format!("the setting `{name}`: {error}")))?;
    }
    serde_json::from_value(settings.into()).map_err(|error| in_file(&error.to_string()))
}

impl Config {
    /// Paths in the file start from its folder, and those in `overrides` from the working folder.
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self> {
        let text = crate::secrets::read_text(path).map_err(|error| {
            invalid(format!("{}. Run `kith init`, or name the file with --config", error.message))
        })?;
        let config: Self = layered(path, &text, overrides)?;
        config.check().map_err(|cause| invalid(format!("{}: {cause}", path.display())))?;
        Ok(config)
    }

    fn check(&self) -> Result<(), String> {
        let times = [
            self.step_seconds,
            self.client_seconds,
            self.peer_seconds,
            self.checkpoint_seconds,
            self.deal_seconds,
        ];
        let counts =
            [self.max_connections as u64, self.max_lookups.into(), self.max_lookups_per_account.into()];
        if self.version != 1 {
            Err(format!("version {} of the settings needs a newer release", self.version))
        } else if !(2..=4).contains(&self.servers) {
            Err("`servers` is 2, 3 or 4".into())
        } else if !Role::of_deployment(self.servers).contains(&self.role) {
            Err(format!("a deployment of {} servers has no {}", self.servers, self.role))
        } else if times
            .iter()
            .chain(&counts)
            .chain([&self.quota_refill_seconds, &self.quota_lookups])
            .any(|value| !(1..1 << 31).contains(value))
        {
            Err("time-outs, intervals and caps must be at least 1, and below 2^31".into())
        } else if self.log_retention_seconds.max(self.drain_seconds) >= 1 << 31 {
            Err("`log_retention_seconds` and `drain_seconds` must be below 2^31".into())
        } else if self.threads > 1024 {
            Err("`threads` is at most 1,024".into())
        } else if self.database.is_some() && !matches!(self.role, Role::Leader | Role::Dealer) {
            Err(format!("a {} keeps its log in its own folder, and takes no `database`", self.role))
        } else {
            self.default_region().map(drop).map_err(|error| error.message)
        }
    }

    pub fn default_region(&self) -> Result<Option<Region>> {
        let parse = |region: &String| region.parse().map_err(|error| invalid(format!("`region`: {error}")));
        self.region.as_ref().map(parse).transpose()
    }

    /// The role whose log is the original, and which takes imports and changes.
    pub fn directory_owner(&self) -> Role {
        if self.servers == 2 { Role::Leader } else { Role::Dealer }
    }

    pub fn owns_directory(&self) -> bool {
        self.role == self.directory_owner()
    }

    /// A peer's URL and public key, as far as they are set.
    pub(crate) fn peer(&self, role: Role) -> (&Option<String>, &Option<String>) {
        match role {
            Role::Leader => (&self.leader_url, &self.leader_key),
            Role::Helper => (&self.helper_url, &self.helper_key),
            Role::Dealer => (&self.dealer_url, &self.dealer_key),
            Role::HelperShare => (&self.helper_share_url, &self.helper_share_key),
            Role::LeaderShare => (&self.leader_share_url, &self.leader_share_key),
        }
    }

    pub(crate) fn peer_timeout(&self) -> Duration {
        Duration::from_secs(self.peer_seconds)
    }

    /// A server that waits on the leader must outlast the leader's patience with its client.
    pub(crate) fn leader_timeout(&self) -> Duration {
        Duration::from_secs(self.client_seconds + self.peer_seconds)
    }
}
