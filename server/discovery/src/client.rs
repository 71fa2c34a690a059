//! A native client: the shared client core on a real socket, with retries.

use std::time::Duration;

use kith_contacts::Identifier;
use kith_crypto::noise::PublicKey;
use kith_discovery::client::{Discovery, Outcome};
use kith_net::{Dialer, random};
use kith_wire::Result;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(250);

pub struct Client {
    pub url: String,
    pub helper_key: PublicKey,
    pub token: Option<String>,
    pub dialer: Dialer,
    /// The longest wait for one frame.
    pub timeout: Duration,
    /// Further attempts at a lookup that failed for a passing reason.
    pub retries: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub lookups: usize,
    pub sent: u64,
    pub received: u64,
}

impl Client {
    pub fn new(url: impl Into<String>, helper_key: PublicKey) -> Result<Self> {
        let (url, dialer) = (url.into(), Dialer::new(None)?);
        Ok(Self { url, helper_key, token: None, dialer, timeout: Duration::from_secs(90), retries: 2 })
    }

    pub async fn discover(
        &self,
        identifiers: Vec<Identifier>,
        state: Option<&[u8]>,
    ) -> Result<(Outcome, Traffic)> {
        let mut discovery = Discovery::new(identifiers, self.helper_key, state, random::bytes());
        let mut traffic = Traffic { lookups: discovery.lookups_remaining(), ..Traffic::default() };
        let mut failures = 0;
        while discovery.lookups_remaining() > 0 {
            match self.lookup(&mut discovery, &mut traffic).await {
                Ok(()) => failures = 0,
                Err(error) if error.code.is_transient() && failures < self.retries => {
                    let asked = Duration::from_secs(error.retry_after_seconds.unwrap_or(0).min(30).into());
                    tokio::time::sleep(asked.max(FIRST_PAUSE * (1 << failures.min(5)))).await;
                    failures += 1;
                }
                Err(error) => return Err(error),
            }
        }
        Ok((discovery.finish()?, traffic))
    }

    async fn lookup(&self, discovery: &mut Discovery, traffic: &mut Traffic) -> Result<()> {
        let mut socket = self.dialer.connect(&self.url, CONNECT_TIMEOUT.min(self.timeout)).await?;
        socket.set_timeout(Some(self.timeout));
        let result = discovery.lookup(&mut socket, self.token.clone(), drop).await;
        traffic.sent += socket.sent_bytes();
        traffic.received += socket.received_bytes();
        // Closing takes a round trip that the caller need not wait for.
        tokio::spawn(socket.close(None));
        result
    }
}
