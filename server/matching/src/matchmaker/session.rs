//! One party's connection. It holds no state that the store does not.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::ready;
use futures::{FutureExt, StreamExt, stream};
use kith_crypto::Block;
use kith_matching::aided::messages::{Enter, Reply, Request, Rules, VERSION};
use kith_matching::aided::{CHUNK, Room, Stream, Upload, chunk_count, chunk_length, marks, misbehaved};
use kith_net::Socket;
use kith_wire::{Channel, Code, Error, Message, Result, decode};
use tokio::time::timeout;

use super::Service;
use super::rooms::Handle;
use super::store::{Chunk, lost};

const HEARTBEAT: Duration = Duration::from_millis(500);
const FIRST_WORDS: Duration = Duration::from_secs(10);

struct Session<'a> {
    service: Arc<Service>,
    socket: &'a mut Socket,
    handle: Arc<Handle>,
}

pub async fn serve(service: Arc<Service>, mut socket: Socket) {
    let Err(mut error) = converse(service, &mut socket).await;
    if error.code == Code::Internal {
        // The cause may name a path or a host.
        tracing::error!(%error, "a request failed");
        error.message = "the matchmaker's storage failed; its log has the cause".into();
    }
    socket.refuse(&error).await;
}

/// Waits for `work`, and shows the party meanwhile that the matchmaker is alive.
async fn alive<T>(socket: &mut Socket, work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    loop {
        match timeout(HEARTBEAT, &mut work).await {
            Ok(result) => return result,
            Err(_) => socket.send(&Reply::Working).await?,
        }
    }
}

async fn converse(service: Arc<Service>, socket: &mut Socket) -> Result<std::convert::Infallible> {
    socket.set_timeout(Some(FIRST_WORDS));
    let first = socket.receive_bytes(Enter::KIND, Enter::LIMIT).await.map_err(|error| match error.code {
        Code::UnexpectedMessage => Error::new(error.code, "this is a matchmaker; reach it with --via"),
        _ => error,
    })?;
    if first.first() != Some(&VERSION) {
        let text =
            format!("the matchmaker speaks version {VERSION} of its protocol, and this party does not");
        return Err(Error::new(Code::UnsupportedVersion, text));
    }
    let enter: Enter = decode(&first, "the first message")?;
    socket.set_timeout(Some(Duration::from_secs(service.settings.step_seconds)));
    let (handle, room) =
        alive(socket, service.blocking(move |service| service.rooms.enter(service, &enter))).await?;
    let Room { guarantee, parties, charter, .. } = room;
    socket.send(&Reply::Room(Rules { guarantee, parties, charter })).await?;

    let mut session = Session { service, socket, handle };
    let seat = loop {
        match session.socket.receive().await? {
            Request::Sit { holder } => break session.update(move |room| room.sit(&holder)).await?.1,
            Request::Object(note) => drop(session.update(move |room| room.object(&note)).await?),
            _ => return Err(unexpected()),
        }
        session.socket.send(&Reply::Done).await?;
    };
    session.socket.send(&Reply::Number(seat.into())).await?;
    loop {
        let request = session.socket.receive().await?;
        session.answer(seat, request).await?;
    }
}

fn unexpected() -> Error {
    Error::new(Code::UnexpectedMessage, "a request came out of order")
}

