//! The dealer's process. It keeps the directory, and at each interval deals the whole table out afresh.
//!
//! To the other servers a deal is an import in a log of deals, whose snapshot differs by who fetches it.
//! They never see a single change: one eviction's positions would identify a phone number.

use std::sync::Arc;
use std::time::Duration;

use kith_discovery::table::Id;
use kith_net::random;
use kith_store::snapshot::{Label, deal_shares, deal_whole};
use kith_store::{Database, Folder};
use kith_wire::Result;

use crate::blocking;
use crate::config::Role;
use crate::directory::{Generation, POLL, Store, Trouble};
use crate::node::{Node, wrong_purpose};
use crate::replication::{self, Purpose};

/// A server may still be fetching the deal before the last.
const DEALS_KEPT: usize = 2;

struct Dealer {
    node: Arc<Node>,
    deals: Store,
    hands: Vec<(Role, Folder)>,
}

pub async fn run(node: Arc<Node>) -> Result<()> {
    let receivers: Vec<Role> = Role::of_deployment(node.config.servers)
        .iter()
        .copied()
        .filter(|role| *role != Role::Dealer)
        .collect();
    let folder = Folder::open(node.config.data.join("deals"))?;
    let hands = receivers
        .iter()
        .map(|role| Ok((*role, Folder::open(folder.root().join(role.name()))?)))
        .collect::<Result<_>>()?;
    let deals =
        Store { log: Database::open_sqlite(folder.log()).await?, folder, ..node.directory.store.clone() };
    let dealer = Arc::new(Dealer { node: node.clone(), deals, hands });

    let answering = dealer.clone();
    let routes = node.link_route(&receivers, move |mut link, caller, purpose| {
        let dealer = answering.clone();
        async move {
            let (node, log) = (&dealer.node, &dealer.deals.log);
            let stream = async {
                match purpose {
                    Purpose::Follow { last } => {
                        replication::feed(&mut link, log, last, log.last_epoch().await?, &node.directory)
                            .await
                    }
                    Purpose::Fetch { snapshot } => {
                        replication::send_snapshot(&mut link, &dealer.hand(caller).snapshot(&snapshot)).await
                    }
                    _ => Err(wrong_purpose()),
                }
            };
            let result = node.until_shutdown(stream).await;
            (link, result)
        }
    })?;
    node.run(routes, dealer.deal_for_ever()).await
}

impl Dealer {
    fn hand(&self, role: Role) -> &Folder {
        &self.hands.iter().find(|(holder, _)| *holder == role).expect("the role is in this deployment").1
    }

    /// Deals whether or not anything changed, so that the timing says nothing either.
    async fn deal_for_ever(self: &Arc<Self>) {
        let mut trouble = Trouble::default();
        loop {
            let Some(generation) = self.node.directory.current() else {
                tokio::time::sleep(POLL).await;
                continue;
            };
            let result = self.deal(generation).await;
            let pause = if result.is_ok() { self.node.config.deal_seconds } else { 0 };
            trouble.report("cannot deal the table", result).await;
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
    }

    async fn deal(self: &Arc<Self>, generation: Arc<Generation>) -> Result<()> {
        let label = Label {
            id: random::bytes(),
            history: random::bytes(),
            day: 0,
            servers: self.node.config.servers,
            ..generation.label
        };
        let bases = self.deals.log.bases().await?;
        let kept = &bases[bases.len().saturating_sub(DEALS_KEPT - 1)..];
        let (dealer, kept_ids): (_, Vec<Id>) = (self.clone(), kept.iter().map(|base| base.id).collect());
        blocking(move || {
            dealer.hands.iter().try_for_each(|(_, folder)| folder.sweep(&kept_ids))?;
            generation.with_full_table(|table| {
                let share = |roles: [Role; 2]| {
                    deal_shares(table, label, roles.map(|role| dealer.hand(role)), &random::bytes())
                };
                share([Role::Helper, Role::HelperShare])?;
                match label.servers {
                    4 => share([Role::Leader, Role::LeaderShare]),
                    _ => deal_whole(table, label, dealer.hand(Role::Leader)),
                }
            })
        })
        .await?;
        let epoch = self.deals.log_import(label).await?;
        tracing::info!(epoch, "dealt the table");
        self.deals.log.truncate_before(kept.first().map_or(epoch, |base| base.epoch)).await
    }
}
