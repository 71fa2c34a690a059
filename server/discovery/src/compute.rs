//! The threads that do the heavy work. Scans take turns, and each one uses all of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kith_crypto::dpf;
use kith_discovery::Scanner;
use kith_discovery::messages::Terms;
use kith_table::Kernel;
use kith_wire::{Code, Error, Result};
use prometheus_client::metrics::histogram::Histogram;
use tokio::sync::{Mutex, oneshot};

use crate::directory::Pin;

pub struct Compute {
    pool: rayon::ThreadPool,
    kernel: Kernel,
    /// Cloned by every scan that is waiting or running.
    turn: Arc<Mutex<()>>,
    /// A moving average.
    scan_micros: AtomicU64,
    scan_seconds: Histogram,
}

impl Compute {
    /// Zero threads means one for each core.
    pub fn new(threads: usize, scan_seconds: Histogram) -> Result<Self> {
        // Without a handler, a panic in one job would end the process.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).build();
        let pool =
            pool.map_err(|error| Error::new(Code::Internal, format!("cannot start threads: {error}")))?;
        Ok(Self {
            pool,
            kernel: Kernel::best(),
            turn: Arc::default(),
            scan_micros: AtomicU64::new(0),
            scan_seconds,
        })
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.pool.spawn_fifo(move || drop(sender.send(work())));
        result.await.map_err(|_| Error::new(Code::Internal, "a computation failed"))
    }

    /// About how long a scan would wait for its turn now.
    pub fn backlog(&self) -> Duration {
        Duration::from_micros((Arc::strong_count(&self.turn) as u64 - 1) * self.scan_micros.load(Relaxed))
    }
}

/// Scans whichever of some pinned tables the terms name.
pub struct PinnedScanner<'a> {
    pub compute: &'a Compute,
    pub pins: Vec<Pin>,
}

impl Scanner for PinnedScanner<'_> {
    async fn scan(&self, terms: &Terms, keys: dpf::Keys) -> Result<Vec<u8>> {
        let pin = self.pins.iter().find(|pin| pin.info() == terms.statement.table).cloned();
        let pin = pin.ok_or_else(|| Error::new(Code::TablesDiffer, "the servers' tables differ"))?;
        let (compute, grid, kernel) = (self.compute, terms.grid, self.compute.kernel);
        // The turn goes with the work, which carries on even if the lookup is dropped.
        let turn = compute.turn.clone().lock_owned().await;
        let scan = move || {
            let (_turn, started) = (turn, Instant::now());
            (pin.scan(&grid, &keys, kernel), started.elapsed())
        };
        let (records, elapsed) = compute.run(scan).await?;
        compute.scan_seconds.observe(elapsed.as_secs_f64());
        compute
            .scan_micros
            .store((7 * compute.scan_micros.load(Relaxed) + elapsed.as_micros() as u64) / 8, Relaxed);
        Ok(records)
    }
}
