//! Progress for the caller, and work on other threads that stops when nobody waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kith_contacts::SkipReason;

use crate::{Error, Result};

#[non_exhaustive]
pub enum Event<'a> {
    /// Something that the user should know.
    Note(&'a str),
    /// A row whose key cannot be read.
    Skipped { line: u64, column: &'a str, value: &'a str, reason: SkipReason },
    /// A stage begins, which is `bytes` long if that is known.
    Stage { name: &'static str, bytes: Option<u64> },
    /// The stage has come this many bytes.
    Progress(u64),
    /// No stage follows, and the output may now go to the terminal.
    Finished,
    /// This party has failed, and waits a moment for the other one, only to tell it.
    Failing(&'a Error),
}

pub type Reporter = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// What a blocking job gets: a way to report, and to learn that it may stop.
pub struct Work {
    pub report: Reporter,
    abandoned: Arc<AtomicBool>,
}

struct AbandonOnDrop(Arc<AtomicBool>);

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Work {
    /// Starts `job` on its own thread at once. Dropping the future makes [`Work::check`] fail there.
    pub fn spawn<T: Send + 'static, F: FnOnce(&Work) -> Result<T> + Send + 'static>(
        report: &Reporter,
        job: F,
    ) -> impl Future<Output = Result<T>> + Send + use<T, F> {
        let guard = AbandonOnDrop(Arc::default());
        let work = Self { report: report.clone(), abandoned: guard.0.clone() };
        let thread = tokio::task::spawn_blocking(move || job(&work));
        async move {
            let _guard = guard;
            thread.await.unwrap_or_else(|error| match error.try_into_panic() {
                Ok(panic) => std::panic::resume_unwind(panic),
                Err(_) => Err(Error::interrupted()),
            })
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.abandoned.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    pub fn note(&self, text: &str) {
        (self.report)(Event::Note(text));
    }
}
