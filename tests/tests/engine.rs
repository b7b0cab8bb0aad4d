//! The engine's promises beyond right answers. These need a wgpu adapter; lavapipe will do.

use std::assert_matches;
use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};
use tilewright::{
    compare::Want,
    route::{Items, Rank, Routed},
    *,
};
use tilewright_tests::{
    compare::{people::People, reference as compare_reference},
    data::normal,
    route::reference::{Problem, same_bits},
};

fn engines(options: &Options) -> [Engine; 2] {
    [BackendKind::Cpu, BackendKind::Wgpu].map(|kind| Engine::open(kind, options).unwrap())
}

fn problem(rows: usize, items: usize) -> Problem {
    Problem::new(normal(rows * 20, 1), normal(items * 20, 2), 20, 5)
}

fn route(engine: &Engine, problem: &Problem) -> Result<Routed> {
    engine.prepare_route(&problem.dictionary()?)?.route(&problem.rows, problem.top)
}

#[test]
fn auto_keeps_small_jobs_on_the_cpu_and_says_why() {
    let engine = Engine::auto(&Options::default());
    engine.adapter();
    let report = route(&engine, &problem(10, 100)).unwrap().report;
    assert_eq!((report.adapter.backend, report.adapter.hardware), (BackendKind::Cpu, false));
    assert!(report.notes[0].contains("before a GPU has its input"), "{:?}", report.notes);
}

/// An `auto` engine that finds no GPU, and how often it has looked for one.
fn counting() -> (Engine, Arc<AtomicUsize>) {
    let looked = Arc::new(AtomicUsize::new(0));
    let own = looked.clone();
    let open = move |backend| {
        own.fetch_add(1, Ordering::Relaxed);
        Err(Error::Unavailable { backend, reason: "there is none".into() })
    };
    (Engine::auto_with(&Options::default(), open), looked)
}

#[test]
fn auto_opens_a_gpu_once_that_would_have_paid() {
    let ((engine, looked), problem) = (counting(), problem(1024, 1024));
    let waits = |_: &u32| route(&engine, &problem).unwrap().report.notes[0].contains("would have saved");
    let waited = (0..10_000).take_while(waits).count();
    assert!((10..10_000).contains(&waited) && looked.load(Ordering::Relaxed) == 2, "{waited}");

    let (engine, looked) = counting();
    let explain =
        |rows| engine.explain_route(&route::RouteShape::new(rows, 10_000, 256, 5, Rank::Dot)).unwrap();
    (0..10_000).for_each(|_| drop(explain(100)));
    assert_eq!(looked.load(Ordering::Relaxed), 0, "planning forgoes nothing");
    explain(10_000_000);
    assert_eq!(looked.load(Ordering::Relaxed), 2);
}

#[test]
fn the_bands_of_one_raster_job_go_to_one_backend() {
    use raster::{Edge, Filter, Operation, RasterJob};
    let (engine, looked) = counting();
    let job = RasterJob::new(Operation::Filter(Filter::Median([5, 5]), Edge::Nearest), 1024, 512);
    for _ in 0..10_000 {
        let cells = vec![0.0; job.span(0, 9..10).len * 512];
        engine.raster_into(&job, 9..10, &cells, &mut [0.0; 512]).unwrap();
    }
    assert_eq!(looked.load(Ordering::Relaxed), 0);
}

#[test]
fn auto_takes_hardware_or_explains_the_cpu() {
    let engine = Engine::auto(&Options::default());
    engine.adapter();
    let report = route(&engine, &problem(1024, 1024)).unwrap().report;
    let explained =
        ["cuda", "wgpu"].iter().all(|backend| report.notes.iter().any(|note| note.contains(backend)));
    assert!(report.adapter.hardware || (report.adapter.backend == BackendKind::Cpu && explained), "{report}");
}

#[test]
fn a_named_backend_runs_even_a_small_job_or_says_what_is_missing() {
    for kind in [BackendKind::Cuda, BackendKind::Wgpu, BackendKind::Cpu] {
        match Engine::open(kind, &Options::default()) {
            Ok(engine) => assert_eq!(route(&engine, &problem(1, 3)).unwrap().report.adapter.backend, kind),
            Err(error) => {
                assert_matches!(error, Error::Unavailable { backend: BackendKind::Cuda, .. })
            }
        }
    }
}

#[test]
fn a_refusal_leaves_the_engine_working() {
    for engine in engines(&Options { memory: Some(100_000), ..Options::default() }) {
        let wide = Items::new(vec![1.0; 200_000], 100_000, Rank::Dot).unwrap();
        let refused = engine.prepare_route(&wide).and_then(|dictionary| dictionary.route(&[0.0; 100_000], 1));
        assert!(matches!(
            refused,
            Err(Error::Refused(Refusal { limit: Limit::Memory, available: 100_000, .. }))
        ));
        let small = problem(4, 50);
        small.check(&route(&engine, &small).unwrap(), 0..4).unwrap();
    }
}

#[test]
fn buffers_count_against_the_budget_until_they_are_dropped() {
    let engine =
        Engine::open(BackendKind::Wgpu, &Options { memory: Some(1 << 20), ..Options::default() }).unwrap();
    let values = normal(200_000, 3);
    let held = engine.upload(&values).unwrap();
    assert_matches!(engine.upload(&values), Err(Error::Refused(_)));
    drop(held);
    assert_eq!(engine.upload(&values).unwrap().to_vec().unwrap(), values);
}

#[test]
fn transfers_longer_than_the_staging_buffers_come_back_whole() {
    let engine = Engine::open(BackendKind::Wgpu, &Options::default()).unwrap();
    for len in [0, 1, 9_000_001] {
        let values: Vec<u32> = (0..len).collect();
        assert!(engine.upload(&values).unwrap().to_vec().unwrap() == values);
    }
}

