//! A matchmaker's room under any run of requests from its two parties. Nothing may panic, and under `fair`
//! the result stays shut, since no party here ever passes the audit.
#![no_main]

use borsh::BorshDeserialize;
use kith_matching::aided::messages::{Enter, Founding, Reply, Request};
use kith_matching::aided::{Guarantee, Room, Seal, Stream, Upload};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    drop((Enter::try_from_slice(data), Reply::try_from_slice(data), Room::try_from_slice(data)));
    let Some((flags, mut rest)) = data.split_first() else { return };
    let guarantee = Guarantee::ALL[usize::from(flags % 4)];
    let founding =
        Founding { guarantee, parties: 2, charter: vec![0; Seal::NOTE_BYTES], token: String::new() };
    let mut room = Room::new(founding, &[0; 32], [1; 32], 0, 100).unwrap();
    let seats = [room.sit(&[2; 32]).unwrap(), room.sit(&[3; 32]).unwrap()];
    while let Ok((second, request)) = <(bool, Request)>::deserialize(&mut rest) {
        let seat = seats[usize::from(second)];
        let _ = match request {
            Request::Object(note) => room.object(&note),
            Request::Sit { holder } => room.sit(&holder).map(drop),
            Request::Post { place, note } => room.post(seat, place, &note),
            Request::Upload { stream, length, strength } => room
                .begin_upload(seat, &Upload { stream, length, strength, complete: false }, 1 << 36)
                .and_then(|()| room.finish_upload(seat, stream)),
            Request::Fetch { stream, .. } => room.source(seat, stream).map(drop),
            Request::Commit => room.padded_length().map(|_| room.commitment = Some([4; 32])),
            Request::Approve => room.approve(seat),
            Request::Leave { cause } => room.leave(seat, cause.as_deref()),
            Request::Secret | Request::Reveal { .. } | Request::Watch { .. } | Request::Chunk(_) => Ok(()),
        };
        if guarantee == Guarantee::Fair {
            let streams = [Stream::Marks, Stream::Common, Stream::Labels, Stream::Digests];
            assert!(
                room.secret(seat).is_err()
                    && streams.iter().all(|stream| room.source(seat, *stream).is_err())
            );
        }
    }
});
