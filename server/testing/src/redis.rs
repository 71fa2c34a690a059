//! Real Redis servers on loopback.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::free_port;

const SLOTS: usize = 16_384;
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(50);

/// One server or a cluster. Dropping it stops them and deletes their data.
pub struct Redis {
    nodes: Vec<Node>,
}

struct Node {
    process: Child,
    port: u16,
    bus_port: u16,
    _folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self { nodes: vec![Node::start(false)] }
    }

    /// Primaries only, with equal shares of the slots.
    pub fn start_cluster(size: usize) -> Self {
        let cluster = Self { nodes: (0..size).map(|_| Node::start(true)).collect() };
        for (place, node) in cluster.nodes.iter().enumerate() {
            let slots = (place * SLOTS / size..(place + 1) * SLOTS / size).map(|slot| slot.to_string());
            node.ask(&format!("CLUSTER ADDSLOTS {}", slots.collect::<Vec<_>>().join(" ")));
            node.ask(&format!("CLUSTER SET-CONFIG-EPOCH {}", place + 1));
        }
        for (place, node) in cluster.nodes.iter().enumerate() {
            for other in &cluster.nodes[..place] {
                node.ask(&format!("CLUSTER MEET 127.0.0.1 {} {}", other.port, other.bus_port));
            }
        }
        until(|| cluster.ask_each("CLUSTER INFO").iter().all(|info| info.contains("cluster_state:ok")));
        cluster
    }

    /// The first node's.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.nodes[0].port)
    }

    /// Each node's answer to a command whose words are separated by spaces.
    pub fn ask_each(&self, command: &str) -> Vec<String> {
        self.nodes.iter().map(|node| node.ask(command)).collect()
    }
}

fn until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "Redis did not become ready");
        std::thread::sleep(PAUSE);
    }
}

impl Node {
    fn start(clustered: bool) -> Self {
        // Another process can take a port first.
        (0..5).find_map(|_| Self::try_start(clustered)).expect("redis-server starts")
    }

    fn try_start(clustered: bool) -> Option<Self> {
        let (folder, port, bus_port) =
            (tempfile::tempdir().expect("a temporary folder"), free_port(), free_port());
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--logfile", "log", "--port", &port.to_string()]);
        if clustered {
            command.args(["--cluster-enabled", "yes", "--cluster-node-timeout", "60000"]);
            command.args(["--cluster-port", &bus_port.to_string()]);
        }
        let log = folder.path().join("log");
        let process = command.current_dir(&folder).stdin(Stdio::null()).spawn();
        let process = process.expect("these tests need redis-server 7 or later on PATH");
        let (mut node, mut is_ready) = (Self { process, port, bus_port, _folder: folder }, false);
        until(|| {
            is_ready =
                std::fs::read_to_string(&log).is_ok_and(|log| log.contains("Ready to accept connections"));
            is_ready || node.process.try_wait().is_ok_and(|ended| ended.is_some())
        });
        is_ready.then_some(node)
    }

    fn ask(&self, command: &str) -> String {
        let mut client = Command::new("redis-cli");
        let output = client.args(["-p", &self.port.to_string()]).args(command.split(' ')).output();
        String::from_utf8_lossy(&output.expect("these tests need redis-cli on PATH").stdout).trim().into()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
