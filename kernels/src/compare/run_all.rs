//! Walks the plan of an all-pairs job: a sheet at a time, and within it a tile at a time.
//!
//! A tile whose findings overflow is redone, in halves or with a larger histogram. Nothing of the
//! failed try is kept.

use super::{
    args::{TableArgs, TileArgs},
    book,
    comparer::{host_note, on_cpu},
    findings::{CANDIDATES, HOMELESS, LISTED},
    sheet,
};
use crate::host::{Call, Driver, Gpu, Order, Workspace, aside};
use std::time::Instant;
use tilewright_core::{
    Launch, Progress, Result,
    compare::{
        AllPairs, ComparePlan, Findings, GpuComparePlan, Matches, Pairing, Records, Slot, Step, Tile, Want,
        Weights,
        layout::{self, HEADER_WORDS, LEVELS_PER_WORD, UNDECIDED},
    },
    watch::Stage,
};

/// Slots of the first tile's histogram. Every slot is downloaded, so it grows only when it is full.
const FIRST_SLOTS: usize = 1 << 10;
/// A candidate costs about this many pairs of a sweep.
const SIFT_COST: u64 = 16;

pub fn compare_all<D: Driver>(
    gpu: &Gpu<D>,
    records: &Records,
    request: &AllPairs<'_>,
    progress: Progress<'_>,
) -> Result<Matches> {
    let start = Instant::now();
    let (findings, pairing) = (Findings::new(records, request)?, Pairing::new(records, request.blocks)?);
    let mut call = Call::begin(gpu)?;
    let (buffers, plan) = call.fitted(|call| {
        let plan = GpuComparePlan::new(
            &records.shape(request.pairs(&pairing)),
            gpu.limits(),
            gpu.available_bytes(),
        )?;
        Ok((Workspace::new(call, plan.allocations())?, plan))
    })?;
    let (plan, pairing, buffers) = (&plan, &pairing, &buffers);
    let most_slots = if request.histogram { plan.scratch_words / (plan.shape.key_words() + 1) } else { 0 };
    let slots = most_slots.min(FIRST_SLOTS);
    let mut run = Run { call, plan, buffers, records, pairing, findings, slots, most_slots, on_host: 0 };
    if let Some(whole) = pairing.whole() {
        // An atomic store reads the word that it replaces.
        run.call.clear(buffers.get(Slot::Findings, 0))?;
        run.write_book()?;
        let stage = Stage::begin(pairing.count());
        let finished = |pairs: u64| {
            progress(pairs as usize);
            stage.advance(pairs)
        };
        for part in pairing.cut(whole, |tile| plan.fits_sheet(tile)) {
            run.compare(part, !request.histogram, finished)?;
        }
    }
    let Run { mut call, findings, on_host, .. } = run;
    let mut report = call.report(plan.shape.variant(), buffers.bytes())?;
    drop(call);
    report.notes.extend(host_note(plan.share, on_host));
    let mut matches =
        findings.finish(plan.shape.pairs.count(), ComparePlan::Gpu(Box::new(plan.clone())), report);
    matches.report.seconds = start.elapsed().as_secs_f64();
    Ok(matches)
}

struct Run<'a, D: Driver> {
    call: Call<'a, D>,
    plan: &'a GpuComparePlan,
    buffers: &'a Workspace<Slot, D>,
    records: &'a Records,
    pairing: &'a Pairing,
    findings: Findings<'a>,
    /// Slots of a tile's histogram, and the most it may grow to; 0 if there is none.
    slots: usize,
    most_slots: usize,
    on_host: usize,
}

/// The records on the device: the lefts of a part of the job, then its rights that are not among them.
struct Sheet {
    numbers: Vec<u32>,
    /// What to take from the position of a left or a right record to get its place.
    offsets: [usize; 2],
}

/// What became of a tile.
enum Outcome {
    Done,
    Halve,
    /// To be redone whole, by a screen or not.
    Again {
        screen: bool,
    },
}

