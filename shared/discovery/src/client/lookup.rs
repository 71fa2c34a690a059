//! The client's part in one lookup: "PIR-PSI", Figure 2.

use kith_contacts::RULES_VERSION;
use kith_crypto::block::{read_block, xor_into};
use kith_crypto::dpf::Corrections;
use kith_crypto::noise::{Handshake, PublicKey, Role, Session};
use kith_crypto::oprf::Blinds;
use kith_crypto::{Block, Cipher, Prg, Seed};
use kith_wire::{Channel, Code, Error, Result, encode};
use zeroize::Zeroizing;

use super::assignment::Assignment;
use crate::helper::wrong_helper_key;
use crate::masking::{self, Permutation, Vector};
use crate::messages::{Hello, INNER_PSIS, Offer, Receipt, Since, Terms, VERSION, Wishes, kind};
use crate::record::Locator;
use crate::table::{Placement, Scope, fingerprint};

/// What the table holds for a contact.
pub enum Answer {
    Absent,
    Cell(Vec<u8>),
    /// Its queries did not fit, and padding went in its place.
    Unchecked,
}

/// A lookup whose terms both servers have stated alike.
pub struct Opened {
    pub terms: Terms,
    helper: Session,
}

pub async fn open(
    leader: &mut impl Channel,
    helper_key: &PublicKey,
    class: usize,
    since: Option<Since>,
    token: Option<String>,
    rng: &mut Prg,
) -> Result<Opened> {
    let wishes = Wishes {
        versions: vec![VERSION],
        identifier_rules: vec![RULES_VERSION],
        inner_psis: INNER_PSIS.iter().map(|(number, _)| *number).collect(),
        class: class as u32,
        extensions: Vec::new(),
    };
    let mut handshake = Handshake::new(Role::Client { server: helper_key }, &wishes.prologue(), rng);
    let hello =
        Hello { wishes, since, token, handshake: handshake.write(&[]).map_err(|_| wrong_helper_key())? };
    leader.send(&hello).await?;

    let Offer { statement, handshake: reply } = leader.receive().await?;
    if handshake.read(&reply).map_err(|_| wrong_helper_key())? != encode(&statement) {
        return Err(Error::new(Code::TablesDiffer, "the leader and the helper describe different tables"));
    }
    let table = &statement.table;
    if table.format.rules != RULES_VERSION {
        return Err(Error::new(Code::UnsupportedVersion, "the table spells identifiers by other rules"));
    }
    let covers_the_gap = match table.scope {
        Scope::Full => true,
        Scope::ChangedSince { day } => {
            since.is_some_and(|since| since.history == table.history && day <= since.day)
        }
    };
    if statement.class as usize != class || !covers_the_gap {
        return Err(Error::new(
            Code::Misbehaved,
            "the servers offered another lookup than the one asked for",
        ));
    }
    let terms = Terms::check(statement, Terms::session(&statement, [&hello.handshake, &reply]))?;
    Ok(Opened { terms, helper: handshake.finish()? })
}

/// Runs the OPRF on `inputs`, padded to the size class, or on nothing if they are empty.
pub async fn evaluate(
    leader: &mut impl Channel,
    mut inputs: Vec<Vec<u8>>,
    class: usize,
    rng: &mut Prg,
) -> Result<Vec<Locator>> {
    let real = inputs.len();
    // Padding goes through every step, so that the time taken shows no more than the size does.
    inputs.resize_with(if real == 0 { 0 } else { class }, || rng.bytes(16));
    let blinds = Blinds::random(inputs.len(), rng);
    leader.send_bytes(kind::BLINDED, blinds.blind(&inputs).as_flattened()).await?;
    let evaluated = leader.receive_exact(kind::EVALUATED, 32 * inputs.len()).await?;
    let outputs = Zeroizing::new(blinds.finalize(&inputs, evaluated.as_chunks().0)?);
    let mut locators: Vec<_> = outputs.iter().map(Locator::blinded).collect();
    locators.truncate(real);
    Ok(locators)
}

