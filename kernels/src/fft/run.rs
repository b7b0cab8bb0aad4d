//! Walks an fft plan, a piece at a time.

use super::line::FftArgs;
use crate::{
    cells::scalar,
    host::{Call, Driver, Order, Pipeline, Region, Workspace, overlap},
};
use tilewright_core::{
    Result,
    fft::{Bounds, Framing, GpuFftPlan, Piece, Slot},
    watch::Stage,
};

/// Where the signals are, and where their answer goes.
pub enum Ends<'a, D: Driver> {
    Host { input: &'a [f32], output: &'a mut [f32] },
    Device { input: Region<'a, D::Memory> },
}

/// A step of the pipeline is one piece.
struct Walk<'a, 'b, D: Driver> {
    call: &'a mut Call<'b, D>,
    plan: &'a GpuFftPlan,
    table: Region<'a, D::Memory>,
    buffers: &'a Workspace<Slot, D>,
    ends: Ends<'a, D>,
}

/// Runs `plan` to its end.
pub fn walk<D: Driver>(
    call: &mut Call<'_, D>,
    plan: &GpuFftPlan,
    table: Region<'_, D::Memory>,
    buffers: &Workspace<Slot, D>,
    ends: Ends<'_, D>,
) -> Result<()> {
    let (mut walk, steps) = (Walk { call, plan, table, buffers, ends }, plan.cut.count());
    if plan.overlapped {
        return overlap(&mut walk, steps);
    }
    let stage = Stage::begin(steps as u64);
    (0..steps).try_for_each(|step| {
        walk.upload(step)?;
        walk.launch(step)?;
        walk.settle(step)?;
        walk.download(step)?;
        stage.advance(1)
    })
}

/// The scalars of pass number `index`, whose input and output start at these `words` of their arrays.
fn args(plan: &GpuFftPlan, index: usize, piece: &Piece, words: [usize; 2]) -> FftArgs {
    let pass = &plan.chain.passes[index];
    let sweep = &plan.chain.sweeps[pass.sweep];
    let Framing { frames, hop, lead, lens } = if sweep.framed { piece.framing } else { sweep.framing };
    let [input_pitch, output_pitch] = [0, 1].map(|end| match pass.kernel.sides[end].bounds {
        Bounds::Hopped | Bounds::Framed => lens[end],
        _ if pass.ends[end] => lens[end] / frames,
        _ => sweep.length * sweep.columns,
    });
    let [input_start, output_start] = [0, 1].map(|end| words[end] / pass.kernel.sides[end].form.words());
    let [scale_re, scale_im] = if pass.ends[1] { sweep.scales() } else { [1.0; 2] }.map(scalar);
    FftArgs {
        lines: plan.lines(index, piece),
        columns: sweep.columns,
        apart: sweep.length / pass.kernel.length(),
        done: pass.done,
        stride: pass.stride,
        input_start,
        input_pitch,
        output_start,
        output_pitch,
        frames,
        hop,
        lead,
        taken: sweep.taken,
        kept: sweep.kept,
        sign: scalar(if pass.ends[0] { sweep.sign() } else { 1.0 }),
        scale_re,
        scale_im,
        roots: pass.roots,
        twists: pass.twists,
        weights: pass.weights,
        spectrum: pass.spectrum,
    }
}

impl<D: Driver> Pipeline for Walk<'_, '_, D> {
    fn upload(&mut self, step: usize) -> Result<()> {
        let Ends::Host { input, .. } = self.ends else { return Ok(()) };
        let [words, _] = self.plan.cut.piece(step).words;
        self.call.upload(self.buffers.get(Slot::Input, step), bytemuck::cast_slice(&input[words]))
    }

    fn launch(&mut self, step: usize) -> Result<()> {
        let Self { call, plan, table, buffers, ends } = self;
        let (piece, alignment) = (plan.cut.piece(step), plan.device.alignment);
        let (mut from, last) = match *ends {
            Ends::Host { .. } => ((buffers.get(Slot::Input, step), 0), (buffers.get(Slot::Output, step), 0)),
            Ends::Device { input } => (
                input.bindable(&piece.words[0], alignment),
                buffers.get(Slot::Answer, 0).bindable(&piece.words[1], alignment),
            ),
        };
        for launch in plan.launches(&piece)? {
            let index = launch.step;
            let to = if index + 1 == plan.chain.passes.len() {
                last
            } else {
                (buffers.get(Slot::Scratch, index), 0)
            };
            // SAFETY: the plan sizes the buffers for the largest piece and lays out the table. A spare line
            // repeats the last, and a place outside its frame or row reads the first value, and is not written.
            unsafe {
                call.launch(&launch, &[from.0, *table, to.0], &args(plan, index, &piece, [from.1, to.1]))?
            };
            call.pace(plan.flops(index, &piece))?;
            from = to;
        }
        call.submit()
    }

    fn settle(&mut self, _: usize) -> Result<()> {
        if let Ends::Host { .. } = self.ends { self.call.wait() } else { Ok(()) }
    }

    fn download(&mut self, step: usize) -> Result<()> {
        let Ends::Host { output, .. } = &mut self.ends else { return Ok(()) };
        let [_, words] = self.plan.cut.piece(step).words;
        let to = bytemuck::cast_slice_mut(&mut output[words]);
        self.call.download(self.buffers.get(Slot::Output, step), to, Order::Alongside)
    }
}
