//! link: finds the records that describe the same thing, with no labels and no configuration.
//!
//! [`link`] does it all. A [`Linker`] does it in steps, so that a program can save the model or
//! show an estimate before the long one.

mod clean;
mod counts;
mod dates;
mod fit;
mod groups;
mod infer;
mod prepare;
mod spec;
mod table;
mod train;

pub use dates::DateOrder;
pub use spec::{FieldSpec, Kind, Spec};
pub use table::{Table, same_name};

use petgraph::unionfind::UnionFind;
use std::ops::Range;
use tilewright_core::{
    Backend, Error, Progress, Result,
    compare::{AllPairs, Blocks, Matches, Records, Weights},
    watch::within,
};

/// What may be said about a linkage. The default is to infer everything.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Columns that are not compared, such as ids.
    pub ignore: Vec<String>,
    /// Blocking rules. If there are any, a pair is compared only if it agrees in every column of one.
    pub blocks: Vec<Vec<String>>,
    /// The comparisons, and as much of the model as is not to be trained.
    pub spec: Option<Spec>,
    /// The order of day, month and year, for dates that leave it open.
    pub dates: Option<DateOrder>,
}

impl Settings {
    /// Ignores the column that names each record, unless the spec compares it.
    #[must_use]
    pub fn with_id(mut self, id: &str) -> Self {
        let mut fields = self.spec.iter().flat_map(|spec| &spec.fields);
        self.ignore.extend(fields.all(|field| !same_name(&field.column, id)).then(|| id.into()));
        self
    }
}

/// Trains a model and returns it, with the pairs that match with a probability of at least 0.5.
pub fn link(
    backend: &dyn Backend,
    left: Table,
    right: Option<Table>,
    settings: &Settings,
) -> Result<(Spec, Matches)> {
    let mut linker = Linker::new(left, right, settings)?;
    linker.train(backend)?;
    let matches = linker.run(backend, 0.5, &|_| ())?;
    Ok((linker.spec, matches))
}