#[test]
fn calls_from_rayon_threads_do_not_wait_for_each_other() {
    use rayon::prelude::*;
    let engine = Engine::open(BackendKind::Wgpu, &Options::default()).unwrap();
    let round_trip = |seed| {
        let values = vec![seed; 2_000_000];
        engine.upload(&values).unwrap().to_vec().unwrap() == values
    };
    assert!((0..32u32).into_par_iter().with_max_len(1).all(round_trip));
}

#[test]
fn a_buffer_of_another_backend_is_rejected() {
    let (all, problem) = (
        engines(&Options::default()).into_iter().chain(Engine::open(BackendKind::Wgpu, &Options::default())),
        problem(2, 9),
    );
    let all: Vec<_> = all.collect();
    for (owner, user) in [(0, 1), (1, 0), (1, 2)] {
        let dictionary = all[user].prepare_route(&problem.dictionary().unwrap()).unwrap();
        let answer = dictionary.route_resident(&all[owner].upload(&problem.rows).unwrap(), 1);
        assert_eq!(answer.unwrap_err(), Error::foreign_buffer());
    }
}

#[test]
fn a_rows_bits_do_not_depend_on_its_batch_or_its_thread() {
    let problem = problem(200, 3_000);
    for engine in engines(&Options::default()) {
        let dictionary = engine.prepare_route(&problem.dictionary().unwrap()).unwrap();
        let whole = dictionary.route(&problem.rows, 5).unwrap();
        std::thread::scope(|scope| {
            for rows in [0..1, 7..10, 20..33, 100..160] {
                let (dictionary, mut part, problem) = (&dictionary, whole.clone(), &problem);
                scope.spawn(move || {
                    (part.indices, part.scores) = (
                        part.indices[5 * rows.start..5 * rows.end].into(),
                        part.scores[5 * rows.start..5 * rows.end].into(),
                    );
                    part.counts.truncate(rows.len());
                    same_bits(
                        &part,
                        &dictionary.route(&problem.rows[20 * rows.start..20 * rows.end], 5).unwrap(),
                        5,
                    )
                    .unwrap();
                });
            }
        });
    }
}

#[test]
fn progress_counts_every_row_once() {
    let problem = problem(1_000, 500);
    for engine in engines(&Options { memory: Some(200_000), ..Options::default() }) {
        let (rows, calls) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let progress = |done| {
            rows.fetch_add(done, Ordering::Relaxed);
            calls.fetch_add(1, Ordering::Relaxed);
        };
        engine
            .prepare_route(&problem.dictionary().unwrap())
            .unwrap()
            .route_with_progress(&problem.rows, 5, &progress)
            .unwrap();
        assert!(rows.into_inner() == 1_000 && calls.into_inner() > 1);
    }
}

#[test]
fn limits_agree_with_a_cubecl_client() {
    use cubecl::Runtime;
    let client = cubecl_wgpu::WgpuRuntime::client(&Default::default());
    let engine = Engine::open(BackendKind::Wgpu, &Options::default()).unwrap();
    assert_eq!(GpuLimits::from_client(&client), engine.device().unwrap().limits);
}

#[test]
fn the_reference_catches_wrong_answers() {
    let problem = problem(3, 100);
    let right = route(&Engine::auto(&Options::default()), &problem).unwrap();
    let sixth = route(&Engine::auto(&Options::default()), &Problem { top: 6, ..problem.clone() }).unwrap();
    let faults: [&dyn Fn(&mut Routed); 4] = [
        &|answer| answer.scores[7] *= 1.0001,
        &|answer| answer.counts[2] = 4,
        &|answer| (answer.indices[4], answer.scores[4]) = (sixth.indices[5], sixth.scores[5]),
        &|answer| {
            answer.indices.swap(0, 1);
            answer.scores.swap(0, 1);
        },
    ];
    problem.check(&right, 0..3).unwrap();
    for fault in faults {
        let mut wrong = right.clone();
        fault(&mut wrong);
        assert!(problem.check(&wrong, 0..3).is_err());
    }
}

#[test]
fn auto_compares_fewer_than_1000_pairs_on_the_cpu() {
    let problem = compare_reference::Problem::new(People::fields(), People::new(50, 1).columns, None);
    let (engine, records, pairs) =
        (Engine::auto(&Options::default()), problem.records().unwrap(), problem.pairs());
    for (count, too_few) in [(999, true), (1000, false)] {
        let streamed = engine.compare_streamed(&problem.batch(&pairs[..count]).unwrap(), Want::Raw).unwrap();
        let indexed = engine.prepare_compare(&records).unwrap().compare(&pairs[..count], Want::Raw).unwrap();
        for report in [streamed.report, indexed.report] {
            assert_eq!(
                report.notes.iter().any(|note| note.contains("too few for a GPU")),
                too_few,
                "{report}"
            );
            assert!(!too_few || report.adapter.backend == BackendKind::Cpu);
        }
    }
}

#[test]
fn a_software_adapter_routes_its_longest_rows_and_refuses_longer() {
    let engine = Engine::open(BackendKind::Wgpu, &Options::default()).unwrap();
    let sum = |dim: usize| route(&engine, &Problem::new(vec![1.0; dim], vec![1.0; dim], dim, 1));
    assert_eq!(sum(1_000_000).unwrap().scores, [1e6]);
    match sum(1 << 22) {
        Ok(answer) => assert_eq!(answer.scores, [4_194_304.0]),
        Err(error) => assert!(!engine.adapter().hardware && error.to_string().contains("software adapter")),
    }
}
