//! The part of a third or fourth server, which holds one XOR share of a side's table ("PIR-PSI", section 8).

use kith_crypto::block::xor_into;
use kith_crypto::dpf::Side;
use kith_crypto::hash::Hash;
use kith_wire::{Channel, Code, Error, Result};

use crate::Scanner;
use crate::messages::{SharePad, ShareRequest, Terms, kind};

/// Answers one request from the leader. `take_pad` hands over the helper's pad for a binding, at most once.
pub async fn serve<Pad: Future<Output = Result<SharePad>>>(
    leader: &mut impl Channel,
    request: ShareRequest,
    side: Side,
    take_pad: impl FnOnce(Hash) -> Pad,
    scanner: &impl Scanner,
) -> Result<()> {
    let terms = Terms::check(request.statement, request.session)?;
    let keys = terms.receive_keys(leader).await?;
    let pad = take_pad(terms.binding(&keys)).await?;
    // Holding both sides' roots would show this server the positions.
    let ((Side::First, Some(root_seed), None) | (Side::Second, None, Some(root_seed))) =
        (side, request.root_seed, pad.root_seed)
    else {
        return Err(Error::new(
            Code::Internal,
            "the leader and the helper list this share holder on the wrong side",
        ));
    };
    let mut answers = scanner.scan(&terms, terms.open_keys(&keys, &root_seed, side)).await?;
    // A bare share of the answers would show the leader the positions.
    xor_into(&mut answers, &terms.size().expand(&pad.pad_seed, "z"));
    leader.send_bytes(kind::ANSWER, &answers).await
}
