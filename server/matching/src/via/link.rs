//! A party's connection to the matchmaker. It blocks, and after a break it reconnects and carries on.

use std::time::{Duration, Instant};

use kith_crypto::hash::{Hash, hash};
use kith_matching::aided::messages::{Enter, Founding, Reply, Request, Rules, VERSION};
use kith_matching::aided::{CHUNK, Stream, Strength, chunk_count, chunk_length, misbehaved};
use kith_net::Socket;
use kith_wire::{Channel, Code, Message};
use tokio::runtime::Runtime;

use super::Venue;
use crate::{Error, Event, Result, Work};

const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// How long a matchmaker that has never answered may take to, unless the venue says.
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LAST_WORDS: Duration = Duration::from_secs(10);

pub struct Link<'a> {
    venue: &'a Venue,
    work: &'a Work,
    socket: Option<Socket>,
    runtime: Runtime,
    /// Until the room has been entered.
    founding: Option<Founding>,
    pub rules: Rules,
    /// When to stop waiting even for a matchmaker that shows signs of life.
    deadline: Option<Instant>,
    /// With the seat's number, once there is one.
    seated: Option<(Hash, u64)>,
    chunks_moved: u64,
    earlier_traffic: (u64, u64),
}

pub fn unexpected() -> Error {
    misbehaved("the matchmaker gave an answer that its protocol does not allow").into()
}

