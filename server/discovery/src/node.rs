//! What every role has: its key, its copy of the directory, its threads, its listeners and its peers.

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::Router;
use axum::routing::get;
use futures::FutureExt;
use futures::future::{join_all, pending};
use kith_crypto::noise::{PublicKey, SecretKey};
use kith_net::link::{self, Link};
use kith_net::{CancellationToken, Dialer, ServeOptions, Socket, Tls, Upgrade};
use kith_wire::{Channel, Code, Error, Result};
use tokio::net::TcpListener;

use crate::compute::Compute;
use crate::config::{Config, Role};
use crate::directory::{Directory, Import, ImportOptions, Policy, Store};
use crate::metrics::Metrics;
use crate::replication::{self, Peer, Purpose};
use crate::secrets::{parse_public_key, read_server_key};
use crate::{admin, health, invalid};

const LINK_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Node {
    pub config: Config,
    pub key: SecretKey,
    pub directory: Directory,
    pub compute: Compute,
    pub metrics: Metrics,
    pub shutdown: CancellationToken,
    listening: AtomicBool,
    dialer: Dialer,
    tls: Option<Tls>,
    /// Whose log this server copies.
    source: Option<Peer>,
    _folder_lock: File,
}

fn setting_name(role: Role, suffix: &str) -> String {
    format!("`{}_{suffix}`", role.name().replace('-', "_"))
}

fn peer_key(config: &Config, role: Role) -> Result<PublicKey> {
    config.peer(role).1.as_deref().and_then(parse_public_key).ok_or_else(|| {
        invalid(format!(
            "set {} to the {role}'s public key: the 64 hex digits that its `kith init` printed",
            setting_name(role, "key")
        ))
    })
}

fn peer(config: &Config, role: Role, own: &SecretKey, dialer: &Dialer) -> Result<Peer> {
    let url = config
        .peer(role)
        .0
        .clone()
        .ok_or_else(|| invalid(format!("set {} to the {role}'s address", setting_name(role, "url"))))?;
    Ok(Peer {
        url,
        key: peer_key(config, role)?,
        own: own.clone(),
        dialer: dialer.clone(),
        timeout: config.peer_timeout(),
    })
}

impl Node {
    pub async fn open(config: Config, shutdown: CancellationToken) -> Result<Arc<Self>> {
        let key = read_server_key(&config.key_file)?;
        let dialer = Dialer::new(config.ca_file.as_deref())?;
        let tls = match (&config.tls_certificate_file, &config.tls_key_file) {
            (Some(certificate), Some(key)) => Some(Tls::from_pem_files(certificate, key)?),
            (None, None) => None,
            _ => return Err(invalid("set both `tls_certificate_file` and `tls_key_file`, or neither")),
        };
        let source = (!config.owns_directory())
            .then(|| peer(&config, config.directory_owner(), &key, &dialer))
            .transpose()?;
        // Replicas share one key, so a replica proves itself by this server's own.
        let replica = |url: &String| Peer {
            url: url.clone(),
            key: key.public(),
            own: key.clone(),
            dialer: dialer.clone(),
            timeout: config.peer_timeout(),
        };
        let sources = source
            .clone()
            .map_or_else(|| config.replica_urls.iter().map(replica).collect(), |source| vec![source]);
        let store = Store::open(&config).await?;
        let _folder_lock = store.folder.lock_for_serving()?;
        let metrics = Metrics::new();
        let compute = Compute::new(config.threads, metrics.scan_seconds.clone())?;
        let directory = Directory::new(store, sources);
        Ok(Arc::new(Self {
            config,
            key,
            directory,
            compute,
            metrics,
            shutdown,
            listening: AtomicBool::new(false),
            dialer,
            tls,
            source,
            _folder_lock,
        }))
    }

    pub fn peer(&self, role: Role) -> Result<Peer> {
        peer(&self.config, role, &self.key, &self.dialer)
    }

