//! Rooms in Redis or Redis Cluster, which also intersects them (§4.2 of the paper).
//!
//! Besides its chunks, each party has a set for each of 1024 prefixes. The sets of one prefix share a hash
//! tag, and so a node. Every set holds the empty string, so that a lost set is not taken for an empty one.

use std::time::Duration;

use kith_crypto::Block;
use kith_crypto::hash::Hash;
use kith_matching::aided::{Guarantee, Room, Stream, chunk_count, marks};
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use redis::cluster::{ClusterClient, ClusterConnection, cluster_pipe};
use redis::{Client, Cmd, Connection, FromRedisValue, RedisError, RedisResult, cmd, pipe};

use super::settings::invalid;
use super::store::{Chunk, Store, instance, lost, read_record, write_record};

const PREFIX_BITS: u32 = 10;
const PREFIXES: usize = 1 << PREFIX_BITS;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);
const IDLE_CONNECTIONS: usize = 32;

/// Records and their list share a hash tag, so that one script changes both.
const ROOMS: &str = "kith1:{rooms}";
const REPLACE: &str = "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
    if ARGV[2] == '' then redis.call('DEL', KEYS[1]) redis.call('ZREM', KEYS[2], ARGV[4]) return 1 end
    redis.call('SET', KEYS[1], ARGV[2], 'EXAT', ARGV[3]) redis.call('ZADD', KEYS[2], ARGV[3], ARGV[4]) return 1";
const INTERSECT: &str = "if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('SINTERSTORE', unpack(KEYS)) redis.call('EXPIREAT', KEYS[1], ARGV[1]) end return {}";

enum Server {
    Single(Box<Client>),
    Cluster(Box<ClusterClient>),
}

enum Link {
    Single(Box<Connection>),
    Cluster(Box<ClusterConnection>),
}

pub struct Redis {
    server: Server,
    idle: Mutex<Vec<Link>>,
}

fn failed(error: RedisError) -> Error {
    Error::new(Code::Internal, format!("Redis failed: {error}"))
}

fn connect(client: &Client) -> RedisResult<Connection> {
    let connection = client.get_connection_with_timeout(CONNECT_TIMEOUT)?;
    connection.set_read_timeout(Some(ANSWER_TIMEOUT))?;
    connection.set_write_timeout(Some(ANSWER_TIMEOUT))?;
    Ok(connection)
}

fn prefix(label: Block) -> usize {
    (label >> (Block::BITS - PREFIX_BITS)) as usize
}

fn record_key(id: &Hash) -> String {
    format!("{ROOMS}:{}", hex::encode(id))
}

fn chunk_key(room: &Room, chunk: Chunk) -> String {
    format!("kith1:{}:{}", instance(room), chunk.name())
}

/// One partition's sets: the intersection's, and then each party's.
fn set_keys(room: &Room, prefix: usize) -> Vec<String> {
    let tag = format!("kith1:{{{}:{prefix}}}", instance(room));
    let seats = (0..room.parties).map(|seat| format!("{tag}:{seat}"));
    [format!("{tag}:common")].into_iter().chain(seats).collect()
}

fn with_members(name: &str, key: &str, labels: &[Block]) -> Cmd {
    let mut command = cmd(name);
    command.arg(key).arg("");
    for label in labels {
        command.arg(&label.to_le_bytes()[..]);
    }
    command
}

impl Redis {
    /// `urls` are separated by commas. Whether they are a cluster is asked of the first that answers.
    pub fn open(urls: &str) -> Result<Self> {
        let urls: Vec<&str> = urls.split(',').map(str::trim).collect();
        let open = |url: &&str| -> RedisResult<Server> {
            let client = Client::open(*url)?;
            let about: String = cmd("INFO").arg("cluster").query(&mut connect(&client)?)?;
            if !about.contains("cluster_enabled:1") {
                return Ok(Server::Single(client.into()));
            }
            let cluster = ClusterClient::builder(urls.clone()).connection_timeout(CONNECT_TIMEOUT);
            cluster.response_timeout(ANSWER_TIMEOUT).build().map(Box::new).map(Server::Cluster)
        };
        let server = urls[1..].iter().fold(open(&urls[0]), |server, url| server.or_else(|_| open(url)));
        let server =
            server.map_err(|error| invalid(format!("cannot use the Redis given by `redis`: {error}")))?;
        let store = Self { server, idle: Mutex::default() };
        store.rooms().map(|_| store)
    }

    /// Runs the commands as one pipeline. A connection that fails is not used again.
    fn run<T: FromRedisValue>(&self, commands: impl IntoIterator<Item = Cmd>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut link = match (idle, &self.server) {
            (Some(link), _) => link,
            (None, Server::Single(client)) => Link::Single(connect(client).map_err(failed)?.into()),
            (None, Server::Cluster(client)) => Link::Cluster(client.get_connection().map_err(failed)?.into()),
        };
        let commands = commands.into_iter();
        let answers = match &mut link {
            Link::Single(link) => commands.fold(&mut pipe(), |all, next| all.add_command(next)).query(link),
            Link::Cluster(link) => {
                commands.fold(&mut cluster_pipe(), |all, next| all.add_command(next)).query(link)
            }
        };
        let mut idle = self.idle.lock();
        if answers.is_ok() && idle.len() < IDLE_CONNECTIONS {
            idle.push(link);
        }
        answers.map_err(failed)
    }