/// A lookup whose keys and masks are with the servers.
pub struct Queried {
    terms: Terms,
    answers: Vec<Answer>,
    /// What was asked for each place of the class, padding included.
    digests: Zeroizing<Vec<Block>>,
    r: Vector,
}

impl Opened {
    pub async fn query(
        mut self,
        leader: &mut impl Channel,
        contacts: &[Block],
        rng: &mut Prg,
    ) -> Result<Queried> {
        let terms = self.terms;
        let mut digests = Zeroizing::new(rng.blocks(terms.class()));
        digests[..contacts.len()].copy_from_slice(contacts);
        let (indexes, pi) = assign(&terms, &mut digests, rng)?;
        let answer = |(contact, asked)| if contact == asked { Answer::Absent } else { Answer::Unchecked };
        let answers = contacts.iter().zip(digests.iter()).map(answer).collect();

        let [w1, w2]: [Zeroizing<Seed>; 2] = [rng.array(), rng.array()].map(Zeroizing::new);
        let cipher_key = rng.block();
        let root_seeds = [&masking::root_seed(&w2), &masking::root_seed(&w1)];
        let corrections =
            Corrections::generate(&Cipher::new(cipher_key), terms.grid.key_shape(), &indexes, root_seeds);
        let keys = [&cipher_key.to_le_bytes()[..], &corrections.encode()].concat();
        let masks = masking::client(&w1, &w2, &pi, terms.size());

        let for_helper = Zeroizing::new([&terms.binding(&keys)[..], &w1[..], &masks.p0].concat());
        let for_leader = Zeroizing::new([&w2[..], bytemuck::cast_slice(masks.pi2.images())].concat());
        leader.send_bytes(kind::KEYS, &keys).await?;
        leader.send_bytes(kind::SEALED, &self.helper.seal(&for_helper)).await?;
        leader.send_bytes(kind::LEADER_SECRETS, &for_leader).await?;
        Ok(Queried { terms, answers, digests, r: masks.r })
    }
}

/// Swaps a digest that does not fit for fresh padding: an abort or a retry would tell the servers about it.
fn assign(terms: &Terms, digests: &mut [Block], rng: &mut Prg) -> Result<(Zeroizing<Vec<u64>>, Permutation)> {
    let placement = Placement::new(terms.statement.table.geometry);
    let mut assignment = Assignment::new(terms.grid);
    for (contact, mut positions) in placement.positions(digests).into_iter().enumerate() {
        while !assignment.add(contact, positions) {
            digests[contact] = rng.block();
            positions = placement.positions(&digests[contact..=contact])[0];
        }
    }
    let (indexes, images) = assignment.finish();
    Ok((Zeroizing::new(indexes), Permutation::new(images)?))
}

impl Queried {
    /// The answer for each contact, and the quota that is left.
    pub async fn intersect(
        mut self,
        leader: &mut impl Channel,
        rng: &mut Prg,
    ) -> Result<(Vec<Answer>, Option<u64>)> {
        let width = self.terms.size().width;
        let mask = |place: usize| &self.r[place * width..][..width];
        let item = |place| Block::from(fingerprint(self.digests[place / 3])) ^ read_block(mask(place));
        let items = Zeroizing::new((0..3 * self.terms.class()).map(item).collect::<Vec<_>>());
        let matches = kith_psi::receive(leader, &self.terms.psi_parameters(), &items, rng).await?;
        let Receipt { quota_left } = leader.receive().await?;

        for kith_psi::Match { index, mut payload } in matches {
            if let Some(answer @ Answer::Absent) = self.answers.get_mut(index / 3) {
                xor_into(&mut payload, &mask(index)[16..]);
                *answer = Answer::Cell(payload);
            }
        }
        Ok((self.answers, quota_left))
    }
}
