mod answers;
mod privacy;

use futures::executor::block_on;
use futures::future::try_join;
use kith_crypto::{Block, Prg};
use kith_psi::{Match, Parameters, Protocol, Sender, receive};
use kith_wire::Result;
use kith_wire::memory::{MemoryChannel, pair};

const PROTOCOLS: [Protocol; 2] = [Protocol::Kkrt, Protocol::OtPhasing];

fn parameters(
    protocol: Protocol,
    receiver_items: usize,
    sender_items: usize,
    payload_bytes: usize,
) -> Parameters {
    Parameters { protocol, session: [1; 32], receiver_items, sender_items, payload_bytes, item_bits: 128 }
}

struct Run {
    matches: Vec<Match>,
    receiver: MemoryChannel,
    sender: MemoryChannel,
}

fn run(parameters: &Parameters, wanted: &[Block], held: &[Block], payloads: &[u8], seed: u8) -> Result<Run> {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let (mut receiver, mut sender) = pair();
    let mut rng = Prg::new([seed; 16]);
    let mut sender_rng = rng.fork();
    let sending = async {
        let opened = Sender::open(&mut sender, parameters, &mut sender_rng).await?;
        opened.extend(&mut sender).await?.finish(&mut sender, held, payloads).await
    };
    let (matches, ()) =
        block_on(sendable(try_join(receive(&mut receiver, parameters, wanted, &mut rng), sending)))?;
    Ok(Run { matches, receiver, sender })
}