    fn one<T: FromRedisValue>(&self, command: &mut Cmd) -> Result<T> {
        self.run([std::mem::take(command)]).map(|(answer,)| answer)
    }

    fn swap(&self, id: &Hash, old: Option<&Room>, new: Option<&Room>) -> Result<bool> {
        let [old_record, new_record] = [old, new].map(|room| room.map(write_record).unwrap_or_default());
        let mut script = cmd("EVAL");
        script.arg(REPLACE).arg(2).arg(record_key(id)).arg(ROOMS).arg(old_record).arg(new_record);
        self.one(script.arg(new.map_or(0, |room| room.expires)).arg(&id[..]))
    }
}

impl Store for Redis {
    fn rooms(&self) -> Result<Vec<Hash>> {
        self.one::<u64>(cmd("ZREMRANGEBYSCORE").arg(ROOMS).arg(0).arg(super::unix_time()))?;
        let ids: Vec<Vec<u8>> = self.one(cmd("ZRANGE").arg(ROOMS).arg(0).arg(-1))?;
        Ok(ids.into_iter().filter_map(|id| id.try_into().ok()).collect())
    }

    fn load(&self, id: &Hash) -> Result<Option<Room>> {
        self.one::<Option<Vec<u8>>>(cmd("GET").arg(record_key(id)))?.as_deref().map(read_record).transpose()
    }

    fn replace(&self, id: &Hash, old: Option<&Room>, new: &Room) -> Result<bool> {
        self.swap(id, old, Some(new))
    }

    fn delete(&self, id: &Hash, room: &Room) -> Result<()> {
        let mut keys: Vec<String> = (0..PREFIXES).flat_map(|prefix| set_keys(room, prefix)).collect();
        for (seat, state) in (0..).zip(&room.board.seats) {
            for upload in &state.uploads {
                let made = [Stream::Common, Stream::Shuffled, Stream::Order];
                let made = made.into_iter().filter(|_| seat == 0 && upload.stream == Stream::Labels);
                for stream in made.chain([upload.stream]) {
                    let chunks = (0..chunk_count(upload.length)).map(|number| Chunk { seat, stream, number });
                    keys.extend(chunks.map(|chunk| chunk_key(room, chunk)));
                }
            }
        }
        self.run::<()>(keys.iter().map(|key| std::mem::take(cmd("UNLINK").arg(key))))?;
        self.swap(id, Some(room), None).map(drop)
    }

    fn put(&self, room: &Room, chunk: Chunk, bytes: &[u8]) -> Result<bool> {
        self.one(cmd("SET").arg(chunk_key(room, chunk)).arg(bytes).arg("NX").arg("EXAT").arg(room.expires))
    }

    fn get(&self, room: &Room, chunk: Chunk, limit: usize) -> Result<Option<Vec<u8>>> {
        let bytes: Vec<u8> = self.one(cmd("GETRANGE").arg(chunk_key(room, chunk)).arg(0).arg(limit - 1))?;
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    fn index(
        &self,
        room: &Room,
        seat: u8,
        before: Option<Block>,
        mut labels: &[Block],
        ends: bool,
    ) -> Result<()> {
        if room.guarantee == Guarantee::SizeHiding {
            return Ok(());
        }
        let begun = before.map(prefix);
        let last = labels.last().filter(|_| !ends).map_or(PREFIXES - 1, |label| prefix(*label));
        let mut commands = Vec::new();
        for current in begun.unwrap_or(0)..=last {
            let key = &set_keys(room, current)[1 + usize::from(seat)];
            // Adding to a set that was lost half way would hide the loss.
            if Some(current) == begun && !self.one::<bool>(cmd("EXISTS").arg(key))? {
                return Err(lost());
            }
            let members;
            (members, labels) = labels.split_at(labels.partition_point(|label| prefix(*label) == current));
            commands.push(with_members("SADD", key, members));
            commands.push(std::mem::take(cmd("EXPIREAT").arg(key).arg(room.expires)));
        }
        self.run(commands)
    }

    fn marks(&self, room: &Room, _seat: u8, labels: &[Block]) -> Result<Vec<u8>> {
        let mut common = vec![0; labels.len().div_ceil(8)];
        for seat in 0..room.parties {
            // A party without labels has no sets.
            if room.finished(seat, Stream::Labels)?.length == 0 {
                return Ok(common);
            }
        }
        let commands = labels.chunk_by(|one, next| prefix(*one) == prefix(*next)).flat_map(|members| {
            let keys = set_keys(room, prefix(members[0]));
            let intersect =
                std::mem::take(cmd("EVAL").arg(INTERSECT).arg(keys.len()).arg(&keys).arg(room.expires));
            [intersect, with_members("SMISMEMBER", &keys[0], members)]
        });
        let answers: Vec<Vec<bool>> = self.run(commands)?;
        if answers.iter().any(|found| found.first() == Some(&false)) {
            return Err(lost());
        }
        let found = answers.iter().flat_map(|found| found.iter().skip(1));
        (0..).zip(found).filter(|(_, found)| **found).for_each(|(place, _)| marks::set(&mut common, place));
        Ok(common)
    }
}
