//! Runs that plan through CubeCL's own client, on this machine's GPU standing in for a small one.

use cubecl::prelude::*;
use cubecl_wgpu::WgpuRuntime;
use own_kernel::Plan;
use tilewright_core::{Device, GpuLimits};

#[cube(launch)]
fn double(input: &Array<f32>, output: &mut Array<f32>) {
    // In a folded grid, this numbers the units in order. Those past the work are spare.
    let at = CUBE_POS * CUBE_DIM as usize + UNIT_POS as usize;
    if at < input.len() {
        output[at] = 2.0 * input[at];
    }
}

fn main() -> anyhow::Result<()> {
    let client = WgpuRuntime::client(&Default::default());
    let mut device = Device::profile("webgpu-compat")?;
    device.limits = GpuLimits::from_client(&client).tightened(&device.limits);
    // A tiny grid, so that even this input is folded.
    device.limits.max_cube_count = (100, 100, 100);

    let values = Vec::from_iter((0..1_000_003).map(|at| at as f32));
    let Plan { units, pieces, grid } = Plan::new(values.len(), &device, 2 << 20)?;
    let mut doubled = Vec::<f32>::new();
    for piece in pieces.ranges() {
        let (len, input) = (piece.len(), client.create_from_slice(bytemuck::cast_slice(&values[piece])));
        let output = client.empty(4 * len);
        // SAFETY: each buffer holds `len` values.
        let arrays = unsafe { [input, output.clone()].map(|buffer| ArrayArg::from_raw_parts(buffer, len)) };
        let ([from, to], cubes) = (arrays, CubeCount::Static(grid.x, grid.y, grid.z));
        double::launch::<WgpuRuntime>(&client, cubes, CubeDim::new_1d(units), from, to);
        // A launch's error shows here, and not in the read.
        client.flush()?;
        doubled.extend(bytemuck::pod_collect_to_vec::<u8, f32>(&client.read_one(output)?));
    }
    anyhow::ensure!(doubled.into_iter().eq(values.iter().map(|value| 2.0 * value)), "a value is wrong");
    println!("doubled {pieces} values, on grids of {grid} cubes of {units}");
    Ok(())
}