/// Tables that are ready to be linked.
#[derive(Clone, Debug)]
pub struct Linker {
    records: Records,
    blocks: Vec<Blocks>,
    spec: Spec,
    left_out: Vec<(String, &'static str)>,
    groups: Vec<Vec<usize>>,
    guessed: bool,
}

impl Linker {
    /// The comparisons, and the model once it is trained.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The encoded records.
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// The columns that can say nothing about a match, each with the reason.
    pub fn left_out(&self) -> &[(String, &'static str)] {
        &self.left_out
    }

    /// The fields that training found to go together, and whose weights it lowered so that their
    /// evidence counts once.
    pub fn groups(&self) -> &[Vec<usize>] {
        &self.groups
    }

    /// What a user should check before trusting `matches`.
    pub fn doubts(&self, matches: &Matches) -> Vec<String> {
        let fields = &self.spec.fields;
        let mostly_differ = |&(index, field): &(usize, &FieldSpec)| {
            let differing =
                matches.levels.iter().skip(index).step_by(fields.len()).filter(|&&level| level == 1).count();
            differing >= 10
                && 2 * differing > matches.pairs.len()
                && field.u.first().is_some_and(|&u| u > 0.7)
        };
        let differing: Vec<_> =
            fields.iter().enumerate().filter(mostly_differ).map(|(_, field)| field.column.as_str()).collect();
        let doubts = [
            self.guessed.then(|| "the model is a guess: training needs matches, and two independent columns that tell records apart".to_owned()),
            (!differing.is_empty()).then(|| {
                format!(
                    "most matches differ in {}; if they are households or other groups, ignore the columns that a group shares, or raise the threshold",
                    differing.join(" and in ")
                )
            }),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// The pairs that [`run`](Self::run) compares. One that several rules admit counts for each.
    pub fn pair_count(&self) -> Result<u64> {
        rules(&self.blocks)
            .map(|blocks| AllPairs { blocks, ..AllPairs::histogram() }.count(&self.records))
            .sum()
    }

    /// The pairs for each record; with two tables, for each record of the smaller.
    fn partners(&self) -> f64 {
        let (left, right) = self.records.sides();
        right.map_or(left.saturating_sub(1) as f64 / 2.0, |right| left.max(right) as f64).max(1.0)
    }

    fn prior(&self, matches_per_record: f64) -> f64 {
        (matches_per_record / self.partners()).min(0.5)
    }

    /// The trained model.
    pub fn weights(&self) -> Result<Weights> {
        let trained = self.spec.matches_per_record.filter(|_| self.spec.is_trained());
        self.spec
            .weights(self.prior(trained.ok_or_else(|| Error::Input("the model is not trained yet".into()))?))
    }

    /// The seconds that [`run`](Self::run) should take, from a timed sample; `None` for a short job.
    pub fn estimate(&self, backend: &dyn Backend, threshold: f64) -> Result<Option<f64>> {
        let (all, weights, mut pairs, mut estimate) = (self.pair_count()?, self.weights()?, 1 << 24, None);
        if 32 * pairs <= all {
            // This opens the GPU, which is no part of the rate.
            backend.adapter();
        }
        while 32 * pairs <= all {
            let (records, blocks) = self.sample(pairs, all);
            let trial = search(backend, &records, &blocks, &weights, threshold, &|_| ())?;
            let seconds = trial.report.seconds - trial.report.compile_seconds;
            estimate = Some(seconds * all as f64 / trial.compared.max(1) as f64);
            if seconds > 0.1 && trial.report.adapter == *backend.adapter() {
                break;
            }
            pairs *= 8;
        }
        Ok(estimate)
    }

    /// The pairs that match with a probability of at least `threshold`. `progress` is told of pairs compared.
    pub fn run(&self, backend: &dyn Backend, threshold: f64, progress: Progress<'_>) -> Result<Matches> {
        search(backend, &self.records, &self.blocks, &self.weights()?, threshold, progress)
    }

    /// The part of [`run`](Self::run) whose left records are among `lefts` and whose right ones are among
    /// `rights`. Within one table the two are equal, or the first comes wholly before the second.
    pub fn run_part(
        &self,
        backend: &dyn Backend,
        threshold: f64,
        lefts: Range<usize>,
        rights: Range<usize>,
    ) -> Result<Matches> {
        let start = self.records.right_start() as usize;
        let (numbers, (left_len, right_len)) =
            (start + rights.start..start + rights.end, self.records.sides());
        let one = right_len.is_none() && lefts == rights;
        if lefts.end > left_len || numbers.end > self.records.len() || !one && lefts.end > numbers.start {
            return Err(Error::Input(format!("the records {lefts:?} and {rights:?} are no part of the job")));
        }
        let keep = |record: usize| lefts.contains(&record) || numbers.contains(&record);
        let kept = Vec::from_iter(lefts.clone().chain(numbers.clone().filter(|_| !one)));
        let records = self.records.take(&kept, (!one).then_some(numbers.start));
        let blocks = Vec::from_iter(self.blocks.iter().map(|blocks| blocks.select(keep)));
        let mut matches = search(backend, &records, &blocks, &self.weights()?, threshold, &|_| ())?;
        for [left, right] in &mut matches.pairs {
            (*left, *right) = (*left + lefts.start as u32, *right + rights.start as u32);
        }
        Ok(matches)
    }

    /// The cluster of each record, the left table's first: those that a chain of `matches` joins.
    /// Clusters are numbered from 0 in the order of their first records.
    pub fn clusters(&self, matches: &Matches) -> Vec<u32> {
        let mut sets = UnionFind::<u32>::new(self.records.len());
        for &[left, right] in &matches.pairs {
            sets.union(left, right + self.records.right_start());
        }
        let mut roots = indexmap::IndexSet::<u32, foldhash::fast::RandomState>::default();
        sets.into_labeling().into_iter().map(|root| roots.insert_full(root).0 as u32).collect()
    }
}

/// Each blocking rule, or none once.
fn rules(blocks: &[Blocks]) -> impl Iterator<Item = Option<&Blocks>> {
    blocks.iter().map(Some).chain(blocks.is_empty().then_some(None))
}

/// The pairs above `threshold` under any of the blocking rules.
fn search(
    backend: &dyn Backend,
    records: &Records,
    blocks: &[Blocks],
    weights: &Weights,
    threshold: f64,
    progress: Progress<'_>,
) -> Result<Matches> {
    let requests = Vec::from_iter(
        rules(blocks).map(|blocks| AllPairs { blocks, ..AllPairs::above(weights, threshold) }),
    );
    let counts = requests.iter().map(|request| request.count(records)).collect::<Result<Vec<_>>>()?;
    let done =
        |rules: usize| counts[..rules].iter().sum::<u64>() as f64 / counts.iter().sum::<u64>().max(1) as f64;
    let find = |rule: usize| {
        within(done(rule)..done(rule + 1), || {
            backend.compare_all_with_progress(records, &requests[rule], progress)
        })
    };
    (1..requests.len()).try_fold(find(0)?, |found, rule| Ok(united(found, find(rule)?)))
}

/// The pairs of both, each once, with the plan and adapter of the larger job and the work of both.
fn united(a: Matches, b: Matches) -> Matches {
    let (mut larger, smaller) = if a.compared >= b.compared { (a, b) } else { (b, a) };
    larger.extend(&smaller.pairs, &smaller.levels, &smaller.weights, &smaller.probabilities);
    larger.sort();
    let (report, more) = (&mut larger.report, smaller.report);
    report.seconds += more.seconds;
    report.compile_seconds += more.compile_seconds;
    report.transfer_seconds += more.transfer_seconds;
    report.launches += more.launches;
    report.peak_bytes = report.peak_bytes.max(more.peak_bytes);
    report.notes.extend(
        (more.adapter != report.adapter)
            .then(|| format!("a smaller blocking rule ran with {}", more.adapter)),
    );
    let (compared, examined) = (larger.compared + smaller.compared, larger.examined + smaller.examined);
    Matches { compared, examined, ..larger }
}
