//! Takes one batch of rows through its rounds and retries.

use super::{
    GpuEncoder,
    args::{FINER, PieceArgs, WIDER},
};
use crate::host::{Call, Driver, Order, Region, Workspace, aside};
use std::time::Instant;
use tilewright_core::{
    Result,
    encode::{Fit, GpuEncodePlan, Precision, Round, Slot, Status, Step, Tally},
    fit::Split,
};

/// The rows of one batch on the device, and the place of their fits.
pub struct Batch<'a, D: Driver> {
    pub rows: Region<'a, D::Memory>,
    pub amplitudes: Option<Region<'a, D::Memory>>,
    pub fits: Region<'a, D::Memory>,
}

/// The rows of a round: the first `count` of the batch, or those listed from word `at` of the lists.
#[derive(Clone, Copy)]
struct Open {
    at: Option<usize>,
    count: usize,
}

pub struct Rounds<'a, 'gpu, D: Driver> {
    pub call: &'a mut Call<'gpu, D>,
    pub encoder: &'a GpuEncoder<D>,
    pub plan: &'a GpuEncodePlan,
    pub buffers: &'a Workspace<Slot, D>,
    pub tally: Tally,
    /// The most memory that a route has held.
    pub route_bytes: u64,
}

impl<'a, D: Driver> Rounds<'a, '_, D> {
    fn buffer(&self, slot: Slot) -> Region<'a, D::Memory> {
        self.buffers.get(slot, 0)
    }

    /// Where a list starts: 0 holds the rows to retry, and rounds fill 1 and 2 in turn.
    fn list_at(&self, list: usize) -> usize {
        GpuEncodePlan::COUNTERS + list * self.plan.batches.piece()
    }

    fn launch(&mut self, step: Step, arrays: &[Region<'_, D::Memory>], args: &PieceArgs) -> Result<()> {
        // SAFETY: the buffers hold a whole piece and a whole batch. Listed rows are in the batch, a
        // row joins at most one list in a round, and the solver skips atoms outside its shard.
        unsafe { self.call.launch(&self.plan.launch(step)?, arrays, args) }
    }

    fn put_in_work(&mut self, from: Region<'_, D::Memory>, at: usize) -> Result<()> {
        self.call.copy(from, self.buffer(Slot::Work).part(4 * at as u64, from.bytes))
    }

    fn download<T: bytemuck::Pod>(&mut self, from: Region<'_, D::Memory>, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); len];
        self.call.download(from, bytemuck::cast_slice_mut(&mut values), Order::AfterLaunches)?;
        Ok(values)
    }

    fn gather(&mut self, batch: &Batch<'_, D>, args: PieceArgs) -> Result<Region<'a, D::Memory>> {
        let gathered = self.buffer(Slot::Gathered);
        self.launch(Step::Gather(args.rows), &[batch.rows, self.buffer(Slot::Work), gathered], &args)?;
        Ok(gathered.words(0..args.rows * args.width))
    }

    /// Routes a piece if need be, and fits its pairs.
    fn solve(&mut self, batch: &Batch<'_, D>, args: PieceArgs, precision: Precision) -> Result<()> {
        let (encoder, book, pairs) = (self.encoder, self.plan.book, args.rows * args.candidates);
        if let Some(spans) = encoder.spans.as_ref().filter(|_| args.routed != 0) {
            let gathered = self.gather(batch, PieceArgs { shifted: 1, ..args })?;
            let ([atoms, scores, _], routed) =
                spans.route_region(self.call, gathered, args.candidates + 1)?;
            self.route_bytes = self.route_bytes.max(routed.report.peak_bytes);
            self.put_in_work(atoms.region(), args.atoms_at)?;
            self.put_in_work(scores.region(), args.scores_at)?;
        }
        for (shard, atoms) in book.shards.ranges().enumerate() {
            let mut arrays =
                vec![encoder.shards.get(Precision::Single, shard), batch.rows, self.buffer(Slot::Work)];
            let mut args = PieceArgs { first_atom: atoms.start, end_atom: atoms.end, ..args };
            if precision == Precision::Double {
                arrays.push(encoder.shards.get(precision, shard));
                args.table_stride = args.table_fours;
            }
            self.launch(Step::Solve(pairs, precision), &arrays, &args)?;
        }
        self.call.pace(pairs as u64 * self.plan.pair_operations())
    }

    /// Has the host fit a piece in f64, and leaves each row's best as its one candidate.
    fn solve_on_host(&mut self, batch: &Batch<'_, D>, args: PieceArgs, round: Round) -> Result<()> {
        let gathered = self.gather(batch, args)?;
        let rows: Vec<f32> = self.download(gathered, args.rows * args.width)?;
        let amplitudes = batch.amplitudes.map(|amplitudes| -> Result<Vec<f32>> {
            let list: Vec<u32> = self.download(self.buffer(Slot::Work), args.rows)?;
            let (least, most) = list.iter().fold((usize::MAX, 0), |(least, most), &row| {
                (least.min(row as usize), most.max(row as usize))
            });
            let values: Vec<f32> = self.download(amplitudes.words(least..most + 1), most + 1 - least)?;
            Ok(list.into_iter().map(|row| values[row as usize - least]).collect())
        });
        let (amplitudes, mut fits) = (amplitudes.transpose()?, vec![Fit::INVALID; args.rows]);
        aside(|| self.encoder.host.retry(&rows, amplitudes.as_deref(), &mut fits, round))?;
        let fits: &[[u32; Fit::WORDS]] = bytemuck::cast_slice(&fits);
        let columns: Vec<_> =
            (0..Fit::WORDS).flat_map(|word| fits.iter().map(move |fit| fit[word])).collect();
        self.tally.retried_on_host += args.rows;
        self.call.upload(
            self.buffer(Slot::Work).words(args.fits_at..args.fits_at + columns.len()),
            bytemuck::cast_slice(&columns),
        )
    }

    /// Queues round `number` of the `open` rows.
    fn queue(
        &mut self,
        batch: &Batch<'_, D>,
        open: Open,
        number: usize,
        round: Round,
        precision: Precision,
    ) -> Result<()> {
        let (plan, book, work, lists) =
            (self.plan, self.plan.book, self.plan.work(), self.buffer(Slot::Lists));
        self.call.clear(lists.words(0..GpuEncodePlan::COUNTERS))?;
        let on_host = precision == Precision::Double && book.double.is_none();
        for piece in Split::even(open.count, plan.piece(round, precision), 1).ranges() {
            let mut args = PieceArgs {
                rows: piece.len(),
                listed: open.at.is_some().into(),
                first: piece.start,
                width: book.shape.width,
                candidates: round.candidates,
                routed: round.routed.into(),
                amplitudes_at: batch.amplitudes.map_or(0, |_| work.amplitudes),
                atoms_at: work.atoms,
                scores_at: work.scores,
                fits_at: work.fits,
                column: piece.len() * round.candidates,
                atom_fours: book.atom_words() / 4,
                table_stride: book.atom_words() / 4,
                pitch_fours: book.pitch / 4,
                table_fours: book.table_len / 4,
                wider_at: if round.last { 0 } else { self.list_at(1 + number % 2) },
                finer_at: if precision == Precision::Single { self.list_at(0) } else { 0 },
                ..PieceArgs::default()
            };
            if let Some(at) = open.at {
                self.put_in_work(lists.words(at + piece.start..at + piece.end), 0)?;
            }
            if on_host {
                (args.candidates, args.column) = (1, piece.len());
                self.solve_on_host(batch, args, round)?;
            } else {
                self.solve(batch, args, precision)?;
            }
            self.launch(Step::Pick(piece.len()), &[self.buffer(Slot::Work), batch.fits, lists], &args)?;
        }
        Ok(())
    }

    /// Waits for a round of `count` rows and tallies them. Returns how many need more candidates,
    /// and how many need f64.
    fn count(&mut self, count: usize) -> Result<[usize; 2]> {
        let counters: Vec<u32> = self.download(self.buffer(Slot::Lists), GpuEncodePlan::COUNTERS)?;
        let counter = |at: usize| counters[at] as usize;
        let mut statuses = std::array::from_fn(counter);
        statuses[Status::Global as usize] = count - (0..counters.len()).map(counter).sum::<usize>();
        self.tally += Tally { statuses, ..Tally::default() };
        Ok([WIDER, FINER].map(counter))
    }

    fn all(&self, batch: &Batch<'_, D>) -> Open {
        Open { at: None, count: batch.fits.bytes as usize / size_of::<Fit>() }
    }

    /// Queues the first round, which settles most rows.
    pub fn start(&mut self, batch: &Batch<'_, D>) -> Result<()> {
        if let Some(amplitudes) = batch.amplitudes {
            self.put_in_work(amplitudes, self.plan.work().amplitudes)?;
        }
        let mut first = self.plan.shape.atoms.rounds().take(1);
        first.try_for_each(|round| self.queue(batch, self.all(batch), 0, round, Precision::Single))
    }

    /// Waits for it, and runs whatever else the rows need.
    pub fn finish(&mut self, batch: &Batch<'_, D>) -> Result<()> {
        let mut open = self.all(batch);
        for (number, round) in self.plan.shape.atoms.rounds().enumerate() {
            if number > 0 {
                self.queue(batch, open, number, round, Precision::Single)?;
            }
            let [wider, finer] = self.count(open.count)?;
            if finer > 0 {
                let start = Instant::now();
                self.queue(
                    batch,
                    Open { at: Some(self.list_at(0)), count: finer },
                    number,
                    round,
                    Precision::Double,
                )?;
                self.count(finer)?;
                self.tally += Tally {
                    retried: finer,
                    retry_seconds: start.elapsed().as_secs_f64(),
                    ..Tally::default()
                };
            }
            if wider == 0 {
                break;
            }
            open = Open { at: Some(self.list_at(1 + number % 2)), count: wider };
        }
        Ok(())
    }
}
