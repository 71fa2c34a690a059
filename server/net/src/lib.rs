//! Sockets, TLS, server links, sign-in and limits.

mod dial;
pub mod link;
pub mod random;
mod serve;
mod sign_in;
mod signal;
mod socket;
mod tls;
mod upgrade;

pub use dial::Dialer;
pub use serve::{ServeOptions, serve};
pub use sign_in::SignIn;
pub use signal::{shutdown_signal, survive_file_size_limit};
pub use socket::{Socket, accept};
pub use tls::Tls;
pub use tokio_util::sync::CancellationToken;
pub use upgrade::Upgrade;
