//! Routes on wgpu with no other backend in the build.

use tilewright_wgpu::tilewright_core::{
    Backend, Options, Result,
    route::{Items, Rank},
};

fn main() -> Result<()> {
    let gpu = tilewright_wgpu::open(&Options::default())?;
    let points = [0.0, 0.0, 3.0, 4.0, 1.0, 1.0];
    let dictionary = gpu.prepare_route(&Items::new(&points[..], 2, Rank::L2)?)?;
    let answer = dictionary.route(&[3.0, 3.0], 2)?;
    assert_eq!((&answer.indices[..], &answer.scores[..]), (&[1, 2][..], &[1.0, 8.0][..]));
    println!("nearest {:?}\n{}", answer.indices, answer.report);
    Ok(())
}
