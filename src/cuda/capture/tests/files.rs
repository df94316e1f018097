//! What a capture leaves in its folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::tempdir;

use super::program::{Program, address, cycles_of, warp};
use super::ramp;
use crate::cuda::capture::Capture;
use crate::gpu::Options;

/// Copies each of `contents` to a buffer of its own, and launches once.
fn copy(mut program: Program, contents: &[Vec<u8>]) -> Program {
    let ((module, _), sum) =
        (program.load("dir/it's {a} \"module\".cu"), program.allocate("", 128));
    for bytes in contents {
        let buffer = program.allocate("", bytes.len() as u64);
        program.write(buffer, 0, bytes);
    }
    program.launch(&module, "add", &warp([address(sum); 2]));
    program
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_name().unwrap().into(), fs::read(&path).unwrap_or_default()))
        .collect()
}

fn array_bytes(folder: &Path) -> Vec<usize> {
    let arrays = files(&folder.join("app.capture")).into_iter();
    let arrays = arrays.filter(|(name, _)| name.extension().is_some_and(|own| own == "npy"));
    arrays.map(|(_, bytes)| bytes.len() - 128).collect()
}

#[test]
fn equal_data_is_stored_once_and_a_long_run_of_one_value_not_at_all() {
    let folder = tempdir().unwrap();
    let mostly_sevens = [vec![7; 2 << 20], ramp(500, 0)].concat();
    let contents = [ramp(999, 0), vec![0; 999], ramp(999, 0), mostly_sevens, ramp(8, 0)];
    copy(Program::new(folder.path(), "app"), &contents).replay();
    assert_eq!(array_bytes(folder.path()), [999, 500]);
}

#[test]
fn rows_are_joined_only_where_no_result_can_lie_between_them() {
    let folder = tempdir().unwrap();
    let mut program = Program::new(folder.path(), "app");
    let ((module, _), image) = (program.load("app"), program.allocate("", 1024));
    for round in 0..2 {
        (0..4).for_each(|row| program.write(image, 256 * row, &ramp(100, round)));
        program.launch(&module, "add", &warp([address(image) + 128, address(image)]));
    }
    assert_eq!(program.replay().matches("fill =").count(), 1 + 4);
}

#[test]
fn any_name_stays_text_and_the_same_events_give_the_same_bytes() {
    let name = "it's \"{seed}\" \\ 100%\n'''é";
    let [first, second] = [(); 2].map(|()| {
        let folder = tempdir().unwrap();
        let path = copy(Program::new(folder.path(), name), &[ramp(99, 0)]).finish().unwrap();
        let home = folder.path().join("it's \"%7Bseed%7D\" %5C 100%25\n'''é.capture");
        let written = [files(folder.path()), files(&home)];
        assert_eq!((written[0].len(), cycles_of(&path).len()), (2, 1));
        written
    });
    assert_eq!(first, second);
}

#[test]
fn a_gpu_file_travels_with_the_capture() {
    let (gpus, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let own = gpus.path().join("own.toml");
    fs::write(gpus.path().join("base.toml"), "extends = 'v100'\nl2.kib = 2048").unwrap();
    fs::write(&own, "extends = 'base.toml'\ndispatch.interval = 2.5").unwrap();
    let program = copy(Program::on(own.to_str().unwrap(), folder.path(), "app"), &[]);
    let config = program.gpu.config().clone();
    drop(gpus);
    program.replay();
    assert_eq!(crate::GpuConfig::load("app.capture/gpu.toml", folder.path()).unwrap(), config);
}

#[test]
fn capturing_again_replaces_only_what_a_capture_of_that_name_wrote() {
    let folder = tempdir().unwrap();
    let capture = |name, contents: &[_]| copy(Program::new(folder.path(), name), contents).finish();
    capture("app", &[ramp(50, 0), ramp(60, 0)]);
    let other = capture("other", &[ramp(70, 0)]).unwrap();
    fs::write(folder.path().join("app.capture/9.npy"), [0; 129]).unwrap();
    capture("app", &[ramp(80, 0)]);
    assert_eq!((array_bytes(folder.path()), cycles_of(&other).len()), (vec![80, 1], 1));

    fs::write(folder.path().join("own.toml"), "gpu = 'a100'").unwrap();
    fs::create_dir_all(folder.path().join("data.capture/inputs")).unwrap();
    for name in ["own", "data"] {
        let refusal = Capture::create(folder.path(), name, "a100", &[], &Options::default()).err();
        assert!(refusal.unwrap().message().contains("no capture wrote it"));
    }
}
