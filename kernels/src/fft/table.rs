//! The table of a chain, made on the host so that nothing relies on a device's sine.

use rayon::prelude::*;
use tilewright_core::{
    Result,
    fft::{Chain, Complex32, FftJob, Part, Roots},
};
use tilewright_cpu::fft::{Factors, root, rounded};

/// `job` is the one whose filter or window the chain applies, if it has any.
pub fn table(chain: &Chain, job: &FftJob) -> Result<Vec<Complex32>> {
    let factors: Vec<_> = chain.sweeps.iter().map(|sweep| Factors::new(job, sweep)).collect::<Result<_>>()?;
    let mut table = Vec::with_capacity(chain.table_bytes() as usize / 8);
    for (part, _) in &chain.table {
        match *part {
            Part::Roots(Roots { count, step, order }) => {
                let roots = (0..count).into_par_iter().with_min_len(1 << 10);
                table.par_extend(roots.map(|k| rounded(root(k * step, order))));
            }
            Part::Weights(sweep) => table.extend(&factors[sweep].weights),
            Part::Spectrum(sweep) => table.extend(&factors[sweep].spectrum),
        }
    }
    table.resize(chain.table_bytes() as usize / 8, Complex32::ZERO);
    Ok(table)
}
