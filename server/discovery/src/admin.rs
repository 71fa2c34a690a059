//! The admin API: `POST /v1/users`, behind a bearer token.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use kith_contacts::Region;
use kith_crypto::hash::{Hash, hash};
use kith_wire::{Code, Error, Result};
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq;
use tower_http::cors::{Any, CorsLayer};

use crate::directory::{Edit, MAX_EDITS, parse_identifier, parse_payload};
use crate::node::Node;
use crate::secrets::read_admin_token;
use crate::{blocking, invalid};

const MAX_BODY_BYTES: usize = 32 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Request {
    add: Vec<NewUser>,
    remove: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewUser {
    id: String,
    payload: Option<String>,
}

struct Admin {
    node: Arc<Node>,
    token: Hash,
}

fn token_hash(token: &str) -> Hash {
    hash("kith admin token", &[token.as_bytes()])
}

pub fn routes(node: &Arc<Node>) -> Result<Router> {
    let admin =
        Admin { node: node.clone(), token: token_hash(&read_admin_token(&node.config.admin_token_file)?) };
    let routes = Router::new().route("/v1/users", post(respond)).with_state(Arc::new(admin));
    // The demo's page registers numbers. It still needs the token, which only its own origin can read.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::POST])
        .allow_headers([AUTHORIZATION, CONTENT_TYPE]);
    Ok(if node.config.demo_config.is_some() { routes.layer(cors) } else { routes })
}

async fn respond(State(admin): State<Arc<Admin>>, headers: HeaderMap, body: Body) -> Response {
    let error = match change(&admin, &headers, body).await {
        Ok(reply) => return Json(reply).into_response(),
        Err(error) => error,
    };
    tracing::warn!(code = error.code.name(), error = error.message, "refused a change");
    let reply = Json(json!({ "error": { "code": error.code.name(), "message": error.message } }));
    match error.code {
        Code::Unauthorized => {
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], reply).into_response()
        }
        Code::InvalidInput => (StatusCode::BAD_REQUEST, reply).into_response(),
        Code::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, reply).into_response(),
        Code::Timeout => (StatusCode::REQUEST_TIMEOUT, reply).into_response(),
        _ => (StatusCode::SERVICE_UNAVAILABLE, reply).into_response(),
    }
}

async fn change(admin: &Admin, headers: &HeaderMap, body: Body) -> Result<serde_json::Value> {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    if !bool::from(token_hash(token).ct_eq(&admin.token)) {
        return Err(Error::new(Code::Unauthorized, "the admin token is missing or wrong"));
    }
    let Node { config, directory, .. } = &*admin.node;
    let body = tokio::time::timeout(
        Duration::from_secs(config.step_seconds),
        axum::body::to_bytes(body, MAX_BODY_BYTES),
    )
    .await
    .map_err(|_| Error::new(Code::Timeout, "the request's body came too slowly"))?
    .map_err(|_| Error::new(Code::TooLarge, "the request's body is cut short, or longer than 32 MiB"))?;
    let region = config.default_region()?;
    let edits = blocking(move || parse(&body, region)).await?;
    let removed = edits.iter().filter(|edit| edit.payload.is_none()).count();
    let added = edits.len() - removed;
    let epoch = directory.store.edit(edits).await?;
    directory.wait_until_applied(epoch).await;
    tracing::debug!(added, removed, epoch, "changed the directory");
    Ok(json!({ "added": added, "removed": removed, "epoch": epoch }))
}

fn parse(body: &[u8], region: Option<Region>) -> Result<Vec<Edit>> {
    // The parser's own message may quote an identifier.
    let request: Request = serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
        .map_err(|error| {
        let shape = r#"{"add": [{"id": "...", "payload": "hex"}], "remove": ["..."]}"#;
        invalid(format!(
            "at line {}, column {}, the body is not JSON of the form {shape}",
            error.line(),
            error.column()
        ))
    })?;
    if request.add.len() + request.remove.len() > MAX_EDITS {
        return Err(Error::new(Code::TooLarge, format!("one request takes at most {MAX_EDITS} identifiers")));
    }
    let edit = |place: String, id: &str, payload: Option<&str>| {
        let parsed = parse_identifier(id, region)
            .and_then(|identifier| Ok((identifier, payload.map(parse_payload).transpose()?)));
        let (identifier, payload) = parsed.map_err(|cause| invalid(format!("{place}: {cause}")))?;
        Ok(Edit { identifier, payload, place })
    };
    let adds = request.add.iter().enumerate().map(|(index, user)| {
        edit(format!("add[{index}]"), &user.id, Some(user.payload.as_deref().unwrap_or("")))
    });
    adds.chain(
        request.remove.iter().enumerate().map(|(index, id)| edit(format!("remove[{index}]"), id, None)),
    )
    .collect()
}
