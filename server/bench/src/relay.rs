//! A TCP relay on loopback that behaves like a slower, longer link.

use std::io;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

const CHUNK_BYTES: usize = 16 << 10;
/// The sender may run this far ahead of the link, which hides the timer's coarseness.
const BUFFERED: Duration = Duration::from_millis(20);

/// The same in both directions. TCP's slow start and losses are not modelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub round_trip: Duration,
    pub bits_a_second: f64,
}

impl Link {
    pub fn new(round_trip_ms: f64, megabits: f64) -> Self {
        Self { round_trip: Duration::from_secs_f64(round_trip_ms / 1e3), bits_a_second: megabits * 1e6 }
    }
}

impl FromStr for Link {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = match text {
            "wan" => Some((80.0, 100.0)),
            "mobile" => Some((150.0, 5.0)),
            _ => {
                text.split_once(':').and_then(|(delay, rate)| Some((delay.parse().ok()?, rate.parse().ok()?)))
            }
        };
        let numbers =
            numbers.filter(|(delay, rate)| (0.0..=10_000.0).contains(delay) && (0.01..=1e6).contains(rate));
        numbers
            .map(|(delay, rate)| Self::new(delay, rate))
            .ok_or("give wan, mobile, or milliseconds and Mbit/s, such as 80:100")
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ms, {} Mbit/s", self.round_trip.as_secs_f64() * 1e3, self.bits_a_second / 1e6)
    }
}

/// Each connection gets a link of its own. Dropping the relay stops it taking new ones.
pub struct Relay {
    pub address: SocketAddr,
    accepting: JoinHandle<()>,
}

impl Relay {
    /// Relays to `port` on loopback.
    pub async fn start(port: u16, link: Link) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let accepting = tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(connect(near, port, link));
            }
        });
        Ok(Self { address, accepting })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn connect(near: TcpStream, port: u16, link: Link) -> io::Result<()> {
    let far = TcpStream::connect(("127.0.0.1", port)).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    // TCP's own handshake.
    tokio::time::sleep(link.round_trip).await;
    let ((from_near, to_near), (from_far, to_far)) = (near.into_split(), far.into_split());
    let (outward, inward) = tokio::join!(carry(from_near, to_far, link), carry(from_far, to_near, link));
    outward.and(inward)
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, link: Link) -> io::Result<()> {
    let (sender, mut in_flight) = mpsc::channel::<(Instant, Vec<u8>)>(4096);
    let depart = async move {
        let (mut free_at, mut buffer) = (Instant::now(), vec![0; CHUNK_BYTES]);
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            free_at = free_at.max(Instant::now())
                + Duration::from_secs_f64(8.0 * length as f64 / link.bits_a_second);
            if sender.send((free_at + link.round_trip / 2, buffer[..length].to_vec())).await.is_err() {
                break;
            }
            if free_at > Instant::now() + BUFFERED {
                sleep_until(free_at - BUFFERED / 2).await;
            }
        }
    };
    let arrive = async move {
        while let Some((due, bytes)) = in_flight.recv().await {
            if due > Instant::now() {
                sleep_until(due).await;
            }
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    tokio::join!(depart, arrive).1
}
