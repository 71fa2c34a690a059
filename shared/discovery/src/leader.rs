//! The leader's part in a lookup: server #2 of "PIR-PSI", Figure 2.

use futures::future::try_join;
use kith_crypto::block::{read_block, xor_into};
use kith_crypto::dpf::Side;
use kith_crypto::noise::Session;
use kith_crypto::oprf::Element;
use kith_crypto::{Prg, Seed};
use kith_wire::{Channel, Code, Error, Result};
use zeroize::Zeroizing;

use crate::Scanner;
use crate::masking::{self, Permutation};
use crate::messages::{Hello, Offer, Open, Receipt, ShareRequest, Statement, Terms, VERSION, Wishes, kind};
use crate::plan::is_class;
use crate::table::Mode;

/// What a lookup needs from the leader's process.
pub trait Host: Scanner {
    /// Takes `contacts` from the account's quota, and gives what is left if there is a quota.
    fn charge(&self, contacts: u64) -> impl Future<Output = Result<Option<u64>>> + Send;

    fn evaluate(
        &self,
        mode: Mode,
        blinded: Vec<Element>,
    ) -> impl Future<Output = Result<Vec<Element>>> + Send;
}

/// The links of one lookup. Share holders come in order: the helper's side, then the leader's.
pub struct Links<L> {
    pub helper: L,
    pub share_holders: Vec<L>,
}

/// Refuses a client that this leader cannot serve, before any work is done for it.
pub fn check_wishes(wishes: &Wishes, identifier_rules: u16, inner_psi: u8) -> Result<()> {
    let unsupported = |what: &str, ours: u16| {
        let text = format!(
            "the service uses {what} {ours}, which this client does not support: update the older one"
        );
        Err(Error::new(Code::UnsupportedVersion, text))
    };
    if !wishes.versions.contains(&VERSION) {
        unsupported("protocol version", VERSION)
    } else if !wishes.identifier_rules.contains(&identifier_rules) {
        unsupported("identifier rules of version", identifier_rules)
    } else if !wishes.inner_psis.contains(&inner_psi) {
        unsupported("inner PSI", inner_psi.into())
    } else if !is_class(wishes.class as usize) {
        Err(Error::new(Code::Misbehaved, "the size class is not a power of two from 4 to 16,384"))
    } else {
        Ok(())
    }
}

/// Serves one lookup on whichever of `candidates` the helper also holds.
pub async fn serve(
    client: &mut impl Channel,
    links: &mut Links<impl Channel>,
    hello: Hello,
    candidates: Vec<Statement>,
    host: &impl Host,
    rng: &mut Prg,
) -> Result<()> {
    let open = Open { wishes: hello.wishes, handshake: hello.handshake, candidates };
    links.helper.send(&open).await?;
    let offer: Offer = links.helper.receive().await?;
    if !open.candidates.contains(&offer.statement) {
        return Err(Error::new(Code::TablesDiffer, "the leader's and the helper's tables differ"));
    }
    let terms =
        Terms::check(offer.statement, Terms::session(&offer.statement, [&open.handshake, &offer.handshake]))?;
    let size = terms.size();

    let quota_left = if terms.statement.table.format.mode == Mode::Plain {
        // A cheating client reads one XOR of entries with each answer, so each one counts.
        let quota_left = host.charge(size.records as u64).await?;
        client.send(&offer).await?;
        quota_left
    } else {
        client.send(&offer).await?;
        evaluate_blinded(client, &terms, host).await?
    };
    let psi = kith_psi::Sender::open(client, &terms.psi_parameters(), rng).await?;

    let keys = terms.receive_keys(client).await?;
    let sealed =
        client.receive_exact(kind::SEALED, Session::sealed_length(terms.helper_secrets_bytes())).await?;
    let secrets = Zeroizing::new(client.receive_exact(kind::LEADER_SECRETS, 16 + 4 * size.records).await?);
    let (w2, pi2) = secrets.split_first_chunk::<16>().expect("the length was checked");
    let pi2 = Permutation::new(pi2.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())?;

    links.helper.send_bytes(kind::KEYS, &keys).await?;
    links.helper.send_bytes(kind::SEALED, &sealed).await?;
    // The OT rounds run while the servers scan.
    let (mut masked, psi) =
        try_join(gather(links, &terms, &keys, w2, &pi2, host), psi.extend(client)).await?;

    let items: Vec<_> = masked.chunks_exact(size.width).map(read_block).collect();
    let cells: Vec<u8> =
        masked.chunks_exact_mut(size.width).flat_map(|record| &record[16..]).copied().collect();
    psi.finish(client, &items, &cells).await?;
    client.send(&Receipt { quota_left }).await
}

async fn evaluate_blinded(client: &mut impl Channel, terms: &Terms, host: &impl Host) -> Result<Option<u64>> {
    let blinded = client.receive_bytes(kind::BLINDED, 32 * terms.class()).await?;
    if !blinded.is_empty() && blinded.len() != 32 * terms.class() {
        return Err(Error::new(
            Code::Malformed,
            "the blinded batch is truncated: it must fill the size class",
        ));
    }
    let blinded: Vec<Element> = blinded.as_chunks().0.to_vec();
    let quota_left = host.charge(blinded.len() as u64).await?;
    client
        .send_bytes(
            kind::EVALUATED,
            host.evaluate(terms.statement.table.format.mode, blinded).await?.as_flattened(),
        )
        .await?;
    Ok(quota_left)
}

/// Adds up every server's answers, which leaves the entries under the client's masks.
async fn gather(
    links: &mut Links<impl Channel>,
    terms: &Terms,
    keys: &[u8],
    w2: &Seed,
    pi2: &Permutation,
    host: &impl Host,
) -> Result<Vec<u8>> {
    let (size, root_seed) = (terms.size(), masking::root_seed(w2));
    for (link, root_seed) in links.share_holders.iter_mut().zip([None, Some(root_seed)]) {
        link.send(&ShareRequest { statement: terms.statement, session: terms.session, root_seed }).await?;
        link.send_bytes(kind::KEYS, keys).await?;
    }
    let (mut answers, from_helper) = try_join(
        host.scan(terms, terms.open_keys(keys, &root_seed, Side::First)),
        links.helper.receive_exact(kind::ANSWER, 2 * size.bytes()),
    )
    .await?;
    let (p1, p2) = from_helper.split_at(size.bytes());
    masking::leader(&mut answers, w2, pi2, p1, p2, size);
    for link in &mut links.share_holders {
        xor_into(&mut answers, &link.receive_exact(kind::ANSWER, size.bytes()).await?);
    }
    Ok(answers)
}
