//! The routes that monitoring reads.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use crate::node::Node;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn probes(node: &Arc<Node>) -> Router {
    let ready = async |State(node): State<Arc<Node>>| {
        node.readiness().await.map(|()| "ready\n").map_err(|cause| (StatusCode::SERVICE_UNAVAILABLE, cause))
    };
    Router::new().route("/livez", get("alive\n")).route("/readyz", get(ready)).with_state(node.clone())
}

pub fn metrics(node: &Arc<Node>) -> Router {
    let metrics = async |State(node): State<Arc<Node>>| {
        let (metrics, newest) = (&node.metrics, node.directory.newest());
        let progress = newest.as_ref().map(|newest| newest.progress());
        metrics.epoch.set(progress.as_ref().map_or(0, |progress| progress.epoch as i64));
        metrics.users.set(progress.map_or(0, |progress| progress.records[0] as i64));
        metrics.snapshot_time.set(newest.map_or(0, |newest| newest.base_time as i64));
        metrics.ready.set(node.readiness().await.is_ok().into());
        ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render())
    };
    Router::new().route("/metrics", get(metrics)).with_state(node.clone())
}
