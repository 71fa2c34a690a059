//! The helper's process. It takes one link from the leader for each lookup.

use std::sync::Arc;

use futures::future::try_join_all;
use kith_discovery::helper;
use kith_discovery::messages::{Open, Statement, Terms};
use kith_discovery::table::TableInfo;
use kith_net::link::Link;
use kith_net::random;
use kith_store::QuotaLimits;
use kith_wire::{Channel, Code, Error, Result};

use crate::compute::PinnedScanner;
use crate::config::Role;
use crate::node::{Node, wrong_purpose};
use crate::replication::{Peer, Purpose};
use crate::unix_time;

/// A leader that holds a share can pose as a client, and the helper cannot tell accounts apart.
/// So with four servers it limits the answers that it gives in all.
const DEFAULT_ANSWERS_WITH_FOUR_SERVERS: u64 = 100_000_000;

struct Helper {
    node: Arc<Node>,
    share_holders: Vec<Peer>,
    quota: Option<QuotaLimits>,
}

pub async fn run(node: Arc<Node>) -> Result<()> {
    let config = &node.config;
    let answers =
        config.quota_contacts.or((config.servers == 4).then_some(DEFAULT_ANSWERS_WITH_FOUR_SERVERS));
    let limits = |contacts| QuotaLimits { contacts, lookups: 1, refill_seconds: config.quota_refill_seconds };
    let quota = answers.filter(|answers| *answers > 0).map(limits);
    let helper = Arc::new(Helper { node: node.clone(), share_holders: node.share_holders()?, quota });
    let routes = node.link_route(&[Role::Leader], move |mut link, _, purpose| {
        let helper = helper.clone();
        async move {
            let result = match purpose {
                Purpose::Lookup => helper.node.observe(helper.look_up(&mut link)).await,
                _ => Err(wrong_purpose()),
            };
            helper.node.metrics.count_traffic("leader", &link.inner);
            (link, result)
        }
    })?;
    node.run(routes, std::future::pending()).await
}

impl Helper {
    async fn look_up(&self, leader: &mut Link) -> Result<()> {
        let node = &*self.node;
        let open: Open = leader.receive().await?;
        node.check_backlog()?;
        let wanted: Vec<TableInfo> = open.candidates.iter().map(|candidate| candidate.table).collect();
        let (index, pin) = node.directory.pin_one_of(&wanted).await?;
        let statement = Statement { table: pin.info(), class: open.wishes.class, ..open.candidates[index] };
        if statement.table != wanted[index] {
            node.directory.distrust(statement.table.generation);
            return Err(Error::new(
                Code::TablesDiffer,
                "the helper's table differs from the leader's, and is being fetched again",
            ));
        }
        if usize::from(statement.table.servers) != 2 + self.share_holders.len() {
            return Err(Error::new(
                Code::TablesDiffer,
                "the helper is set up for another number of servers than its table",
            ));
        }
        if let Some(limits) = &self.quota {
            let answers = Terms::check(statement, [0; 32])?.grid.answers() as u64;
            let charged = node.directory.store.log.charge("leader", answers, 0, limits, unix_time()).await;
            charged.map_err(|error| Error {
                message: format!("the helper refuses: {}", error.message),
                ..error
            })?;
        }
        let unreachable = |error: Error| {
            tracing::warn!(error = error.message, "cannot reach a share holder");
            Error::new(Code::HelperUnavailable, "a share holder is down or unreachable")
        };
        let mut share_holders = try_join_all(self.share_holders.iter().map(|peer| peer.call(&Purpose::Pad)))
            .await
            .map_err(unreachable)?;
        let scanner = PinnedScanner { compute: &node.compute, pins: vec![pin] };
        helper::serve(leader, &mut share_holders, &open, statement, &node.key, &scanner, &mut random::prg())
            .await?;
        for link in share_holders {
            tokio::spawn(link.inner.close(None));
        }
        Ok(())
    }
}
