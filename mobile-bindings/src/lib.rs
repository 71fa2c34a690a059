//! [`kith_bindings::Session`] on a thread of its own, for React Native.
//!
//! Everything crosses inside [`Request`] and [`Reply`]. The generated JSI code never frees its copy of a bare string
//! argument or of a thrown error, so those would leak, and keep the address book in memory.

use std::sync::mpsc;
use std::thread;

use futures::channel::oneshot;
use kith_bindings::{Action, FileOptions, Session};

uniffi::setup_scaffolding!();

/// A method of the session, with its arguments.
#[derive(uniffi::Enum)]
pub enum Request {
    ReadValues {
        values: String,
        region: Option<String>,
    },
    ReadFile {
        file: Vec<u8>,
        region: Option<String>,
        columns: Vec<String>,
        separator: Option<String>,
        header: Option<String>,
    },
    Start {
        helper_key: String,
        state: Option<String>,
    },
    Begin {
        token: Option<String>,
    },
    Deliver {
        frame: Vec<u8>,
    },
    Step,
    Finish,
}

#[derive(uniffi::Enum)]
pub enum Reply {
    Done,
    Text(String),
    Count(u32),
    Frame(Vec<u8>),
    /// The JSON of the session's failure.
    Failure(String),
    /// Why the session cannot go on.
    Crash(String),
}

/// Dropping it ends the thread and frees the session, once the request in hand is done.
#[derive(uniffi::Object)]
pub struct Worker {
    requests: mpsc::Sender<(Request, oneshot::Sender<Reply>)>,
}

#[uniffi::export]
impl Worker {
    #[uniffi::constructor]
    pub fn spawn() -> Self {
        let (requests, queue) = mpsc::channel::<(Request, oneshot::Sender<Reply>)>();
        // A thread that cannot start drops the queue, which `ask` reports.
        let _ = thread::Builder::new().name("kith".into()).spawn(move || {
            let mut session = Session::default();
            for (request, replies) in queue {
                let reply = perform(&mut session, request);
                let _ = replies.send(reply.unwrap_or_else(|failure| Reply::Failure(failure.to_json())));
            }
        });
        Self { requests }
    }

    /// JavaScript's thread polls this future, so it only waits.
    pub async fn ask(&self, request: Request) -> Reply {
        let (replies, reply) = oneshot::channel();
        let _ = self.requests.send((request, replies));
        reply.await.unwrap_or_else(|_| Reply::Crash("its thread has stopped".into()))
    }
}

fn perform(session: &mut Session, request: Request) -> kith_bindings::Result<Reply> {
    match request {
        Request::ReadValues { values, region } => {
            session.read_values(&values, region.as_deref()).map(Reply::Text)
        }
        Request::ReadFile { file, region, columns, separator, header } => {
            session.read_file(&file, &FileOptions { region, columns, separator, header }).map(Reply::Text)
        }
        Request::Start { helper_key, state } => {
            let mut seed = [0; 16];
            if let Err(error) = getrandom::fill(&mut seed) {
                return Ok(Reply::Crash(format!("the system gave no randomness: {error}")));
            }
            session.start(&helper_key, state.as_deref(), seed).map(Reply::Count)
        }
        Request::Begin { token } => session.begin(token).map(|()| Reply::Done),
        Request::Deliver { frame } => session.deliver(frame).map(|()| Reply::Done),
        Request::Step => Ok(match session.step()? {
            Action::Send(frame) => Reply::Frame(frame),
            Action::Receive => Reply::Text("receive".into()),
            Action::Close => Reply::Text("close".into()),
            Action::Enter(phase) => Reply::Text(phase.name().into()),
        }),
        Request::Finish => session.finish().map(Reply::Text),
    }
}
