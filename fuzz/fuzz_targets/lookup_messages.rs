//! Arbitrary frames as each message of a lookup. A statement that passes its check has sizes that can be computed.
#![no_main]

use futures::executor::block_on;
use kith_discovery::leader::check_wishes;
use kith_discovery::messages::{Hello, Offer, Open, Receipt, SharePad, ShareRequest, Statement, Terms};
use kith_wire::memory::pair;
use kith_wire::{Channel, Message, decode};

fn receive<M: Message>(frame: &[u8]) -> Option<M> {
    let (mut near, mut far) = pair();
    block_on(far.send_frame(frame.to_vec())).unwrap();
    far.close();
    block_on(near.receive()).ok()
}

fn check(statement: Statement) {
    if let Ok(terms) = Terms::check(statement, [0; 32]) {
        let bytes = terms.helper_secrets_bytes() + terms.grid.key_shape().encoded_length();
        assert!(bytes < 1 << 30, "{statement:?}");
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    drop(receive::<Hello>(data).map(|hello| check_wishes(&hello.wishes, 1, 1)));
    drop((receive::<Receipt>(data), receive::<SharePad>(data)));
    receive::<Open>(data).into_iter().flat_map(|open| open.candidates).for_each(check);
    receive::<Offer>(data).into_iter().for_each(|offer| check(offer.statement));
    receive::<ShareRequest>(data).into_iter().for_each(|request| check(request.statement));
    decode(data, "a statement").into_iter().for_each(check);
});
