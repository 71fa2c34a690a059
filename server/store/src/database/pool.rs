//! A few connections, and the one place where transactions run and are retried.

use std::sync::Arc;
use std::time::Duration;

use kith_wire::Result;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::connection::{Access, Connection, Failure, Outcome, Part, fatal};

const PAUSES_MS: [u64; 5] = [0, 50, 100, 250, 600];
/// No retry starts later than this, so that time-outs do not add up.
const RETRY_WINDOW: Duration = Duration::from_secs(15);
const QUEUE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Connector = Arc<dyn Fn(Part) -> Outcome<Box<dyn Connection>> + Send + Sync>;

pub(super) struct Pool {
    connector: Connector,
    part: Part,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

impl Pool {
    pub fn new(connector: Connector, part: Part, size: usize) -> Arc<Self> {
        Arc::new(Self { connector, part, turns: Arc::new(Semaphore::new(size)), idle: Mutex::default() })
    }

    /// Runs `work` atomically. A commit whose reply is lost may have happened: work on the log is
    /// idempotent and runs again, while work on quotas is not, and fails.
    pub async fn transaction<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl Fn(&mut dyn Connection) -> Outcome<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let idempotent = self.part == Part::Log;
        self.run(move |db| {
            db.begin(access)?;
            let value = work(db)?;
            let doubtful =
                |failure: Failure| Failure { transient: failure.transient && idempotent, ..failure };
            db.query("COMMIT", &[]).map_err(doubtful)?;
            Ok(value)
        })
        .await
    }

    /// Each attempt has a blocking thread, so cancelling a caller never leaves a transaction open.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Fn(&mut dyn Connection) -> Outcome<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (work, started, mut pauses) = (Arc::new(work), Instant::now(), PAUSES_MS.into_iter());
        loop {
            let turn = tokio::time::timeout(QUEUE_TIMEOUT, self.turns.clone().acquire_owned()).await;
            let turn = turn.map_err(|_| fatal("it is overloaded: no connection came free in time"))?;
            let (pool, work) = (self.clone(), work.clone());
            let attempt = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                pool.attempt(&*work)
            });
            match (attempt.await.map_err(fatal)?, pauses.next()) {
                (Err(failure), Some(pause)) if failure.transient && started.elapsed() < RETRY_WINDOW => {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }

    fn attempt<T>(&self, work: impl Fn(&mut dyn Connection) -> Outcome<T>) -> Outcome<T> {
        let idle = self.idle.lock().pop();
        let mut connection = idle.map_or_else(|| (self.connector)(self.part), Ok)?;
        let outcome = work(&mut *connection);
        // Dropping a failed connection rolls it back. If the server restarted, the idle ones are dead too.
        match &outcome {
            Ok(_) => self.idle.lock().push(connection),
            Err(failure) if failure.transient => self.idle.lock().clear(),
            Err(_) => {}
        }
        outcome
    }
}
