//! Everything here runs on real loopback sockets.

mod link;
mod serve;
mod sign_in;
mod socket;

use std::time::Duration;

use kith_net::{Dialer, Socket};
use kith_wire::Result;
use tokio::net::TcpListener;

const PATIENCE: Duration = Duration::from_secs(60);

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn dial(url: &str) -> Result<Socket> {
    Dialer::new(None)?.connect(url, PATIENCE).await
}

async fn answer(listener: &TcpListener) -> Socket {
    kith_net::accept(listener.accept().await.unwrap().0).await.unwrap()
}

async fn pair() -> (Socket, Socket) {
    let (listener, address) = listen().await;
    tokio::join!(async { dial(&address).await.unwrap() }, answer(&listener))
}
