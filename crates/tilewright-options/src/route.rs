//! What route keeps.

use tilewright::route::Rank;

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct Ranking {
    /// How many items to keep for each row
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub top: usize,
    /// dot, abs, l2, or block:N for the norm of each N consecutive items
    #[arg(long, default_value = "dot")]
    pub rank: Rank,
}
