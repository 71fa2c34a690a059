//! The operator's request to stop.

/// Resolves on SIGTERM or Ctrl-C. Call it inside a Tokio runtime, before announcing readiness:
/// signals are caught from the call on, not from the first poll.
#[cfg(unix)]
pub fn shutdown_signal() -> impl Future<Output = ()> + Send + 'static {
    use tokio::signal::unix::{SignalKind, signal};
    let [mut terminate, mut interrupt] = [SignalKind::terminate(), SignalKind::interrupt()]
        .map(|kind| signal(kind).expect("SIGTERM and SIGINT can be caught"));
    async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Resolves on Ctrl-C.
#[cfg(not(unix))]
pub async fn shutdown_signal() {
    tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
}
