//! Dependencies point one way, and each backend brings in only its own runtime.

use std::{collections::BTreeSet, process::Command};

/// Every package that `package` needs to build and run.
fn dependencies(package: &str, features: &[&str]) -> BTreeSet<String> {
    let tree = [
        "tree",
        "--locked",
        "--edges",
        "no-dev",
        "--prefix",
        "none",
        "--format",
        "{p}",
        "--package",
        package,
    ];
    let output = Command::new(env!("CARGO")).args(tree).args(features).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let names = String::from_utf8(output.stdout).unwrap();
    names.lines().skip(1).filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

/// A package, its features, the project's crates under it, and whether it has CubeCL, cudarc and wgpu.
type Layers<'a> = (&'a str, &'a [&'a str], &'a [&'a str], [bool; 3]);

#[test]
fn each_crate_has_only_its_own_layers() {
    let only = |feature| ["--no-default-features", "--features", feature];
    let expected: [Layers<'_>; 11] = [
        ("tilewright-core", &[], &[], [false, false, false]),
        ("tilewright-cpu", &[], &["core"], [false, false, false]),
        ("tilewright-kernels", &[], &["core", "cpu"], [true, false, false]),
        ("tilewright-cuda", &[], &["core", "cpu", "kernels"], [true, true, false]),
        ("tilewright-wgpu", &[], &["core", "cpu", "kernels"], [true, false, true]),
        ("own-kernel", &[], &["core"], [true, false, true]),
        ("one-backend", &[], &["core", "cpu", "kernels", "wgpu"], [true, false, true]),
        ("tilewright", &["--no-default-features"], &["core", "cpu"], [false, false, false]),
        ("tilewright", &only("cuda"), &["core", "cpu", "cuda", "kernels"], [true, true, false]),
        ("tilewright", &only("wgpu"), &["core", "cpu", "kernels", "wgpu"], [true, false, true]),
        ("tilewright", &[], &["core", "cpu", "cuda", "kernels", "wgpu"], [true, true, true]),
    ];
    for (package, features, ours, runtimes) in expected {
        let all = dependencies(package, features);
        let found: Vec<_> = all.iter().filter_map(|name| name.strip_prefix("tilewright-")).collect();
        assert_eq!(found, ours, "{package} {features:?}");
        let has = |runtime| all.iter().any(|name| name.starts_with(runtime));
        assert_eq!(["cubecl", "cudarc", "wgpu"].map(has), runtimes, "{package} {features:?}");
        assert!(!all.contains("tilewright") && !all.contains("cubecl-cpu"), "{package} {features:?}");
    }
}