impl Session<'_> {
    async fn work<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Service, &Handle) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let handle = self.handle.clone();
        alive(self.socket, self.service.blocking(move |service| job(service, &handle))).await
    }

    /// One at a time in a room. A party that waits its turn holds no thread, so it cannot stall other rooms.
    async fn long_work<T: Send + 'static>(
        &mut self,
        job: impl FnOnce(&Service, &Handle) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = alive(self.socket, self.handle.turn.clone().lock_owned().map(Ok)).await?;
        self.work(move |service, handle| {
            let _turn = turn;
            job(service, handle)
        })
        .await
    }

    async fn load(&mut self) -> Result<Room> {
        self.work(|service, handle| service.rooms.load(handle)).await
    }

    async fn update<T: Send + 'static>(
        &mut self,
        change: impl Fn(&mut Room) -> Result<T> + Send + 'static,
    ) -> Result<(Room, T)> {
        self.work(move |service, handle| service.rooms.update(handle, change)).await
    }

    async fn answer(&mut self, seat: u8, request: Request) -> Result<()> {
        let done = |_| Reply::Done;
        let reply = match request {
            Request::Watch { revision } => self.watch(revision).await?,
            Request::Post { place, note } => {
                done(self.update(move |room| room.post(seat, place, &note)).await?)
            }
            Request::Approve => done(self.update(move |room| room.approve(seat)).await?),
            Request::Leave { cause } => {
                done(self.update(move |room| room.leave(seat, cause.as_deref())).await?)
            }
            Request::Upload { stream, length, strength } => {
                self.upload(seat, Upload { stream, length, strength, complete: false }).await?;
                done(self.update(move |room| room.finish_upload(seat, stream)).await?)
            }
            Request::Fetch { stream, from } => return self.fetch(seat, stream, from).await,
            Request::Commit => Reply::Hash(self.long_work(Service::commit).await?),
            Request::Reveal { key } => self
                .long_work(move |service, handle| service.audit(handle, seat, key))
                .await
                .map(|()| Reply::Done)?,
            Request::Secret => Reply::Hash(self.load().await?.secret(seat)?),
            Request::Sit { .. } | Request::Object(_) | Request::Chunk(_) => return Err(unexpected()),
        };
        self.socket.send(&reply).await
    }

    /// Changes through another matchmaker wake nobody here, so the party asks again after a short wait.
    async fn watch(&mut self, revision: u64) -> Result<Reply> {
        let handle = self.handle.clone();
        let changed = handle.changed.notified();
        let mut board = self.load().await?.board;
        if board.revision == revision && timeout(HEARTBEAT, changed).await.is_ok() {
            board = self.load().await?.board;
        }
        Ok(Reply::Board(board))
    }

    async fn upload(&mut self, seat: u8, upload: Upload) -> Result<()> {
        let (stream, length, limit) = (upload.stream, upload.length, self.service.settings.max_room_bytes);
        let (room, ()) = self.update(move |room| room.begin_upload(seat, &upload, limit)).await?;
        let mut intake = Intake { room, next: Chunk { seat, stream, number: 0 }, length, last: None };
        intake = self.work(move |service, _| intake.resume(service).map(|()| intake)).await?;
        let first = intake.next.number;
        self.socket.send(&Reply::Number(first)).await?;
        // One chunk is stored while the next arrives.
        let mut storing = ready(Ok(intake)).boxed();
        for _ in first..chunk_count(length) {
            let Request::Chunk(bytes) = self.socket.receive().await? else { return Err(unexpected()) };
            let mut intake = storing.await?;
            let store = move |service: &Service| intake.store(service, &bytes).map(|()| intake);
            storing = self.service.blocking(store).boxed();
        }
        alive(self.socket, storing).await.map(drop)
    }

    async fn fetch(&mut self, seat: u8, stream: Stream, from: u64) -> Result<()> {
        let room = Arc::new(self.load().await?);
        let (seat, length) = room.source(seat, stream)?;
        if matches!(stream, Stream::Shuffled | Stream::Order) {
            let room = room.clone();
            self.long_work(move |service, handle| service.shuffle(handle, &room)).await?;
        }
        self.socket.send(&Reply::Number(length)).await?;
        let (service, threads) = (self.service.clone(), self.service.pool.current_num_threads());
        let read = move |number| {
            let (room, chunk) = (room.clone(), Chunk { seat, stream, number });
            service.blocking(move |service| {
                let store = &service.rooms.store;
                if stream != Stream::Marks {
                    return store.get(&room, chunk, stream.chunk_bytes(CHUNK))?.ok_or_else(lost);
                }
                let own = Chunk { stream: Stream::Labels, ..chunk };
                service.pool.install(|| store.marks(&room, seat, &store.labels(&room, own, CHUNK)?))
            })
        };
        let mut chunks = stream::iter(from..chunk_count(length)).map(read).buffered(threads + 1);
        while let Some(bytes) = alive(self.socket, async { chunks.next().await.transpose() }).await? {
            self.socket.send(&Reply::Bytes(bytes)).await?;
        }
        Ok(())
    }
}

/// An upload under way.
struct Intake {
    room: Room,
    next: Chunk,
    length: u64,
    last: Option<Block>,
}

impl Intake {
    /// Chunks are stored in order, so the first missing one can be found by halving.
    fn resume(&mut self, service: &Service) -> Result<()> {
        let (store, chunk) = (&service.rooms.store, |number| Chunk { number, ..self.next });
        let (mut stored, mut beyond) = (0, chunk_count(self.length));
        while stored < beyond {
            let middle = stored.midpoint(beyond);
            if store.get(&self.room, chunk(middle), 1)?.is_some() {
                stored = middle + 1
            } else {
                beyond = middle
            }
        }
        if stored > 0 && self.is_labels() {
            let read = |number| store.labels(&self.room, chunk(number), CHUNK);
            let before =
                stored.checked_sub(2).map(read).transpose()?.and_then(|labels| labels.last().copied());
            let labels = read(stored - 1)?;
            // The last chunk may have been stored but not indexed.
            self.index(service, stored - 1, before, &labels)?;
            self.last = labels.last().copied();
        }
        self.next.number = stored;
        Ok(())
    }

    fn is_labels(&self) -> bool {
        matches!(self.next.stream, Stream::Labels | Stream::Digests)
    }

    fn index(&self, service: &Service, number: u64, before: Option<Block>, labels: &[Block]) -> Result<()> {
        if self.next.stream != Stream::Labels {
            return Ok(());
        }
        service.rooms.store.index(
            &self.room,
            self.next.seat,
            before,
            labels,
            number + 1 == chunk_count(self.length),
        )
    }

    fn store(&mut self, service: &Service, bytes: &[u8]) -> Result<()> {
        if bytes.len() != self.next.stream.chunk_bytes(chunk_length(self.length, self.next.number)) {
            return Err(misbehaved("a chunk has the wrong length"));
        }
        let (before, labels) =
            (self.last, if self.is_labels() { bytemuck::pod_collect_to_vec(bytes) } else { Vec::new() });
        // In Fig. 4, repeats would let a party follow its labels through the shuffle.
        marks::check_ascending(&mut self.last, &labels)?;
        // Two connections could otherwise splice their uploads, and so repeat labels after all.
        if !service.rooms.store.put(&self.room, self.next, bytes)? {
            return Err(Error::new(Code::Busy, "another connection is uploading for this party"));
        }
        self.index(service, self.next.number, before, &labels)?;
        self.next.number += 1;
        Ok(())
    }
}
