//! Walks a reduce plan, a piece at a time, and joins the results on the host.

use super::share::ReduceArgs;
use crate::{
    cells::scalar,
    host::{Call, Driver, Gpu, Order, Pipeline, Region, STAGE_BYTES, Workspace, aside, overlap},
};
use rayon::prelude::*;
use tilewright_core::{
    Cells, Missing, Result,
    reduce::{Bins, GpuReducePlan, Partial, Piece, ReducePlan, Reduced, Reduction, Slot, Stats},
};

/// Takes the words that a piece left for one line into that line's values.
type Join<T> = fn(&GpuReducePlan, &Piece, &[u32], &mut [T]);

/// Lines are joined on threads once they have this many words.
const THREADED_WORDS: usize = 1 << 17;
const _: () = assert!(GpuReducePlan::LINE_BYTES <= STAGE_BYTES as u64, "a line is joined from one stage");

/// A step of the pipeline is one piece.
struct Walk<'a, D: Driver, T> {
    gpu: &'a Gpu<D>,
    call: Call<'a, D>,
    plan: GpuReducePlan,
    buffers: Workspace<Slot, D>,
    cells: Cells<'a>,
    bins: Option<&'a Bins>,
    join: Join<T>,
    values: Vec<T>,
}

fn args(plan: &GpuReducePlan, piece: &Piece, bins: Option<&Bins>, start: usize) -> ReduceArgs {
    let (teams, missing, job) = (plan.teams, Missing::new(plan.job.nodata), plan.job);
    let [line_step, step] = job.by_line([job.by_line([&piece.lines, &piece.places])[1].len(), 1]);
    let [team_step, member_step] = if job.is_down() { [1, teams.count] } else { [teams.members, 1] };
    let mut args = ReduceArgs {
        start,
        lines: piece.lines.len(),
        len: piece.places.len(),
        line_step,
        step,
        segments: plan.segments(piece).count(),
        teams: teams.count,
        members: teams.members,
        turns: teams.turns,
        team_step,
        member_step,
        factor: missing.factor as usize,
        first: missing.first as usize,
        span: missing.span as usize,
        ..ReduceArgs::default()
    };
    if let Some(bins) = bins {
        let (guess, edges) = (bins.guess(), bins.edges());
        args.bins = bins.count();
        [args.low, args.high, args.scale, args.offset, args.error] =
            [edges[0], edges[bins.count()], guess.scale, guess.offset, guess.error].map(scalar);
    }
    args
}

impl<'a, D: Driver, T> Walk<'a, D, T> {
    /// Counts are added to again and again, so only partial statistics go straight to the host.
    fn mailbox(&self) -> Option<Region<'a, D::Memory>> {
        self.call.mailbox(self.buffers.get(Slot::Results, 0).bytes).filter(|_| self.bins.is_none())
    }
}

impl<D: Driver, T: Send> Pipeline for Walk<'_, D, T> {
    fn upload(&mut self, step: usize) -> Result<()> {
        if let (Some(bins), 0) = (self.bins, step) {
            self.call.upload(self.buffers.get(Slot::Edges, 0), bytemuck::cast_slice(bins.edges()))?;
        }
        let Cells::Host(cells) = self.cells else { return Ok(()) };
        self.call.upload(
            self.buffers.get(Slot::Cells, step),
            bytemuck::cast_slice(&cells[self.plan.piece(step).cells]),
        )
    }

    fn launch(&mut self, step: usize) -> Result<()> {
        let (launch, results) =
            (self.plan.launch(step)?, self.mailbox().unwrap_or(self.buffers.get(Slot::Results, 0)));
        let wanted = &launch.step.cells;
        let (cells, start) = match self.cells {
            Cells::Host(_) => (self.buffers.get(Slot::Cells, step), 0),
            Cells::Device(buffer) => self.gpu.region_of(buffer)?.bindable(wanted, self.plan.device.alignment),
        };
        let mut arrays = vec![cells, results];
        if self.bins.is_some() {
            self.call.clear(results)?;
            arrays.push(self.buffers.get(Slot::Edges, 0));
        }
        // SAFETY: the kernels read only the places of the piece's lines, and the plan sizes the
        // results for the largest piece.
        unsafe { self.call.launch(&launch, &arrays, &args(&self.plan, &launch.step, self.bins, start))? };
        // A single piece has nothing to overlap, and goes with its download.
        if self.plan.count() > 1 { self.call.submit() } else { Ok(()) }
    }

    fn settle(&mut self, step: usize) -> Result<()> {
        let (plan, piece, join) = (&self.plan, self.plan.piece(step), self.join);
        let (words, each) = (plan.result_words(&piece), plan.bins.unwrap_or(1));
        let (line_bytes, mailed) = (4 * words, self.mailbox().is_some());
        let results = self.buffers.get(Slot::Results, 0).part(0, (piece.lines.len() * line_bytes) as u64);
        let mut take = |at: usize, bytes: &[u8]| {
            let results: &[u32] = bytemuck::cast_slice(bytes);
            let values = &mut self.values[(piece.lines.start + at / line_bytes) * each..];
            let join = |(results, values)| join(plan, &piece, results, values);
            match results.len() > words && results.len() >= THREADED_WORDS {
                true => aside(|| results.par_chunks(words).zip(values.par_chunks_mut(each)).for_each(join)),
                false => results.chunks(words).zip(values.chunks_mut(each)).for_each(join),
            }
        };
        match mailed {
            true => self.call.mail().map(|mail| take(0, &mail[..results.bytes as usize])),
            false => self.call.read(results, line_bytes, Order::AfterLaunches, take),
        }
    }

    fn download(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}

fn run<D: Driver, T: Send + bytemuck::Zeroable>(
    gpu: &Gpu<D>,
    job: &Reduction,
    bins: Option<&Bins>,
    cells: Cells<'_>,
    join: Join<T>,
) -> Result<Reduced<T>> {
    cells.check(job.size[0], job.size[1])?;
    let mut call = Call::begin(gpu)?;
    let (buffers, plan) = call.fitted(|call| {
        let plan = GpuReducePlan::new(
            job,
            bins.map(Bins::count),
            cells.location(),
            gpu.limits(),
            gpu.available_bytes(),
        )?;
        Ok((Workspace::new(call, plan.allocations())?, plan))
    })?;
    let (values, steps) = (job.blank(plan.bins.unwrap_or(1))?, plan.count());
    let mut walk = Walk { gpu, call, plan, buffers, cells, bins, join, values };
    overlap(&mut walk, steps)?;
    let report = walk.call.report(walk.plan.variant().0, walk.buffers.bytes())?;
    Ok(Reduced { values: walk.values, plan: ReducePlan::Gpu(Box::new(walk.plan)), report })
}

pub fn stats<D: Driver>(gpu: &Gpu<D>, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>> {
    run(gpu, job, None, cells, |plan, piece, words, line: &mut [Stats]| {
        let mut whole = line[0];
        for (partial, places) in
            bytemuck::cast_slice::<_, Partial>(words).iter().zip(plan.segments(piece).ranges())
        {
            whole.merge(&partial.stats(places.len()), piece.places.start as u64);
        }
        line[0] = whole;
    })
}

pub fn histogram<D: Driver>(
    gpu: &Gpu<D>,
    job: &Reduction,
    bins: &Bins,
    cells: Cells<'_>,
) -> Result<Reduced<u64>> {
    run(gpu, job, Some(bins), cells, |_, _, words, counts| {
        counts.iter_mut().zip(words).for_each(|(count, &more)| *count += u64::from(more));
    })
}
