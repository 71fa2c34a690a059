//! A share holder's process. A lookup reaches it by two links, the leader's and the helper's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use kith_crypto::dpf::Side;
use kith_crypto::hash::Hash;
use kith_discovery::messages::{SharePad, ShareRequest};
use kith_discovery::share_holder;
use kith_net::link::Link;
use kith_wire::{Channel, Code, Error, Result};
use tokio::sync::watch;

use crate::compute::PinnedScanner;
use crate::config::Role;
use crate::node::{Node, wrong_purpose};
use crate::replication::{Holdings, Purpose};

struct ShareHolder {
    node: Arc<Node>,
    /// The helper's pads that wait for the leader's request, by binding.
    pads: watch::Sender<HashMap<Hash, (SharePad, Instant)>>,
}

pub async fn run(node: Arc<Node>) -> Result<()> {
    let holder = Arc::new(ShareHolder { node: node.clone(), pads: watch::Sender::default() });
    let routes = node.link_route(&[Role::Leader, Role::Helper], move |mut link, caller, purpose| {
        let holder = holder.clone();
        async move {
            let result = match (caller, purpose) {
                (Role::Leader, Purpose::Lookup) => holder.node.observe(holder.look_up(&mut link)).await,
                (Role::Helper, Purpose::Pad) => link.receive().await.map(|pad| holder.keep(pad)),
                _ => Err(wrong_purpose()),
            };
            (link, result)
        }
    })?;
    node.run(routes, std::future::pending()).await
}

impl ShareHolder {
    fn keep(&self, pad: SharePad) {
        self.pads.send_modify(|pads| {
            pads.retain(|_, (_, received)| received.elapsed() < self.node.config.peer_timeout());
            pads.insert(pad.binding, (pad, Instant::now()));
        });
    }

    /// Removing the pad is what makes this server answer only once.
    async fn take(&self, binding: Hash) -> Result<SharePad> {
        let mut arrivals = self.pads.subscribe();
        drop(
            tokio::time::timeout(
                self.node.config.peer_timeout(),
                arrivals.wait_for(|pads| pads.contains_key(&binding)),
            )
            .await,
        );
        let mut taken = None;
        self.pads.send_modify(|pads| taken = pads.remove(&binding));
        taken
            .map(|(pad, _)| pad)
            .ok_or_else(|| Error::new(Code::HelperUnavailable, "the helper sent a share holder no pad"))
    }

    async fn look_up(&self, leader: &mut Link) -> Result<()> {
        let node = &*self.node;
        node.check_backlog()?;
        let pins: Vec<_> =
            node.directory.generations().iter().map(|generation| generation.pin_latest(None)).collect();
        leader.send(&Holdings(pins.iter().map(|pin| pin.info().generation).collect())).await?;
        let request: ShareRequest = leader.receive().await?;
        let side = if node.config.role == Role::LeaderShare { Side::First } else { Side::Second };
        let scanner = PinnedScanner { compute: &node.compute, pins };
        share_holder::serve(leader, request, side, |binding| self.take(binding), &scanner).await
    }
}
