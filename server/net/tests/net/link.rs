use kith_crypto::noise::SecretKey;
use kith_net::{Dialer, link};
use kith_wire::{Channel, Code};

use crate::{PATIENCE, answer, listen, pair};

fn keys() -> [SecretKey; 3] {
    [1, 2, 3].map(|byte| SecretKey::from_bytes([byte; 32]))
}

#[tokio::test]
async fn links_need_the_right_key_at_both_ends() {
    let [leader, helper, stranger] = keys();
    let (listener, address) = listen().await;
    let (dialer, allowed) = (Dialer::new(None).unwrap(), [leader.public()]);
    let attempt = async |own: &SecretKey, peer: &SecretKey| {
        let peer = peer.public();
        let accept = async { link::accept(answer(&listener).await, &helper, &allowed).await };
        tokio::join!(link::connect(&dialer, &address, own, &peer, PATIENCE), accept)
    };

    let (Ok(mut near), Ok((mut far, caller))) = attempt(&leader, &helper).await else { panic!("no link") };
    assert_eq!(caller, leader.public());
    let body = vec![3; 200_000];
    assert_eq!(tokio::join!(near.send_bytes(70, &body), far.receive_exact(70, body.len())).1.unwrap(), body);

    for (own, peer, cause) in
        [(&stranger, &helper, "does not list"), (&leader, &stranger, "wrong public key")]
    {
        let (near, far) = attempt(own, peer).await;
        for error in [near.err().unwrap(), far.err().unwrap()] {
            assert!(error.code == Code::Unauthorized && error.message.contains(cause), "{error}");
        }
    }
}

#[tokio::test]
async fn a_replayed_or_newer_hello_opens_no_link() {
    let [leader, helper, _] = keys();
    let (listener, address) = listen().await;
    let (dialer, allowed, peer) = (Dialer::new(None).unwrap(), [leader.public()], helper.public());
    let record = async { answer(&listener).await.receive_bytes(64, 4096).await.unwrap() };
    let (_, hello) = tokio::join!(link::connect(&dialer, &address, &leader, &peer, PATIENCE), record);

    for (hello, code) in [(hello, Code::Network), (vec![2; 1000], Code::UnsupportedVersion)] {
        let (mut near, far) = pair().await;
        let caller = async move {
            near.send_bytes(64, &hello).await.unwrap();
            near.receive_frame().await.unwrap();
        };
        assert_eq!(tokio::join!(link::accept(far, &helper, &allowed), caller).0.err().unwrap().code, code);
    }
}
