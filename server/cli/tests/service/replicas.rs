//! Two leaders on one PostgreSQL and two helpers, each pair behind a load balancer.

use kith_crypto::Prg;
use kith_testing::Postgres;

use crate::support::*;

#[tokio::test]
async fn replicas_share_answers_and_quotas_and_any_one_may_die() {
    let database = Postgres::start();
    let first = Service::new(2).with_sign_in();
    let copy = tempfile::tempdir().unwrap();
    assert!(system("cp", &["-a", first.path(".").to_str().unwrap(), copy.path().to_str().unwrap()]));
    let mut pair = [first, Service::in_folder(copy, 2).with_sign_in()];
    let addresses = |role| pair.each_ref().map(|service| service.server(role).listen);
    let (leaders, helpers) = (Relay::start(&addresses(Leader)).await, Relay::start(&addresses(Helper)).await);
    let replica_urls = pair.each_ref().map(|service| service.url()).join(",");
    for service in &mut pair {
        service.set("leader_url", &leaders.url);
        service.set("helper_url", &helpers.url);
        service.server_mut(Leader).set("database", database.url());
        service.server_mut(Leader).set("replica_urls", &replica_urls);
    }
    let (mut registered, rng) = (users(0..20), &mut Prg::new([15; 16]));
    pair[0].import(&registered, &[]).await.ok();
    for service in &mut pair {
        service.start().await.unwrap();
    }
    assert!(pair[1].log(Leader).contains("fetched a snapshot"));

    for (turn, left) in [(0, 49_996), (1, 49_992), (0, 49_988)] {
        let (outcome, _) = pair[turn].client_of("ada").discover(vec![user(1)], None).await.unwrap();
        assert_eq!(outcome.quota_left, Some(left));
    }
    for (dying, role) in [(0, Leader), (1, Helper), (1, Leader), (0, Helper)] {
        let first = pair[dying].change(&mut registered, rng).await;
        pair[dying].server_mut(role).kill().await;
        let second = pair[1 - dying].change(&mut registered, rng).await;
        pair[1 - dying].kith(&["checkpoint"]).await.ok();
        pair[1 - dying].settles_on(&registered, &[]).await;
        pair[dying].restart(role).await;
        pair[dying].settles_on(&registered, &[first, second]).await;
    }
    let replacement = users(30..50);
    pair[1].import(&replacement, &[]).await.ok();
    for service in &pair {
        service.settles_on(&replacement, std::slice::from_ref(&registered)).await;
        service.newest_loaded().await;
        assert!(!service.log(Leader).contains("tables_differ"));
    }
    assert!(pair.iter().any(|service| service.log(Helper).contains("served a lookup")));
}

#[tokio::test]
async fn a_database_restart_is_an_error_until_it_is_back() {
    let (database, mut service) = (Postgres::start(), Service::new(2).with_sign_in());
    service.server_mut(Leader).set("database", database.url());
    service.refuses_to_start(Leader, "run `kith import`").await;
    let (mut registered, rng) = (users(0..20), &mut Prg::new([16; 16]));
    let service = service.serving(&registered, &[]).await;
    service.change(&mut registered, rng).await;
    let left = async || {
        Ok::<_, kith_wire::Error>(service.client_of("ada").discover(vec![user(1)], None).await?.0.quota_left)
    };
    assert_eq!(left().await, Ok(Some(49_996)));

    database.stop();
    let (status, reply) = service.post(difference(&registered, &users(0..0))).await.unwrap();
    assert!(status == 503 && reply.contains("PostgreSQL is"), "{status} {reply}");
    // With no quota to charge, it serves nobody.
    assert_eq!(left().await, Err(kith_wire::Error::new(Code::Internal, "the server failed")));
    assert_eq!(
        service.probe(Leader, "/readyz").await,
        Some((503, "the database cannot be reached\n".into()))
    );
    assert_eq!(service.probe(Leader, "/livez").await.unwrap().0, 200);

    database.restart();
    service.settles_on(&registered, &[]).await;
    service.change(&mut registered, rng).await;
    service.settles_on(&registered, &[]).await;
    assert_eq!(left().await, Ok(Some(49_992)));
    assert!(!service.log(Leader).contains("test-password"));
}
