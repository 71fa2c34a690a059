//! The local demo's page. A real app gets its code and the helper's key from elsewhere than the leader.

use std::net::IpAddr;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST};
use axum::http::uri::Authority;
use axum::response::{IntoResponse, Response};
use tower_http::services::ServeDir;

use crate::config::Config;

pub async fn serve(config: &Config, request: Request) -> Option<Response> {
    // The config holds the admin token, so a name that merely resolves to this machine is turned away.
    let host: Authority = request.headers().get(HOST)?.to_str().ok()?.parse().ok()?;
    if host.host() != "localhost" && host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_err() {
        return None;
    }
    if request.uri().path() == "/demo/config.json" {
        return Some(
            ([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], config.demo_config.clone()?)
                .into_response(),
        );
    }
    Some(ServeDir::new(config.demo_web.as_ref()?).try_call(request).await.ok()?.map(Body::new))
}
