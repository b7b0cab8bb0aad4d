//! Which encodes may count as a GPU's. These need a wgpu adapter; lavapipe will do.

use std::{assert_matches, sync::Arc};
use tilewright::{
    EncodeDecisionBlocked::*,
    EncodeDeploymentDecision::*,
    encode::{Atoms, Encoded, Family, FamilyKind, Fit, Tally},
    fit::Grid,
    *,
};
use tilewright_kernels::{Connection, Driver, Gpu, Order, Region};
use tilewright_tests::encode::scenes::{Problem, Scene, usual_families};

fn circles() -> Problem {
    Scene::Usual.problem(usual_families()[0], 64, 1, 5000, 1)
}

fn measure(backend: &dyn Backend) -> Result<DeviceEncodeThroughput> {
    let problem = circles();
    measure_device_encode_throughput(&*backend.prepare_encode(&problem.atoms()?)?, &problem.rows, None)
}

#[test]
fn only_hardware_gets_a_verdict() {
    let options = Options::default();
    let named = |kind| Engine::open(kind, &options).unwrap();
    let engines = [
        (named(BackendKind::Cpu), DeviceNotEngaged),
        (named(BackendKind::Wgpu), NoDevice),
        (Engine::auto(&options), NoDevice),
    ];
    for (engine, reason) in engines {
        let measured = measure(&engine).unwrap();
        assert!(measured.n_rows == 5000 && measured.rows_per_sec > 0.0);
        assert_eq!(measured.device_engaged(), engine.adapter().hardware);
        assert_eq!(measured.decision == Undetermined { reason }, !engine.adapter().hardware);
    }
}

#[test]
fn the_host_may_redo_one_row_in_a_hundred() {
    let (problem, engine) = (circles(), Engine::open(BackendKind::Wgpu, &Options::default()).unwrap());
    let encoder = engine.prepare_encode(&problem.atoms().unwrap()).unwrap();
    let mut answer = sae_certified_encode_batch(&*encoder, &problem.rows, None).unwrap();
    answer.report.seconds = 1e-6;
    let decide = |hardware, retried_on_host| {
        let mut answer = Encoded { tally: Tally { retried_on_host, ..answer.tally }, ..answer.clone() };
        answer.report.adapter.hardware = hardware;
        answer.throughput().decision
    };
    assert_matches!(decide(true, 50), Met { .. });
    assert_eq!(decide(true, 51), Undetermined { reason: DeviceNotEngaged });
    assert_eq!(decide(false, 0), Undetermined { reason: NoDevice });
}

#[test]
fn slices_that_do_not_match_are_refused() {
    let (problem, engine) = (circles(), Engine::auto(&Options::default()));
    let encoder = engine.prepare_encode(&problem.atoms().unwrap()).unwrap();
    let refusal = |rows: usize, amplitudes: Option<&[f32]>, fits: usize| {
        encoder
            .encode_into(&problem.rows[..rows], amplitudes, &mut vec![Fit::default(); fits])
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal(65, None, 1), "65 values do not make whole rows of 64");
    assert_eq!(refusal(128, Some(&[1.0]), 2), "there are 1 amplitudes for 2 rows");
    assert_eq!(refusal(128, None, 3), "there are 3 fits for 2 rows");
}

/// A card that runs nothing, as fast as can be, and reports a failure after some launches.
struct Failing {
    launches_left: usize,
    /// Whether the launch itself succeeds, and the failure shows at the next wait.
    late: bool,
    failed: bool,
}

impl Failing {
    fn status(&self) -> Result<()> {
        let failure = Error::Device { backend: BackendKind::Cuda, reason: "the launch failed".into() };
        if self.failed { Err(failure) } else { Ok(()) }
    }
}

impl Driver for Failing {
    type Memory = ();
    type Program = ();

    fn enter(&mut self) -> Result<()> {
        Ok(())
    }

    fn allocate(&mut self, _: u64) -> Result<Option<()>> {
        Ok(Some(()))
    }

    fn reserved_bytes(&mut self) -> Option<u64> {
        None
    }

    fn compile(&mut self, _: &Kernel) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, (): &(), _: Grid, _: &[Region<'_, ()>], _: &[u32]) -> Result<()> {
        self.failed |= self.launches_left == 0;
        self.launches_left = self.launches_left.saturating_sub(1);
        if self.late { Ok(()) } else { self.status() }
    }

    fn copy(&mut self, _: Region<'_, ()>, _: Region<'_, ()>) -> Result<()> {
        Ok(())
    }

    fn clear(&mut self, _: Region<'_, ()>) -> Result<()> {
        Ok(())
    }

    fn send(&mut self, _: usize, _: Region<'_, ()>, _: &dyn Fn(&mut [u8])) -> Result<()> {
        Ok(())
    }

    fn request(&mut self, _: usize, _: Region<'_, ()>, _: Order) -> Result<()> {
        Ok(())
    }

    fn receive(&mut self, _: usize, bytes: usize, drain: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.status().map(|()| drain(&vec![0; bytes]))
    }

    fn submit(&mut self) -> Result<()> {
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.status()
    }
}

fn card(launches_left: usize, late: bool) -> Gpu<Failing> {
    let (device, options) = (Device::profile("nvidia-h100-cuda").unwrap(), Options::default());
    let (adapter, device) = Adapter::of_gpu(BackendKind::Cuda, true, device, &options);
    let driver = Failing { launches_left, late, failed: false };
    Connection { driver, version: String::new(), adapter, device, free_bytes: u64::MAX }.open(&options)
}

#[test]
fn auto_opens_a_gpu_for_a_verdict_or_a_long_job_and_not_for_a_short_one() {
    let problem = circles();
    let auto = || Engine::auto_with(&Options::default(), |_| Ok(Arc::new(card(usize::MAX, false))));
    let on_gpu = |atoms: &Atoms, total| {
        let encoder = auto().prepare_encode_for(atoms, total).unwrap();
        sae_certified_encode_batch(&*encoder, &problem.rows[..64], None).unwrap().report.adapter.hardware
    };
    let torus =
        Scene::Usual.problem(Family::new(FamilyKind::Torus, 2, 3).unwrap(), 64, 1, 1, 1).atoms().unwrap();
    let two_threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    two_threads.install(|| assert_eq!([5000, 10_000_000].map(|total| on_gpu(&torus, total)), [false, true]));
    assert!(measure(&auto()).unwrap().device_engaged());
}

#[test]
fn a_failed_launch_gives_an_error_and_no_verdict() {
    // The warm-up and the timed call make two launches each.
    assert!(measure(&card(4, false)).unwrap().device_engaged());
    for (launches, late) in (0..4).flat_map(|launches| [(launches, false), (launches, true)]) {
        assert!(
            matches!(measure(&card(launches, late)), Err(Error::Device { .. })),
            "after {launches} launches"
        );
    }
}
