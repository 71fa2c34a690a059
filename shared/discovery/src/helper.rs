//! The helper's part in a lookup: server #1 of "PIR-PSI", Figure 2.

use kith_crypto::Prg;
use kith_crypto::block::xor_into;
use kith_crypto::dpf::Side;
use kith_crypto::noise::{Handshake, Role, SecretKey, Session};
use kith_wire::{Channel, Code, Error, Result, encode};
use zeroize::Zeroizing;

use crate::messages::{Offer, Open, SharePad, Statement, Terms, kind};
use crate::{Scanner, leader, masking};

/// Answers one lookup, once: the session and the client's seed end with this call.
///
/// `statement` describes the helper's own table. Share holders come in order: the helper's side, then the leader's.
pub async fn serve(
    leader: &mut impl Channel,
    share_holders: &mut [impl Channel],
    open: &Open,
    statement: Statement,
    key: &SecretKey,
    scanner: &impl Scanner,
    rng: &mut Prg,
) -> Result<()> {
    leader::check_wishes(&open.wishes, statement.table.format.rules, statement.inner_psi)?;
    let mut handshake = Handshake::new(Role::Server { own: key }, &open.wishes.prologue(), rng);
    handshake.read(&open.handshake).map_err(|_| wrong_helper_key())?;
    let offer = Offer { statement, handshake: handshake.write(&encode(&statement))? };
    let terms = Terms::check(statement, Terms::session(&statement, [&open.handshake, &offer.handshake]))?;
    let size = terms.size();
    leader.send(&offer).await?;

    let keys = terms.receive_keys(leader).await?;
    let sealed =
        leader.receive_exact(kind::SEALED, Session::sealed_length(terms.helper_secrets_bytes())).await?;
    let mut secrets = Zeroizing::new(handshake.finish()?.open(&sealed)?);
    let (binding, rest) = secrets.split_first_chunk_mut::<32>().expect("the length was checked");
    let (w1, p2) = rest.split_first_chunk_mut::<16>().expect("the length was checked");
    if *binding != terms.binding(&keys) {
        return Err(Error::new(
            Code::Misbehaved,
            "the keys are not those that the client sealed for the helper",
        ));
    }

    let root_seed = masking::root_seed(w1);
    for (link, root_seed) in share_holders.iter_mut().zip([Some(root_seed), None]) {
        let pad_seed = rng.array();
        link.send(&SharePad { binding: *binding, pad_seed, root_seed }).await?;
        xor_into(p2, &size.expand(&pad_seed, "z"));
    }
    let answers =
        Zeroizing::new(scanner.scan(&terms, terms.open_keys(&keys, &root_seed, Side::Second)).await?);
    xor_into(p2, &answers);
    let p1 = masking::helper(w1, terms.class(), size, rng);
    leader.send_bytes(kind::ANSWER, &[&p1[..], p2].concat()).await
}

pub(crate) fn wrong_helper_key() -> Error {
    Error::new(Code::WrongHelperKey, "the helper does not hold the key that this client was given")
}
