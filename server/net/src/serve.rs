//! The listener: TLS, a cap on connections, and draining.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue, RETRY_AFTER};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use kith_wire::{Code, Error};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::socket::Transport;
use crate::{Tls, Upgrade};

/// Connections past the cap that are still told why. A browser cannot see a handshake's HTTP status.
const RESERVE: usize = 64;
const RESERVE_HEADER_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_HEADER_BYTES: usize = 32 * 1024;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const PLAIN_BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

#[derive(Clone)]
pub struct ServeOptions {
    pub tls: Option<Tls>,
    /// Open connections, WebSockets included.
    pub max_connections: usize,
    /// The time for the TLS handshake, and again for the request's headers.
    pub header_timeout: Duration,
}

impl Default for ServeOptions {
    fn default() -> Self {
        Self { tls: None, max_connections: 1024, header_timeout: Duration::from_secs(10) }
    }
}

/// A connection's place under the cap. Draining waits until every one is dropped.
pub(crate) struct Slot {
    _permit: OwnedSemaphorePermit,
    _token: TaskTrackerToken,
}

/// Serves HTTP/1.1, one request a connection, until `shutdown`. It then closes the listener and returns
/// once every request, socket handler and [`Socket`](crate::Socket) has ended, so a handler that could
/// run for ever must watch `shutdown` too.
pub async fn serve(
    listener: TcpListener,
    options: ServeOptions,
    router: Router,
    shutdown: CancellationToken,
) {
    let tracker = TaskTracker::new();
    let tier = |count: usize, router: Router, header_timeout: Duration| {
        let places = Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        Arc::new(Tier { places, router, header_timeout, tls: options.tls.clone() })
    };
    let tiers = [
        tier(options.max_connections, router, options.header_timeout),
        tier(RESERVE, Router::new().fallback(busy), options.header_timeout.min(RESERVE_HEADER_TIMEOUT)),
    ];
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        let tcp = match accepted {
            Ok((tcp, _)) => tcp,
            Err(error) => {
                // Usually the process is out of file descriptors, which an instant retry cannot mend.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        match tiers.iter().find_map(|tier| Some((tier, tier.places.clone().try_acquire_owned().ok()?))) {
            Some((tier, permit)) => {
                let slot = Arc::new(Slot { _permit: permit, _token: tracker.token() });
                tokio::spawn(tier.clone().run(tcp, slot, shutdown.clone()));
            }
            None if options.tls.is_none() => drop(tcp.into_std().and_then(|mut tcp| tcp.write(PLAIN_BUSY))),
            None => {}
        }
    }
    drop(listener);
    tracker.close();
    tracker.wait().await;
}

/// A bounded number of connections, and how they are answered.
struct Tier {
    places: Arc<Semaphore>,
    router: Router,
    header_timeout: Duration,
    tls: Option<Tls>,
}

impl Tier {
    async fn run(self: Arc<Self>, tcp: TcpStream, slot: Arc<Slot>, shutdown: CancellationToken) {
        let requested = AtomicBool::new(false);
        let mut answer = std::pin::pin!(self.answer(tcp, &slot, &requested));
        let interrupted = shutdown.run_until_cancelled(&mut answer).await.is_none();
        if interrupted && requested.load(Ordering::Relaxed) {
            answer.await;
        }
    }

    /// `None` is a client's own failure, which is not worth a line in the log.
    async fn answer(&self, tcp: TcpStream, slot: &Arc<Slot>, requested: &AtomicBool) -> Option<()> {
        tcp.set_nodelay(true).ok()?;
        let transport: Box<dyn Transport> = match &self.tls {
            Some(tls) => {
                Box::new(tokio::time::timeout(self.header_timeout, tls.0.accept(tcp)).await.ok()?.ok()?)
            }
            None => Box::new(tcp),
        };
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: Request<Incoming>| {
            requested.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(slot.clone());
            let response = router.call(request);
            async move { response.await.map(last_on_its_connection) }
        });
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.header_timeout)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(transport), service)
            .with_upgrades()
            .await
            .ok()
    }
}

/// With keep-alive, a client could hold its place for ever by asking and never reading.
fn last_on_its_connection(mut response: Response) -> Response {
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn busy(upgrade: Result<Upgrade, Response>) -> Response {
    let error = Error::new(Code::Busy, "the server is at its limit of connections").retry_after(1);
    match upgrade {
        Ok(upgrade) => upgrade.refuse(error),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], error.message).into_response(),
    }
}
