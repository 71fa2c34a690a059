//! One module for each kind of server.

mod dealer;
mod helper;
mod leader;
mod share_holder;

use kith_net::CancellationToken;
use kith_wire::Result;

use crate::config::{Config, Role};
use crate::node::Node;

/// Runs the server that `config` describes, until `shutdown` and then until it has drained.
pub async fn serve(config: Config, shutdown: CancellationToken) -> Result<()> {
    let node = Node::open(config, shutdown).await?;
    match node.config.role {
        Role::Leader => leader::run(node).await,
        Role::Helper => helper::run(node).await,
        Role::Dealer => dealer::run(node).await,
        Role::HelperShare | Role::LeaderShare => share_holder::run(node).await,
    }
}
