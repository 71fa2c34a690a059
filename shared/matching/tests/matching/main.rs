mod engines;
mod figures;
mod plan;
mod two_party;