impl<'a> Link<'a> {
    /// Enters the room, which is created from `founding` if this party is the first.
    pub fn enter(venue: &'a Venue, founding: Founding, work: &'a Work) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let mut link = Self {
            venue,
            work,
            socket: None,
            runtime: runtime.map_err(|error| Error::own("it cannot use the network", error))?,
            founding: Some(founding),
            rules: Rules { guarantee: venue.guarantee, parties: venue.parties, charter: Vec::new() },
            deadline: None,
            seated: None,
            chunks_moved: 0,
            earlier_traffic: (0, 0),
        };
        link.persist(|_| Ok(()))?;
        Ok(link)
    }

    pub fn sit(&mut self, holder: Hash) -> Result<u8> {
        match self.ask(&Request::Sit { holder })? {
            Reply::Number(seat) if seat < self.venue.parties.into() => {
                self.seated = Some((holder, seat));
                Ok(seat as u8)
            }
            _ => Err(unexpected()),
        }
    }

    /// Bytes sent and received.
    pub fn traffic(&self) -> (u64, u64) {
        let now =
            self.socket.as_ref().map_or((0, 0), |socket| (socket.sent_bytes(), socket.received_bytes()));
        (self.earlier_traffic.0 + now.0, self.earlier_traffic.1 + now.1)
    }

    fn connect(&mut self) -> Result<()> {
        let Venue { url, dialer, room, secret, .. } = self.venue;
        self.socket = Some(self.runtime.block_on(dialer.connect(url, self.patience()?))?);
        self.send(&Enter {
            version: VERSION,
            room: hash("kith room name", &[room.as_bytes()]),
            pass: hash("kith room pass", &[secret.bytes(), room.as_bytes()]),
            founding: self.founding.clone(),
        })?;
        let Reply::Room(rules) = self.reply()? else { return Err(unexpected()) };
        if self.founding.take().is_some() {
            self.rules = rules;
        } else if self.rules != rules {
            return Err(Error::own(
                "its room expired",
                "the room has expired, and a new one has its name; start again",
            ));
        }
        if let Some((holder, seat)) = self.seated {
            self.send(&Request::Sit { holder })?;
            if self.number()? != seat {
                return Err(unexpected());
            }
        }
        Ok(())
    }

    /// Repeats `step` on a new connection until it ends, or gets nowhere for too long.
    fn persist<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let (mut stalled, mut told) = (None, false);
        loop {
            self.work.check()?;
            let (moved, was_open) = (self.chunks_moved, self.socket.is_some());
            let error = match if was_open { Ok(()) } else { self.connect() }.and_then(|()| step(self)) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            (self.earlier_traffic, self.socket) = (self.traffic(), None);
            let since = stalled.filter(|_| moved == self.chunks_moved).unwrap_or_else(Instant::now);
            stalled = Some(since);
            let patience =
                if self.founding.is_some() { self.venue.wait.unwrap_or(FIRST_WAIT) } else { Duration::MAX };
            if !error.code.is_transient() || since.elapsed() >= patience.min(self.venue.timeout) {
                return Err(error);
            }
            // The matchmaker drops a connection that idles while this party computes, which needs no note.
            if !was_open && !std::mem::replace(&mut told, true) {
                self.work.note(&format!("{}; trying again", error.message));
            }
            std::thread::sleep(RETRY_PAUSE.max(since.elapsed() / 20));
        }
    }

    /// How long the next frame may take.
    fn patience(&self) -> Result<Duration> {
        let Some(deadline) = self.deadline else { return Ok(self.venue.timeout) };
        let left = deadline.checked_duration_since(Instant::now());
        Ok(left.ok_or_else(|| kith_wire::Error::new(Code::Timeout, "the matchmaker took too long"))?)
    }

    fn open_socket(&mut self) -> Result<(&Runtime, &mut Socket)> {
        let patience = self.patience()?;
        let socket = self.socket.as_mut().expect("steps run on an open connection");
        socket.set_timeout(Some(patience));
        Ok((&self.runtime, socket))
    }

    fn send(&mut self, message: &impl Message) -> Result<()> {
        let (runtime, socket) = self.open_socket()?;
        Ok(runtime.block_on(socket.send(message))?)
    }

    fn reply(&mut self) -> Result<Reply> {
        loop {
            self.work.check()?;
            let (runtime, socket) = self.open_socket()?;
            match runtime.block_on(socket.receive())? {
                Reply::Working => {}
                reply => return Ok(reply),
            }
        }
    }

    fn number(&mut self) -> Result<u64> {
        if let Reply::Number(number) = self.reply()? { Ok(number) } else { Err(unexpected()) }
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.persist(|link| link.send(request).and_then(|()| link.reply()))
    }

    /// For last words, which are not worth waiting for a matchmaker that is down, or that was caught and stalls.
    pub fn tell(&mut self, request: &Request) {
        self.deadline = Some(Instant::now() + LAST_WORDS.min(self.venue.timeout));
        let say = |link: &mut Self| link.send(request).and_then(|()| link.reply());
        if self.socket.is_none() || say(self).is_err() {
            let _ = self.connect().and_then(|()| say(self));
        }
    }

    fn show(&self, stream: Stream, number: u64) -> Result<()> {
        (self.work.report)(Event::Progress(number * stream.chunk_bytes(CHUNK) as u64));
        self.work.check()
    }

    /// Sends the chunks that the matchmaker lacks.
    pub fn upload(
        &mut self,
        (stream, length, strength): (Stream, u64, Strength),
        chunk: impl Fn(u64) -> Result<Vec<u8>>,
    ) -> Result<()> {
        (self.work.report)(Event::Stage { name: "sending", bytes: Some(stream.bytes(length)) });
        let mut stored = 0;
        self.persist(|link| {
            link.send(&Request::Upload { stream, length, strength })?;
            let first = link.number()?.min(chunk_count(length));
            // Only stored chunks are progress: a full disk takes the same ones for ever.
            link.chunks_moved += first.saturating_sub(stored);
            stored = stored.max(first);
            for number in first..chunk_count(length) {
                link.send(&Request::Chunk(chunk(number)?))?;
                link.show(stream, number)?;
            }
            link.reply().map(drop)
        })
    }

    /// Visits each chunk once and in order. Its length has been checked.
    pub fn fetch(
        &mut self,
        stream: Stream,
        length: u64,
        mut visit: impl FnMut(u64, Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        (self.work.report)(Event::Stage { name: "fetching", bytes: Some(stream.bytes(length)) });
        let mut from = 0;
        self.persist(|link| {
            link.send(&Request::Fetch { stream, from })?;
            if link.number()? != length {
                return Err(misbehaved(
                    "a stream has the wrong length: the matchmaker or the other side cheated",
                )
                .into());
            }
            while from < chunk_count(length) {
                match link.reply()? {
                    Reply::Bytes(bytes) if bytes.len() == stream.chunk_bytes(chunk_length(length, from)) => {
                        visit(from, bytes)?
                    }
                    _ => return Err(unexpected()),
                }
                from += 1;
                link.chunks_moved += 1;
                link.show(stream, from - 1)?;
            }
            Ok(())
        })
    }
}