impl<D: Driver> Run<'_, D> {
    fn upload(&mut self, slot: Slot, at: usize, words: &[u32]) -> Result<()> {
        let to = self.buffers.get(slot, 0).part(4 * at as u64, 4 * words.len() as u64);
        self.call.upload(to, bytemuck::cast_slice(words))
    }

    fn download(&mut self, at: usize, words: usize) -> Result<Vec<u32>> {
        let (from, mut read) =
            (self.buffers.get(Slot::Findings, 0).part(4 * at as u64, 4 * words as u64), vec![0; words]);
        self.call.download(from, bytemuck::cast_slice_mut(&mut read), Order::AfterLaunches)?;
        Ok(read)
    }

    fn write_book(&mut self) -> Result<()> {
        let (plan, records) = (self.plan, self.records);
        self.upload(Slot::Book, 0, &book::write(plan, records.fields(), Some(&self.findings.weights)))?;
        for (field, table_at) in plan.table_starts() {
            self.upload(Slot::Sheet, 0, &aside(|| sheet::of_values(records, field)))?;
            let (values, arrays) = (
                plan.shape.fields[field].distinct,
                [Slot::Book, Slot::Sheet].map(|slot| self.buffers.get(slot, 0)),
            );
            for launch in plan.table_launches(field)? {
                let Step::Tabulate(cubes) = &launch.step else {
                    unreachable!("a table has only its own steps")
                };
                let (first_cube, stride) = (cubes.start, layout::table_stride(values));
                let args = TableArgs { first_cube, cubes: cubes.len(), field, values, table_at, stride };
                // SAFETY: the sheet holds the field's values, and the book has a row for each.
                unsafe { self.call.launch(&launch, &arrays, &args)? };
                self.call.wait()?;
            }
        }
        Ok(())
    }

    /// Uploads the records of `part`, and compares its pairs.
    fn compare(&mut self, part: Tile, screen: bool, finished: impl Fn(u64) -> Result<()>) -> Result<()> {
        let (order, records) = (self.pairing.order(), self.records);
        let later = part.rights.start.max(part.lefts.end)..part.rights.end.max(part.lefts.end);
        let numbers = [&order[part.lefts.clone()], &order[later.clone()]].concat();
        let sheet = Sheet { numbers, offsets: [part.lefts.start, later.start - part.lefts.len()] };
        self.upload(Slot::Sheet, 0, &aside(|| sheet::by_field(records, &sheet.numbers)))?;
        let mut waiting = vec![(part, screen)];
        while let Some((tile, screen)) = waiting.pop() {
            let launch = self.plan.tile_launch(self.pairing, &tile, screen)?;
            match launch.map_or(Ok(Outcome::Halve), |launch| self.try_tile(&launch, &sheet, &tile, screen))? {
                Outcome::Done => finished(self.pairing.pairs(&tile))?,
                Outcome::Halve => waiting.extend(self.pairing.halves(&tile).rev().map(|half| (half, screen))),
                Outcome::Again { screen } => waiting.push((tile, screen)),
            }
        }
        Ok(())
    }

    fn launch(&mut self, launch: &Launch<Step>, args: TileArgs) -> Result<()> {
        let arrays = [Slot::Book, Slot::Sheet, Slot::Findings].map(|slot| self.buffers.get(slot, 0));
        let args = match &launch.step {
            &Step::Tile { group, span } => TileArgs { group, span, ..args },
            Step::Pairs(range) | Step::Tabulate(range) => {
                TileArgs { first: range.start, end: range.end, ..args }
            }
        };
        // SAFETY: the runs and the candidates name records of the sheet, and the kernels keep to
        // the room that `args` give the histogram, the candidates and the list.
        unsafe { self.call.launch(launch, &arrays, &args)? };
        self.call.submit()
    }

    fn try_tile(
        &mut self,
        launch: &Launch<Step>,
        sheet: &Sheet,
        tile: &Tile,
        screen: bool,
    ) -> Result<Outcome> {
        let (plan, key_words, pairs) = (self.plan, self.plan.shape.key_words(), self.pairing.pairs(tile));
        if pairs == 0 {
            return Ok(Outcome::Done);
        }
        let runs = tile.lefts.clone().map(|left| self.pairing.run(left, tile));
        let runs: Vec<_> =
            runs.flat_map(|run| [run.start, run.end].map(|at| (at - sheet.offsets[1]) as u32)).collect();
        self.upload(Slot::Book, plan.runs_at(), &runs)?;
        let histogram_words = self.slots * (key_words + 1);
        self.call.clear(
            self.buffers.get(Slot::Findings, 0).part(0, 4 * (HEADER_WORDS + histogram_words) as u64),
        )?;
        let args = TileArgs {
            records: sheet.numbers.len(),
            fields: plan.shape.fields.len(),
            left: tile.lefts.start - sheet.offsets[0],
            lefts: tile.lefts.len(),
            runs_at: plan.runs_at(),
            threshold: self.findings.threshold as u32 as usize,
            slots: if screen { plan.scratch_words / 2 } else { self.slots },
            list_at: plan.list_at(),
            listed: plan.listed,
            ..TileArgs::default()
        };
        self.launch(launch, args)?;
        let mut examined = pairs;
        if screen {
            examined = self.download(0, HEADER_WORDS)?[CANDIDATES].into();
            if examined * SIFT_COST > pairs.max(1 << 16) {
                return Ok(Outcome::Again { screen: false });
            } else if examined > args.slots as u64 {
                return Ok(Outcome::Halve);
            }
            plan.pair_launches(examined as usize)?.iter().try_for_each(|launch| self.launch(launch, args))?;
        }
        let head = self.download(0, HEADER_WORDS + histogram_words)?;
        if head[LISTED] as usize > plan.listed || (head[HOMELESS] > 0 && self.slots == self.most_slots) {
            return Ok(Outcome::Halve);
        } else if head[HOMELESS] > 0 {
            self.slots = self.most_slots.min(8 * self.slots);
            return Ok(Outcome::Again { screen });
        }
        self.findings.examined += examined;
        for slot in head[HEADER_WORDS..].chunks(key_words + 1).filter(|slot| slot[key_words] > 0) {
            let key: [u32; 8] = std::array::from_fn(|word| if word < key_words { !slot[word] } else { 0 });
            self.findings.tally(&key, slot[key_words].into())?;
        }
        let list = self.download(plan.list_at(), head[LISTED] as usize * (key_words + 2))?;
        self.collect(&list, sheet).map(|()| Outcome::Done)
    }

    /// Takes the listed pairs, and finishes on the host those that the kernels left undecided.
    fn collect(&mut self, list: &[u32], sheet: &Sheet) -> Result<()> {
        let (records, fields, mut long) = (self.records, self.records.fields().len(), Vec::new());
        for entry in list.chunks(self.plan.shape.key_words() + 2) {
            let [left, right] = [entry[0], entry[1]].map(|place| sheet.numbers[place as usize]);
            if Findings::levels(&entry[2..], fields).any(|level| level == UNDECIDED) {
                long.push([left, right - records.right_start()]);
            } else {
                self.findings.offer([left, right], &entry[2..])?;
            }
        }
        if long.is_empty() {
            return Ok(());
        }
        let levels = aside(|| on_cpu(records, &long, Want::Scores(&Weights::even(records.fields()))))?.levels;
        for (&[left, right], levels) in long.iter().zip(levels.chunks(fields)) {
            let pack = |levels: &[u32]| levels.iter().rev().fold(0, |word, level| word << 4 | level);
            let key: Vec<u32> = levels.chunks(LEVELS_PER_WORD).map(pack).collect();
            self.findings.offer([left, right + records.right_start()], &key)?;
            if self.slots > 0 {
                self.findings.tally(&key, 1)?;
            }
        }
        self.on_host += long.len();
        Ok(())
    }
}
