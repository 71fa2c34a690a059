//! A two-party match that reveals one figure, from start to end.

mod amount;
mod ledger;

use std::fmt;

use kith_matching::circuit::{Audience, Side};
use kith_matching::figure::{Figure, Method, Query};
use kith_net::random;
use kith_psi::MAX_ITEMS;
use kith_wire::{Channel, Code};

use crate::rows::{DEFAULT_BITS_PER_SECOND, shown_size};
use crate::{
    Counts, Endpoint, Error, Event, List, Meeting, Output, Peer, Reporter, Result, Terms, Work, kind,
};
pub use amount::{Amount, DecimalMark};
pub use ledger::AmountColumn;
use ledger::Ledger;

const AMOUNTS_TERM: &str = "the side with the amounts (exactly one passes --sum-column)";
const METHOD_TERM: &str = "--engine or --protocol";
/// A run that should send more, or take longer, is announced.
const LARGE_BYTES: u64 = 50_000_000;
const LARGE_SECONDS: f64 = 2.0;

pub enum Question {
    /// How many distinct keys are common.
    Count,
    /// The total of the rows whose keys are common. Exactly one party has the column.
    Sum(Option<AmountColumn>),
    /// Whether at least this many distinct keys are common.
    Threshold(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Count(u64),
    Sum(Amount),
    Threshold(bool),
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(formatter),
            Self::Sum(sum) => sum.fmt(formatter),
            Self::Threshold(met) => formatter.write_str(if *met { "yes" } else { "no" }),
        }
    }
}

