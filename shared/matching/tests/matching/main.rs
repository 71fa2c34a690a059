mod plan;
mod two_party;
