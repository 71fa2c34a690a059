//! The connection to the other party, and the steps that keep both sides' fates together.

use std::pin::pin;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use futures::future::{Either, ready};
use kith_crypto::noise::Secured;
use kith_net::Socket;
use kith_wire::{Channel, Code, Message};
use tokio::time::{Instant, interval, timeout};

use crate::{Endpoint, Error, Event, Meeting, Reporter, Result, Terms, kind};

/// How long a party whose own input is bad waits for the other one, to tell it so.
const GRACE: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_millis(500);
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(BorshSerialize, BorshDeserialize)]
enum Status {
    Working,
    Ready(u64),
}

impl Message for Status {
    const KIND: u8 = kind::STATUS;
    const LIMIT: usize = 9;
}

/// An encrypted [`Channel`] to a party that holds the pairing secret and has agreed to the terms.
pub struct Peer {
    link: Secured<Socket>,
    connected: bool,
    terms: Terms,
    timeout: Duration,
    report: Reporter,
    /// The traffic before the stage that is being reported.
    stage_start: Option<u64>,
}

impl Peer {
    /// Meets the other party while `reading` runs, and then tells it the size that `reading` gave.
    /// Returns what was read, with the other party's size. If either side fails, both get the cause.
    pub async fn meet<T>(
        meeting: Meeting,
        terms: &Terms,
        report: &Reporter,
        reading: impl Future<Output = Result<(T, u64)>>,
    ) -> Result<(Self, T, u64)> {
        let (mut pairing, mut reading) = (pin!(Self::agree(meeting, terms, report)), pin!(reading));
        let (mut peer, reading) = tokio::select! {
            peer = &mut pairing => (peer?, Either::Left(reading)),
            read = &mut reading => match read {
                Ok(read) => (pairing.await?, Either::Right(ready(Ok(read)))),
                Err(error) => {
                    report(Event::Failing(&error));
                    if let Ok(Ok(peer)) = timeout(GRACE, pairing).await {
                        peer.close(Some(&error)).await;
                    }
                    return Err(error);
                }
            },
        };
        match peer.exchange_after(reading).await {
            Ok((read, their_size)) => Ok((peer, read, their_size)),
            Err(error) => {
                peer.close(Some(&error)).await;
                Err(error)
            }
        }
    }

    async fn agree(meeting: Meeting, terms: &Terms, report: &Reporter) -> Result<Self> {
        let mut link = meeting.pair(report).await?;
        link.send(terms).await?;
        match terms.agree(&link.receive().await?) {
            Ok(terms) => {
                let connected = matches!(meeting.endpoint, Endpoint::Connect { .. });
                Ok(Self {
                    link,
                    connected,
                    terms,
                    timeout: meeting.timeout,
                    report: report.clone(),
                    stage_start: None,
                })
            }
            Err(disagreement) => {
                // The other side has both sets of terms, and names the same differences.
                link.inner.close(Some(&disagreement)).await;
                Err(disagreement.into())
            }
        }
    }

    /// Waits until both parties have done a slow step of their own, trading signs of life meanwhile.
    pub async fn together<T>(&mut self, step: impl Future<Output = Result<T>>) -> Result<T> {
        Ok(self.exchange_after(async { Ok((step.await?, 0)) }).await?.0)
    }

    async fn exchange_after<T>(&mut self, step: impl Future<Output = Result<(T, u64)>>) -> Result<(T, u64)> {
        self.stage_start = None;
        let (mut step, mut heartbeat) = (pin!(step), interval(HEARTBEAT));
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut own, mut theirs, mut heard) = (None, None, Instant::now());
        while own.is_none() || theirs.is_none() {
            tokio::select! {
                done = &mut step, if own.is_none() => {
                    let (value, number) = done?;
                    own = Some(value);
                    self.send(&Status::Ready(number)).await?;
                }
                // A status is one frame, so no part of it is lost when another branch wins.
                status = self.link.receive() => {
                    heard = Instant::now();
                    if let Status::Ready(number) = status? {
                        theirs = Some(number);
                    }
                }
                _ = heartbeat.tick(), if own.is_none() => {
                    if theirs.is_none() && heard.elapsed() > self.timeout {
                        let text = format!("the other side has been silent for {:?}; see --timeout", self.timeout);
                        return Err(kith_wire::Error::new(Code::Timeout, text).into());
                    }
                    self.send(&Status::Working).await?;
                }
            }
        }
        Ok(own.zip(theirs).expect("the loop ends when both are there"))
    }

    /// Whether this is the side that connected, which gets the result.
    pub fn connected(&self) -> bool {
        self.connected
    }

    /// The terms of both parties together.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Fresh for each meeting, and the same at both ends.
    pub fn session(&self) -> [u8; 32] {
        self.link.session.id()
    }

    pub fn sent_bytes(&self) -> u64 {
        self.link.inner.sent_bytes()
    }

    pub fn received_bytes(&self) -> u64 {
        self.link.inner.received_bytes()
    }

    /// Starts a stage whose progress is the traffic from now on.
    pub fn begin_stage(&mut self, name: &'static str, bytes: u64) {
        self.stage_start = Some(self.sent_bytes() + self.received_bytes());
        (self.report)(Event::Stage { name, bytes: Some(bytes) });
    }

    /// Ends the connection, telling the other party why if this side failed.
    pub async fn close(mut self, failure: Option<&Error>) {
        let failure = failure.map(Error::for_peer);
        if let Some(failure) = &failure {
            let _ = timeout(LAST_WORDS, self.link.abort(failure)).await;
        }
        self.link.inner.close(failure.as_ref()).await;
    }

    fn report_traffic(&self) {
        if let Some(start) = self.stage_start {
            (self.report)(Event::Progress(self.sent_bytes() + self.received_bytes() - start));
        }
    }

    /// A send often fails because the other side gave up, and then its reason is waiting to be read.
    async fn last_words(&mut self) -> kith_wire::Error {
        loop {
            match self.link.receive_bytes(u8::MAX, 0).await {
                Err(error) if error.code != Code::UnexpectedMessage => return error,
                _ => {}
            }
        }
    }
}

impl Channel for Peer {
    async fn send_frame(&mut self, frame: Vec<u8>) -> kith_wire::Result<()> {
        if let Err(failure) = self.link.send_frame(frame).await {
            return Err(timeout(LAST_WORDS, self.last_words()).await.unwrap_or(failure));
        }
        self.report_traffic();
        Ok(())
    }

    async fn receive_frame(&mut self) -> kith_wire::Result<Vec<u8>> {
        let frame = self.link.receive_frame().await?;
        self.report_traffic();
        Ok(frame)
    }
}