pub struct FigureJob {
    pub list: List,
    pub question: Question,
    /// `None` leaves the choice to the other party, or else to [`Query::choose`].
    pub method: Option<Method>,
    /// Whether the listening side gets the answer too.
    pub reveal_to_both: bool,
    /// The size to show the other party in place of the number of rows.
    pub pad_to: Option<u64>,
    /// In bytes. Lists that need more are refused.
    pub memory: u64,
    pub bits_per_second: Option<u64>,
    /// Gets the answer as one line.
    pub output: Output,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FigureSummary {
    pub counts: Counts,
    /// `None` for a party that gets no result.
    pub answer: Option<Answer>,
    /// The other party's rows, or the size to which it padded them.
    pub their_size: u64,
    pub method: Method,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl FigureJob {
    fn terms(&self, connects: bool) -> Terms {
        let terms = self.list.terms();
        let terms = match &self.question {
            Question::Count => terms.require("--reveal", "count"),
            Question::Sum(column) => {
                let holder = if column.is_some() == connects { "the connector" } else { "the listener" };
                terms.require("--reveal", "sum").require(AMOUNTS_TERM, holder)
            }
            Question::Threshold(least) => {
                terms.require("--reveal", "threshold").require("--threshold", least)
            }
        };
        terms
            .require("--reveal-to", if self.reveal_to_both { "both" } else { "connector" })
            .propose(METHOD_TERM, self.method.map(Method::name))
            .at_most("--memory", Some(self.memory))
            .at_most("--bandwidth", self.bits_per_second)
    }
}

/// Gives the connecting side, or both, one figure about the common keys.
/// If `interrupt` resolves first, the other party is told and nothing is written.
pub async fn match_figure(
    meeting: Meeting,
    job: FigureJob,
    report: Reporter,
    interrupt: impl Future<Output = ()>,
) -> Result<FigureSummary> {
    let connects = matches!(meeting.endpoint, Endpoint::Connect { .. });
    let terms = job.terms(connects);
    let FigureJob { mut list, reveal_to_both, pad_to, memory, output, .. } = job;
    let (figure, column) = match job.question {
        Question::Count => (Figure::Count, None),
        Question::Sum(column) => (Figure::Sum, column),
        Question::Threshold(least) => (Figure::AtLeast(least), None),
    };
    let (item_bits, has_amounts) = (list.item_bits(), column.is_some());
    let output = (connects || reveal_to_both).then_some(output);

    let checked = output.clone();
    let reading = Work::spawn(&report, move |work| {
        checked.as_ref().map(Output::stage).transpose()?;
        let ledger = Ledger::read(&mut list, column.as_ref(), memory, work)?;
        let size = shown_size(ledger.counts, pad_to)?;
        Ok(((ledger, size), size))
    });
    let mut interrupt = std::pin::pin!(interrupt);
    let (mut peer, (ledger, size), their_size) = tokio::select! {
        met = Peer::meet(meeting, &terms, &report, reading) => met?,
        () = &mut interrupt => return Err(Error::interrupted()),
    };

    let matching = async {
        if size.max(their_size) > MAX_ITEMS as u64 {
            return Err(shared(
                Code::InvalidInput,
                format!("a figure takes at most {MAX_ITEMS} rows a side"),
            ));
        }
        // The circuit grows with the cuckoo table, so where there is a choice the shorter list goes there.
        let is_cuckoo =
            if figure == Figure::Sum { has_amounts } else { (size, !connects) < (their_size, connects) };
        let (side, first, second) =
            if is_cuckoo { (Side::Second, their_size, size) } else { (Side::First, size, their_size) };
        let connector = if connects { side } else { side.other() };
        let query = Query {
            figure,
            audience: if reveal_to_both { Audience::Both } else { Audience::Only(connector) },
            session: peer.session(),
            first_items: first as usize,
            second_items: second as usize,
            item_bits,
        };
        let method = agree_on_method(&mut peer, &query, &report).await?;
        peer.begin_stage("matching", query.cost(method).traffic);
        let mut rng = random::prg();
        let outcome = query.run(&mut peer, method, side, &ledger.items, &ledger.amounts, &mut rng).await?;
        let answer = outcome.figure.map(|number| match figure {
            Figure::Count => Answer::Count(number as u64),
            Figure::Sum => Answer::Sum(Amount { units: number }),
            Figure::AtLeast(_) => Answer::Threshold(number == 1),
        });
        let writing = Work::spawn(&report, move |_| {
            let Some((output, answer)) = output.zip(answer) else { return Ok(None) };
            let mut staged = output.stage()?;
            staged.write(format!("{answer}\n").as_bytes())?;
            staged.sync().map(|()| Some(staged))
        });
        let staged = peer.together(writing).await?;
        let (counts, sent_bytes, received_bytes) = (ledger.counts, peer.sent_bytes(), peer.received_bytes());
        Ok((staged, FigureSummary { counts, answer, their_size, method, sent_bytes, received_bytes }))
    };
    let outcome = tokio::select! {
        outcome = matching => outcome,
        () = interrupt => Err(Error::interrupted()),
    };
    peer.close(outcome.as_ref().err()).await;
    let (staged, summary) = outcome?;
    report(Event::Finished);
    staged.map_or(Ok(()), |staged| staged.publish()).map(|()| summary)
}

/// An error that both parties may read.
fn shared(code: Code, text: impl Into<String>) -> Error {
    kith_wire::Error::new(code, text).into()
}

/// The connecting side chooses, so that a release can choose better without changing any message.
async fn agree_on_method(peer: &mut Peer, query: &Query, report: &Reporter) -> Result<Method> {
    let known = |name: &str| {
        Method::from_name(name)
            .ok_or_else(|| shared(Code::Misbehaved, "one side does not know the other's engine"))
    };
    let asked = peer.terms().setting(METHOD_TERM).map(known).transpose()?;
    let memory = peer.terms().limit("--memory").unwrap_or(0);
    let bandwidth = peer.terms().limit("--bandwidth").unwrap_or(DEFAULT_BITS_PER_SECOND);
    let method = if peer.connected() {
        let method = asked.unwrap_or_else(|| query.choose(memory, bandwidth));
        peer.send_bytes(kind::PLAN, method.name().as_bytes()).await?;
        method
    } else {
        known(&String::from_utf8_lossy(&peer.receive_bytes(kind::PLAN, 64).await?))?
    };
    if asked.is_some_and(|asked| asked != method) {
        return Err(shared(Code::Misbehaved, "the plan breaks the agreed terms"));
    }
    let cost = query.cost(method);
    if cost.memory > memory {
        let text = format!("lists this long need --memory {}M on both sides", cost.memory.div_ceil(1 << 20));
        return Err(shared(Code::InvalidInput, text));
    }
    if cost.traffic > LARGE_BYTES || cost.seconds(bandwidth) > LARGE_SECONDS {
        report(Event::Note(&format!(
            "with {}, expect about {:.0} MB of traffic and {:.0} s at {} Mbit/s (see --bandwidth)",
            method.name(),
            cost.traffic as f64 / 1e6,
            cost.seconds(bandwidth).ceil(),
            bandwidth as f64 / 1e6,
        )));
    }
    Ok(method)
}
