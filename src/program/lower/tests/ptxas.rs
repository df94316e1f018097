//! Whole kernels against what NVIDIA's ptxas makes of them. Run with `--nocapture` for the tables.

use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Source;
use crate::program::samples::TARGET;
use crate::program::{Module, Op, link, lower};

const FIXTURE: &str = "tests/fixtures/ptxas.csv";
/// What the divergence model adds, and so is left out on both sides.
const MARKERS: [&str; 2] = ["BSSY", "BSYNC"];

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Figures {
    file: String,
    kernel: String,
    registers: u32,
    /// Every instruction but the padding.
    instructions: usize,
    /// Without markers, the branch after the last exit, and the slow paths placed after that.
    main_path: usize,
}

#[test]
fn counts_and_registers_are_near_those_of_ptxas() {
    assert_near(&recorded());
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn the_recorded_figures_are_those_of_ptxas() {
    let figures = assemble_all("tests/fixtures/conformance");
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        let mut fixture = csv::Writer::from_path(FIXTURE).unwrap();
        figures.iter().for_each(|row| fixture.serialize(row).unwrap());
    }
    assert_eq!(figures, recorded(), "set UPDATE_FIXTURES to record these");
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn the_shipped_kernels_are_near_what_ptxas_makes_of_them() {
    assert_near(&assemble_all("scenarios"));
}

fn recorded() -> Vec<Figures> {
    csv::Reader::from_path(FIXTURE).unwrap().deserialize().map(Result::unwrap).collect()
}

fn assert_near(kernels: &[Figures]) {
    let mut errors = [(); 3].map(|()| Vec::new());
    println!("{:28} {:>11} {:>11} {:>11}", "warpsim / ptxas", "registers", "main path", "all");
    for real in kernels {
        let module = Module::parse(Source::read(Path::new(&real.file)).unwrap()).unwrap();
        let mut routine = module.decode(module.find_entry(&real.kernel).unwrap()).unwrap();
        let registers = lower(&mut routine, &TARGET).registers as usize;
        let insts = link(routine).insts;
        let is_marker = |op: &Op| matches!(op, Op::Overhead(name) if MARKERS.contains(name));
        let main_path = insts.iter().filter(|inst| !is_marker(&inst.op)).count();
        let pairs = [
            (registers, real.registers as usize),
            (main_path, real.main_path),
            (insts.len(), real.instructions),
        ];
        print!("{:28.28}", real.kernel);
        for (errors, (ours, theirs)) in errors.iter_mut().zip(pairs) {
            print!(" {ours:5} /{theirs:4}");
            errors.push(ours.abs_diff(theirs) as f64 / theirs as f64);
        }
        println!();
    }
    let [registers, main_path, _] = errors.map(|mut errors| {
        errors.sort_by(f64::total_cmp);
        let n = errors.len();
        let (median, mean) =
            (errors[(n - 1) / 2].midpoint(errors[n / 2]), errors.iter().sum::<f64>() / n as f64);
        println!(
            "{n} kernels: median error {median:.3}, mean {mean:.3}, worst {:.3}",
            errors[n - 1]
        );
        median
    });
    assert!(registers <= 0.2 && main_path <= 0.1);
}

/// The figures of every kernel in the folders of `folder`.
fn assemble_all(folder: &str) -> Vec<Figures> {
    let entries =
        |folder: &Path| folder.read_dir().into_iter().flatten().map(|e| e.unwrap().path());
    let mut files: Vec<_> = entries(Path::new(folder)).flat_map(|inner| entries(&inner)).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ptx"));
    files.sort();
    files.iter().flat_map(|file| assemble(file.to_str().unwrap())).collect()
}

/// For sm_80, or for the file's own target if that is later.
fn assemble(file: &str) -> Vec<Figures> {
    let number_after = |text: &str, mark: &str| -> u32 {
        let rest = text.split_once(mark).unwrap().1;
        rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
    };
    let run = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let architecture = number_after(&std::fs::read_to_string(file).unwrap(), ".target sm_").max(80);
    let cubin = tempfile::NamedTempFile::new().unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.args([&format!("-arch=sm_{architecture}"), "-v", file, "-o"]).arg(cubin.path());
    let log = String::from_utf8(ptxas.output().unwrap().stderr).unwrap();
    let code = run(Command::new("nvdisasm").arg("-c").arg(cubin.path()));
    let figures = |report: &str| {
        let kernel = report.split('\'').next().unwrap();
        let section = code.split_once(&format!("\n.text.{kernel}:")).unwrap().1;
        let (instructions, main_path) = count(section.split("\n//---").next().unwrap());
        let registers = number_after(report, "Used ");
        Figures { file: file.into(), kernel: kernel.into(), registers, instructions, main_path }
    };
    log.split("Compiling entry function '").skip(1).map(figures).collect()
}

/// A section holds a kernel and then its subroutines, each under a label that starts with `$`.
fn count(section: &str) -> (usize, usize) {
    let (mut all, mut main_path) = (0, 0);
    for part in section.split("\n$") {
        let lines =
            part.lines().filter(|line| line.trim_start().starts_with("/*") && line.contains(';'));
        let insts: Vec<&str> = lines.filter(|line| !line.contains("NOP")).collect();
        all += insts.len();
        let name = part.lines().next().unwrap_or_default();
        let divides = name.ends_with("_u64:") || name.ends_with("_s64:");
        if divides || !name.contains("$__cuda") {
            let end = insts.iter().rposition(|inst| inst.contains("EXIT") || inst.contains("RET"));
            let is_marker = |inst: &&&str| MARKERS.iter().any(|marker| inst.contains(marker));
            main_path +=
                insts[..end.map_or(0, |end| end + 1)].iter().filter(|i| !is_marker(i)).count();
        }
    }
    (all, main_path)
}
