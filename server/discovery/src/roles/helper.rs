//! The helper's process. It takes one link from the leader for each lookup.

use std::sync::Arc;

use futures::future::try_join_all;
use kith_crypto::dpf;
use kith_discovery::messages::{Open, Statement, Terms};
use kith_discovery::plan::{self, Grid};
use kith_discovery::table::TableInfo;
use kith_discovery::{Scanner, helper};
use kith_net::link::Link;
use kith_net::random;
use kith_store::QuotaLimits;
use kith_wire::{Channel, Code, Error, Result};

use crate::compute::PinnedScanner;
use crate::config::Role;
use crate::node::{Node, wrong_purpose};
use crate::replication::{Peer, Purpose};
use crate::{invalid, unix_time};

/// How much more work than the helper's own plan the leader may ask for. The paper's settings take up to 27 times.
const MOST_WORK_OVER_OWN_PLAN: u64 = 32;

struct Helper {
    node: Arc<Node>,
    share_holders: Vec<Peer>,
    quota: Option<QuotaLimits>,
}

pub async fn run(node: Arc<Node>) -> Result<()> {
    let config = &node.config;
    // A leader that holds a share can pose as a client, and the helper cannot tell accounts apart.
    if config.servers == 4 && config.quota_contacts.is_none() {
        return Err(invalid(
            "with four servers, set `quota_contacts` to the entries that the leader may fetch in all",
        ));
    }
    let limits = |contacts| QuotaLimits { contacts, lookups: 1, refill_seconds: config.quota_refill_seconds };
    let quota = config.quota_contacts.filter(|answers| *answers > 0).map(limits);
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
        check_work(statement)?;
        let unreachable = |error: Error| {
            tracing::warn!(error = error.message, "cannot reach a share holder");
            Error::new(Code::HelperUnavailable, "a share holder is down or unreachable")
        };
        let mut share_holders = try_join_all(self.share_holders.iter().map(|peer| peer.call(&Purpose::Pad)))
            .await
            .map_err(unreachable)?;
        let scanner =
            Metered { helper: self, scanner: PinnedScanner { compute: &node.compute, pins: vec![pin] } };
        helper::serve(leader, &mut share_holders, &open, statement, &node.key, &scanner, &mut random::prg())
            .await?;
        for link in share_holders {
            tokio::spawn(link.inner.close(None));
        }
        Ok(())
    }
}

/// A scan cannot be cancelled, so one wasteful plan would hold up every other lookup.
fn check_work(statement: Statement) -> Result<()> {
    let (terms, table) = (Terms::check(statement, [0; 32])?, statement.table);
    let own = plan::choose(terms.class(), table.geometry, table.record_bytes()).unwrap_or(statement.plan);
    if terms.grid.visits() > MOST_WORK_OVER_OWN_PLAN * Grid::new(own, table.geometry)?.visits() {
        return Err(Error::new(Code::Misbehaved, "the leader's plan is far more work than the lookup needs"));
    }
    Ok(())
}

/// Charges the helper's quota only for a scan, so that a client cannot drain it by greeting and leaving.
struct Metered<'a> {
    helper: &'a Helper,
    scanner: PinnedScanner<'a>,
}

impl Scanner for Metered<'_> {
    async fn scan(&self, terms: &Terms, keys: dpf::Keys) -> Result<Vec<u8>> {
        if let Some(limits) = &self.helper.quota {
            let log = &self.helper.node.directory.store.log;
            let charged = log.charge("leader", terms.grid.answers() as u64, 0, limits, unix_time()).await;
            charged.map_err(|error| Error {
                message: format!("the helper refuses: {}", error.message),
                ..error
            })?;
        }
        self.scanner.scan(terms, keys).await
    }
}