    /// The share holders, the helper's first.
    pub fn share_holders(&self) -> Result<Vec<Peer>> {
        Role::of_deployment(self.config.servers).iter().skip(3).map(|role| self.peer(*role)).collect()
    }

    /// Refuses to carry tokens in the clear beyond this machine, unless the operator has said that it is meant.
    pub fn require_tls(&self, address: SocketAddr) -> Result<()> {
        if address.ip().is_loopback()
            || self.tls.is_some()
            || self.config.behind_proxy
            || self.config.insecure
        {
            return Ok(());
        }
        let advice = "set `tls_certificate_file` and `tls_key_file`, or `behind_proxy` if a proxy ends TLS, or pass --insecure";
        Err(invalid(format!("{address} is not a loopback address and has no TLS: {advice}")))
    }

    /// The route that takes links from `roles`. `answer` gets each link's caller and purpose.
    pub fn link_route<Answer: Future<Output = (Link, Result<()>)> + Send + 'static>(
        self: &Arc<Self>,
        roles: &[Role],
        answer: impl Fn(Link, Role, Purpose) -> Answer + Clone + Send + Sync + 'static,
    ) -> Result<Router> {
        let key_of = |role: &Role| {
            if *role == self.config.role { Ok(self.key.public()) } else { peer_key(&self.config, *role) }
        };
        let (node, keys, roles) =
            (self.clone(), roles.iter().map(key_of).collect::<Result<Vec<_>>>()?, roles.to_vec());
        let on_socket = async move |mut socket: Socket| {
            socket.set_timeout(Some(LINK_HANDSHAKE_TIMEOUT));
            let (mut link, key) = match link::accept(socket, &node.key, &keys).await {
                Ok(accepted) => accepted,
                Err(error) => return tracing::warn!(error = error.message, "refused a link"),
            };
            let caller = roles
                [keys.iter().position(|allowed| *allowed == key).expect("only listed keys are accepted")];
            link.inner.set_timeout(Some(node.config.leader_timeout()));
            let (mut link, result) = match link.receive().await {
                Ok(purpose) => answer(link, caller, purpose).await,
                Err(error) => (link, Err(error)),
            };
            if let Err(error) = &result {
                link.abort(error).await;
            }
            link.inner.close(result.as_ref().err()).await;
        };
        Ok(Router::new().route("/link", get(async move |upgrade: Upgrade| upgrade.on_socket(on_socket))))
    }

    /// Ends a stream that would otherwise hold up draining.
    pub async fn until_shutdown(&self, stream: impl Future<Output = Result<()>>) -> Result<()> {
        let stopped = Error::new(Code::Busy, "the server is shutting down");
        self.shutdown.run_until_cancelled(stream).await.unwrap_or(Err(stopped))
    }

    pub fn check_backlog(&self) -> Result<()> {
        if self.compute.backlog() > Duration::from_secs(self.config.max_queue_seconds) {
            return Err(busy("too many lookups are waiting for a scan"));
        }
        Ok(())
    }

    /// Counts and logs a lookup. Nothing that a client sent is in either.
    pub async fn observe(&self, lookup: impl Future<Output = Result<()>>) -> Result<()> {
        let started = Instant::now();
        self.metrics.lookups_in_flight.inc();
        let result = lookup.await;
        self.metrics.lookups_in_flight.dec();
        self.metrics.count_lookup(result.as_ref().map_or_else(|error| error.code.name(), |()| "ok"));
        let milliseconds = started.elapsed().as_millis() as u64;
        match &result {
            Ok(()) => {
                self.metrics.lookup_seconds.observe(started.elapsed().as_secs_f64());
                tracing::info!(milliseconds, "served a lookup");
            }
            Err(error) => tracing::warn!(
                milliseconds,
                code = error.code.name(),
                error = error.message,
                "a lookup failed"
            ),
        }
        result
    }

    /// An owner that cannot serve its directory stops here, with the cause. A follower starts, and catches up.
    async fn load(&self) -> Result<()> {
        let (config, store) = (&self.config, &self.directory.store);
        if config.owns_directory() && store.base().await?.is_none() {
            if config.database.is_some() || store.folder.has_snapshots()? {
                return Err(invalid(
                    "the change log is empty or lost: run `kith import`, or restore it from a backup",
                ));
            }
            tracing::info!("starting with an empty directory, blinded and without payloads");
            Import::begin(store, ImportOptions::default()).await?.finish().await?;
        }
        if let Some((base, _)) = store.base().await?.filter(|_| config.owns_directory()) {
            store.keyring.key_for(base.format.mode)?;
        }
        self.directory.load_from_disk().await?;
        if config.owns_directory() && config.replica_urls.is_empty() && self.directory.current().is_none() {
            self.directory.load_newest().await?;
        }
        Ok(())
    }

    pub async fn readiness(&self) -> Result<(), &'static str> {
        let store = &self.directory.store;
        if self.shutdown.is_cancelled() {
            return Err("draining\n");
        }
        let current = self.directory.current().filter(|_| self.listening.load(Relaxed));
        let current = current.ok_or("no current table is loaded yet\n")?;
        if self.config.role == Role::Leader && store.keyring.key_for(current.label.format.mode).is_err() {
            return Err("the table's OPRF key is not in the key file\n");
        }
        store.log.ping().await.map_err(|_| "the database cannot be reached\n")
    }

    /// Serves `routes` and does `chores` until shutdown, and then lets running lookups finish.
    pub async fn run(self: &Arc<Self>, routes: Router, chores: impl Future<Output = ()>) -> Result<()> {
        let config = &self.config;
        let options = |tls: bool| ServeOptions {
            tls: self.tls.clone().filter(|_| tls),
            max_connections: config.max_connections,
            ..ServeOptions::default()
        };
        let mut services = vec![(config.listen, options(true), routes.merge(health::probes(self)))];
        if let Some(address) = config.admin_listen.filter(|_| config.owns_directory()) {
            self.require_tls(address)?;
            services.push((address, options(!address.ip().is_loopback()), admin::routes(self)?));
        }
        // Monitoring answers from before the table is loaded until draining is over.
        let monitoring = CancellationToken::new();
        let _monitoring = monitoring.clone().drop_guard();
        if let Some(address) = config.monitor_listen {
            let routes = health::probes(self).merge(health::metrics(self));
            tokio::spawn(kith_net::serve(bind(address).await?, ServeOptions::default(), routes, monitoring));
        }

        let Some(loaded) = self.shutdown.run_until_cancelled(self.load()).await else { return Ok(()) };
        loaded?;
        let mut listeners = Vec::new();
        for (address, options, routes) in services {
            listeners.push(kith_net::serve(bind(address).await?, options, routes, self.shutdown.clone()));
        }
        self.listening.store(true, Relaxed);
        let (public_key, kernel) = (hex::encode(self.key.public()), self.compute.kernel().name());
        tracing::info!(role = config.role.name(), listen = %config.listen, public_key, kernel, "listening");

        let follow = match &self.source {
            Some(source) => replication::follow(source, &self.directory).left_future(),
            None => pending().right_future(),
        };
        let background = async {
            tokio::join!(
                self.directory.follow_log(),
                self.directory.keep_up(Policy::of(config)),
                follow,
                chores
            )
        };
        let drain_limit = async {
            self.shutdown.cancelled().await;
            tracing::info!("draining");
            tokio::time::sleep(Duration::from_secs(config.drain_seconds)).await;
        };
        tokio::select! {
            _ = join_all(listeners) => tracing::info!("stopped"),
            () = drain_limit => tracing::warn!("stopped with lookups still running"),
            _ = background => unreachable!("the background tasks never end"),
        }
        Ok(())
    }
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| invalid(format!("cannot listen on {address}: {error}")))
}

pub fn busy(cause: &str) -> Error {
    Error::new(Code::Busy, format!("the server is busy: {cause}")).retry_after(1)
}

pub fn wrong_purpose() -> Error {
    Error::new(
        Code::Unauthorized,
        "this server does not do that for the calling one: check both roles' settings",
    )
}
