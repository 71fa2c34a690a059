//! One client's connection, from its greeting to its receipt.

use std::time::Duration;

use futures::future::{try_join, try_join_all};
use kith_crypto::{dpf, oprf};
use kith_discovery::leader::{self, Host, Links};
use kith_discovery::messages::{Hello, Statement, Terms, VERSION};
use kith_discovery::table::Mode;
use kith_discovery::{Scanner, plan};
use kith_net::{Socket, random};
use kith_wire::{Channel, Code, Error, Result};
use rayon::prelude::*;

use super::Leader;
use super::admission::Ticket;
use super::connections::{Client, Server, is_servers_fault};
use crate::compute::PinnedScanner;
use crate::directory::Pin;
use crate::node::busy;
use crate::replication::Holdings;
use crate::secrets::Keyring;

/// A connection that has not signed in yet holds its place for no longer than this.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

impl Leader {
    pub(super) async fn serve(&self, socket: Socket) {
        let config = &self.node.config;
        let mut client = Client::new(
            socket,
            Duration::from_secs(config.step_seconds),
            Duration::from_secs(config.client_seconds),
        );
        let result = self.node.observe(self.admit_and_look_up(&mut client)).await;
        self.node.metrics.count_traffic("client", &client.socket);
        match result {
            Ok(()) => client.socket.close(None).await,
            // The cause is in the log. It may name a file or a database, which is not for clients.
            Err(error) if error.code == Code::Internal => {
                client.socket.refuse(&Error::new(Code::Internal, "the server failed")).await
            }
            Err(error) => client.socket.refuse(&error).await,
        }
    }

    async fn admit_and_look_up(&self, client: &mut Client) -> Result<()> {
        let hello: Hello = tokio::time::timeout(GREETING_TIMEOUT, client.receive())
            .await
            .map_err(|_| Error::new(Code::Timeout, "the client sent no greeting"))??;
        let newest = self.node.directory.current().ok_or_else(|| busy("it has no current table yet"))?;
        leader::check_wishes(&hello.wishes, newest.label.format.rules, self.node.config.inner_psi as u8)?;
        let ticket =
            self.admission.admit(hello.token.as_deref(), hello.wishes.class, newest.label.format.mode)?;
        self.node.check_backlog()?;

        let share_holders =
            try_join_all(self.share_holders.iter().map(|peer| Server::call(peer, "share holder")));
        let (helper, share_holders) = try_join(Server::call(&self.helper, "helper"), share_holders).await?;
        let mut links = Links { helper, share_holders };
        let result = self.look_up(client, &mut links, hello, &ticket).await;
        if result.as_ref().is_err_and(is_servers_fault) && client.was_prompt() {
            ticket.refund().await;
        }
        for server in links.share_holders.into_iter().chain([links.helper]) {
            self.node.metrics.count_traffic(server.name(), &server.link.inner);
            tokio::spawn(server.link.inner.close(None));
        }
        result
    }

    async fn look_up(
        &self,
        client: &mut Client,
        links: &mut Links<Server>,
        hello: Hello,
        ticket: &Ticket<'_>,
    ) -> Result<()> {
        let mut generations = self.node.directory.generations();
        for share_holder in &mut links.share_holders {
            let Holdings(held) = share_holder.receive().await?;
            generations.retain(|generation| held.contains(&generation.label.id));
        }
        if generations.is_empty() {
            return Err(Error::new(
                Code::HelperUnavailable,
                "the servers have not all received the table yet",
            ));
        }
        let pins: Vec<Pin> = generations
            .iter()
            .map(|generation| {
                generation.pin_latest(
                    hello
                        .since
                        .filter(|since| since.history == generation.label.history)
                        .map(|since| since.day),
                )
            })
            .collect();
        // While the OPRF key changes, this server may hold the key of only some generations.
        let mut proposals: Vec<_> = pins.iter().map(|pin| self.propose(pin, hello.wishes.class)).collect();
        if proposals.iter().any(Result::is_ok) {
            proposals.retain(Result::is_ok);
        }
        let candidates = proposals.into_iter().collect::<Result<_>>()?;
        let scanner = PinnedScanner { compute: &self.node.compute, pins };
        let host = LookupHost { scanner, ticket, keyring: &self.node.directory.store.keyring };
        leader::serve(client, links, hello, candidates, &host, &mut random::prg()).await
    }

    fn propose(&self, pin: &Pin, class: u32) -> Result<Statement> {
        let table = pin.info();
        if table.servers != self.node.config.servers {
            return Err(Error::new(Code::Internal, "`servers` differs from the dealer's setting"));
        }
        // A missing key shows before anything is charged.
        self.node.directory.store.keyring.key_for(table.format.mode)?;
        let plan = plan::choose(class as usize, table.geometry, table.record_bytes());
        let plan = plan.ok_or_else(|| Error::new(Code::Internal, "no plan suits this table"))?;
        Ok(Statement { version: VERSION, table, class, plan, inner_psi: self.node.config.inner_psi as u8 })
    }
}

struct LookupHost<'a> {
    scanner: PinnedScanner<'a>,
    ticket: &'a Ticket<'a>,
    keyring: &'a Keyring,
}

impl Scanner for LookupHost<'_> {
    async fn scan(&self, terms: &Terms, keys: dpf::Keys) -> Result<Vec<u8>> {
        self.scanner.scan(terms, keys).await
    }
}

impl Host for LookupHost<'_> {
    async fn charge(&self, contacts: u64) -> Result<Option<u64>> {
        self.ticket.charge(contacts).await
    }

    async fn evaluate(&self, mode: Mode, blinded: Vec<oprf::Element>) -> Result<Vec<oprf::Element>> {
        let key = self.keyring.key_for(mode)?.expect("only a blinded table is evaluated for");
        let evaluate = move || {
            blinded.par_chunks(128).map(|part| key.evaluate_blinded(part)).collect::<Result<Vec<_>>>()
        };
        Ok(self.scanner.compute.run(evaluate).await??.concat())
    }
}
