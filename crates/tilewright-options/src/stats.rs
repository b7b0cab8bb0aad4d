//! What `stats` reduces.

use tilewright::reduce::Reduction;

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct Wanted {
    /// Adds a histogram with this many bins
    #[arg(long, value_name = "N")]
    pub bins: Option<usize>,
    /// As in NumPy: 0 for each column of a matrix, 1 for each row
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(i8).range(-2..2))]
    pub axis: Option<i8>,
}

impl Wanted {
    /// The job on a matrix of this `size`.
    pub fn job(&self, size: [usize; 2]) -> Reduction {
        Reduction { size, axis: self.axis.map(|axis| axis.rem_euclid(2) as usize), nodata: None }
    }
}
