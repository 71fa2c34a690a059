//! Sockets, TLS, server links, sign-in and limits.
