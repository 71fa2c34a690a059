//! The leader's process: clients on one side, links to the other servers on the other.

mod admission;
mod connections;
mod lookup;
mod page;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use kith_net::Upgrade;
use kith_net::link::Link;
use kith_wire::Result;

use self::admission::Admission;
use crate::config::Role;
use crate::node::{Node, wrong_purpose};
use crate::replication::{self, Peer, Purpose};

struct Leader {
    node: Arc<Node>,
    admission: Admission,
    helper: Peer,
    share_holders: Vec<Peer>,
}

pub async fn run(node: Arc<Node>) -> Result<()> {
    node.require_tls(node.config.listen)?;
    let admission = Admission::new(&node).await?;
    let leader = Arc::new(Leader {
        node: node.clone(),
        admission,
        helper: node.peer(Role::Helper)?,
        share_holders: node.share_holders()?,
    });

    let followers: &[Role] = if node.config.owns_directory() { &[Role::Helper, Role::Leader] } else { &[] };
    let source = node.clone();
    let links = node.link_route(followers, move |mut link, _, purpose| {
        let node = source.clone();
        async move {
            let result = node.until_shutdown(replicate(&node, &mut link, purpose)).await;
            (link, result)
        }
    })?;
    let routes = links.merge(axum::Router::new().fallback(greet).with_state(leader.clone()));
    node.run(routes, leader.admission.forget_idle_accounts()).await
}

async fn greet(
    State(leader): State<Arc<Leader>>,
    upgrade: Result<Upgrade, Response>,
    request: Request,
) -> Response {
    match upgrade {
        Ok(upgrade) => {
            let upgrade = upgrade.allow_origins(&leader.node.config.allowed_origins);
            upgrade.on_socket(async move |socket| leader.serve(socket).await)
        }
        Err(refusal) => page::serve(&leader.node.config, request).await.unwrap_or(refusal),
    }
}

async fn replicate(node: &Node, link: &mut Link, purpose: Purpose) -> Result<()> {
    let directory = &node.directory;
    match purpose {
        Purpose::Follow { last } => {
            let restart_at = directory.newest().map(|newest| newest.base_epoch);
            replication::feed(link, &directory.store.log, last, restart_at, directory).await
        }
        Purpose::Fetch { snapshot } => {
            replication::send_snapshot(link, &directory.store.folder.snapshot(&snapshot)).await
        }
        _ => Err(wrong_purpose()),
    }
}
