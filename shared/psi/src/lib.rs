//! Two-party private set intersection from oblivious transfer.
