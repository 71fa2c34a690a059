//! The matchmaker: it keeps rooms and intersects labels, and never holds a key to an item.

mod disk;
mod jobs;
mod redis;
mod rooms;
mod session;
mod settings;
mod store;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use kith_net::{CancellationToken, ServeOptions, SignIn, Upgrade};
use kith_wire::{Code, Error, Result};
use tokio::net::TcpListener;

use rooms::Rooms;
pub use settings::Settings;
use settings::invalid;
use store::Store;

const LONGEST_SWEEP_PAUSE: Duration = Duration::from_secs(60);

fn unix_time() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

struct Service {
    settings: Settings,
    sign_in: Option<SignIn>,
    rooms: Rooms,
    pool: rayon::ThreadPool,
}

impl Service {
    /// Runs storage or processor work off the async threads.
    fn blocking<T: Send + 'static, F: FnOnce(&Self) -> Result<T> + Send + 'static>(
        self: &Arc<Self>,
        work: F,
    ) -> impl Future<Output = Result<T>> + Send + use<T, F> {
        let service = self.clone();
        let thread = tokio::task::spawn_blocking(move || work(&service));
        async { thread.await.unwrap_or_else(|error| Err(Error::new(Code::Internal, error.to_string()))) }
    }
}

/// A matchmaker that has opened its store and its port.
pub struct Matchmaker {
    service: Arc<Service>,
    listener: TcpListener,
    options: ServeOptions,
    address: SocketAddr,
}

impl Matchmaker {
    pub async fn open(settings: Settings) -> Result<Self> {
        settings.check()?;
        let (sign_in, tls) = (settings.sign_in()?, settings.tls()?);
        let store: Box<dyn Store> = match &settings.redis {
            Some(urls) => Box::new(redis::Redis::open(urls)?),
            None => Box::new(disk::Disk::open(&settings.data)?),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(settings.threads).build();
        let pool = pool.map_err(|error| invalid(format!("cannot start threads: {error}")))?;
        let refused = |error| invalid(format!("cannot listen on {}: {error}", settings.listen));
        let listener = TcpListener::bind(settings.listen).await.map_err(refused)?;
        Ok(Self {
            address: listener.local_addr().map_err(refused)?,
            listener,
            options: ServeOptions { tls, max_connections: settings.max_connections, ..Default::default() },
            service: Arc::new(Service { settings, sign_in, rooms: Rooms::new(store), pool }),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown`. Nothing needs draining: parties come back and carry on where they were.
    pub async fn serve(self, shutdown: CancellationToken) {
        let Self { service, listener, options, address } = self;
        let stopping = shutdown.clone();
        let party = async move |State(service): State<Arc<Service>>, upgrade: Upgrade| {
            upgrade.allow_origins(&[] as &[&str]).on_socket(async move |socket| {
                stopping.run_until_cancelled(session::serve(service, socket)).await;
            })
        };
        let ready = async |State(service): State<Arc<Service>>| match service
            .blocking(|service| service.rooms.store.rooms())
            .await
        {
            Ok(_) => StatusCode::OK,
            Err(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let routes = Router::new().route("/livez", get(async || "ok")).route("/readyz", get(ready));
        let routes = routes.fallback(party).with_state(service.clone());
        let sweep = async {
            loop {
                if let Err(error) = service.blocking(|service| service.rooms.sweep()).await {
                    tracing::warn!(%error, "cannot delete expired rooms");
                }
                let lifetime = Duration::from_secs(service.settings.room_seconds);
                tokio::time::sleep(LONGEST_SWEEP_PAUSE.min(lifetime)).await;
            }
        };
        tracing::info!(role = "matchmaker", listen = %address, "listening");
        tokio::select! {
            () = kith_net::serve(listener, options, routes, shutdown) => tracing::info!("stopped"),
            () = sweep => {}
        }
    }
}
