//! The two-party protocols side by side, over the encrypted sockets of `kith match` but without its files.

pub mod circuits;
mod naive;
mod parties;

use std::sync::Arc;

use anyhow::{Result, ensure};
use kith_crypto::Block;
use kith_matching::{Plan, Protocol, Sizes};

use crate::relay::Link;
use crate::{Report, Section};
use parties::{Measurement, Method};

const MEMORY: u64 = 512 << 20;
const MIB: f64 = (1 << 20) as f64;

pub struct Options {
    pub receiver_items: u64,
    pub sender_items: u64,
    /// Each is measured on loopback, and the first on the links too.
    pub item_bits: Vec<u32>,
    pub protocols: Vec<Protocol>,
    pub links: Vec<Link>,
    /// A case whose bytes alone would keep a link busy for longer is left out.
    pub longest_seconds: f64,
}

/// Table 7 of "Faster Private Set Intersection Based on OT Extension", which gives delays one way:
/// gigabit LAN, 802.11g, a WAN within a country, one between countries, and HSDPA.
pub fn paper_links() -> Vec<Link> {
    let links = [(0.2, 1000.0), (0.2, 54.0), (10.0, 25.0), (50.0, 10.0), (500.0, 3.6)];
    links.map(|(one_way_ms, megabits)| Link::new(2.0 * one_way_ms, megabits)).into()
}

/// Table 5 of the KKRT paper and Table 8 of the Phasing paper, in MiB.
fn paper_mebibytes(protocol: Protocol, sizes: Sizes) -> Option<f64> {
    let figures = match (protocol, sizes.item_bits) {
        (Protocol::Kkrt, _) => [8.06, 127.2, 1955.2],
        (Protocol::OtPhasing, 32) => [8.74, 136.8, 1494.4],
        (Protocol::OtPhasing, 64) => [18.34, 290.4, 3952.0],
        (Protocol::OtPhasing, 128) => [20.74, 367.2, 5795.2],
        _ => return None,
    };
    let both = |items: u64| [sizes.receiver_items, sizes.sender_items] == [items; 2];
    Some(figures[[1 << 16, 1 << 20, 1 << 24].into_iter().position(both)?])
}

/// `announce` is told each case as it starts.
pub async fn run(options: &Options, announce: impl Fn(&str)) -> Result<Report> {
    let mut report = Report::default();
    let Options { receiver_items, sender_items, .. } = *options;
    report.section("sets").add("receiver_items", receiver_items).add("sender_items", sender_items);
    let on_loopback = options.item_bits.iter().map(|bits| (*bits, None));
    let on_links = options
        .item_bits
        .iter()
        .take(1)
        .flat_map(|bits| options.links.iter().map(|link| (*bits, Some(*link))));
    for (item_bits, link) in on_loopback.chain(on_links) {
        let sizes = Sizes { receiver_items, sender_items, item_bits };
        let sets = Arc::new(Sets::new(sizes)?);
        let name = |method: &str| {
            format!("{method}, {item_bits} bits, {}", link.map_or("loopback".into(), |link| link.to_string()))
        };
        let baseline = parties::measure(Method::Naive, &sets, link).await?;
        add(report.section(name("naive hashing (insecure)")), &baseline, &baseline);
        for &protocol in &options.protocols {
            let (plan, name) = (Plan::fitting(protocol, sizes, MEMORY)?, name(protocol.name()));
            let on_the_wire = link.map_or(0.0, |link| 8.0 * plan.traffic() as f64 / link.bits_a_second);
            if on_the_wire > options.longest_seconds {
                report.section(name).add("not_run_as_its_bytes_take_s", on_the_wire);
                continue;
            }
            announce(&name);
            let measured = parties::measure(Method::Private(plan), &sets, link).await?;
            let section = report.section(name);
            add(section, &measured, &baseline);
            if let Some(paper) = paper_mebibytes(protocol, sizes).filter(|_| link.is_none()) {
                section.add("paper_mib", paper).add("traffic_to_paper", measured.bytes as f64 / MIB / paper);
            }
        }
    }
    Ok(report)
}

fn add(section: &mut Section, measured: &Measurement, baseline: &Measurement) {
    section
        .add("wall_s", measured.seconds.wall)
        .add("wall_to_naive", measured.seconds.wall / baseline.seconds.wall)
        .add("cpu_of_both_s", measured.seconds.cpu)
        .add("traffic_mib", measured.bytes as f64 / MIB);
}

/// The sender's first `common` items are the receiver's last.
struct Sets {
    receiver: Vec<Block>,
    sender: Vec<Block>,
    common: usize,
}

impl Sets {
    fn new(sizes: Sizes) -> Result<Self> {
        let Sizes { receiver_items, sender_items, item_bits } = sizes;
        let common = receiver_items.min(sender_items).div_ceil(2);
        let (first_sent, mask) = (receiver_items - common, Block::MAX >> (Block::BITS - item_bits));
        ensure!(
            Block::from(first_sent + sender_items) <= mask,
            "{item_bits} bits are too few for so many items"
        );
        // Multiplying by an odd number permutes the items of any length.
        let odd = kith_net::random::prg().block() | 1;
        let items = |first: u64, count: u64| {
            (first..first + count).map(|number| odd.wrapping_mul(number.into()) & mask).collect()
        };
        Ok(Self {
            receiver: items(0, receiver_items),
            sender: items(first_sent, sender_items),
            common: common as usize,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn every_protocol_is_checked_and_reported_or_said_to_be_left_out() {
        let options = Options {
            receiver_items: 300,
            sender_items: 200,
            item_bits: vec![32],
            protocols: Protocol::ALL.into(),
            links: vec![Link::new(2.0, 80.0)],
            longest_seconds: 0.05,
        };
        let report = run(&options, |_| ()).await.unwrap().to_json();
        let traffic = |protocol: &str| {
            report[format!("{protocol}, 32 bits, loopback")]["traffic_mib"].as_f64().unwrap()
        };
        assert!(
            ["naive hashing (insecure)", "ecdh", "kkrt", "ot-phasing", "ot-hashing", "bloom"]
                .map(traffic)
                .is_sorted()
        );
        assert!(report["kkrt, 32 bits, 2 ms, 80 Mbit/s"]["wall_s"].is_f64());
        assert!(report["bloom, 32 bits, 2 ms, 80 Mbit/s"]["not_run_as_its_bytes_take_s"].is_f64());
    }
}
