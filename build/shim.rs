//! Compiles the libraries that `warpsim exec` puts in the place of CUDA's.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

const SOURCES: &str = "src/cuda/shim";
const DRIVER: &str = "libcuda.so.1";
/// The major version of each runtime, and its soname, which is also the version of its symbols.
const RUNTIMES: [(u32, &str); 3] =
    [(11, "libcudart.so.11.0"), (12, "libcudart.so.12"), (13, "libcudart.so.13")];

pub fn compile(out: &Path) -> io::Result<()> {
    let source = |name| Path::new(SOURCES).join(name);
    let driver_names = names("driver.names")?;
    let driver = exports(out, "driver", &driver_names, &look_up(&driver_names))?;
    // Its table of exports must hold its own functions, whatever else is loaded.
    run(library(out, DRIVER)?.arg(source("driver.c")).arg(driver).arg("-Wl,-Bsymbolic"))?;

    let runtime = exports(out, "runtime", &names("runtime.names")?, "")?;
    for (major, soname) in RUNTIMES {
        let versions = out.join(format!("{soname}.map"));
        fs::write(&versions, format!("{soname} {{ global: *; }};"))?;
        let mut command = library(out, soname)?;
        command.arg(format!("-DRUNTIME={major}")).arg(source("runtime.c")).arg(&runtime);
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(versions);
        run(command.arg(out.join(DRIVER)))?;
    }
    run(library(out, "libwarpsim_jit_link.so")?.arg(source("jit_link.c")).arg("-ldl"))
}

fn names(file: &str) -> io::Result<Vec<String>> {
    let text = fs::read_to_string(Path::new(SOURCES).join(file))?;
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    Ok(lines.flat_map(str::split_whitespace).map(Into::into).collect())
}

/// The C of `warpsim_export`.
fn look_up(names: &[String]) -> String {
    let rows: String = names.iter().map(|name| format!("{{\"{name}\", {name}}},\n")).collect();
    format!(
        "static const struct {{ const char *name; void *function; }} TABLE[] = {{\n{rows}}};
        void *warpsim_export(const char *name) {{
            for (unsigned row = 0; row < sizeof TABLE / sizeof *TABLE; row++)
                if (!__builtin_strcmp(TABLE[row].name, name)) return TABLE[row].function;
            return 0;
        }}\n"
    )
}

/// Compiles a function for each name. That takes a second, so an earlier object of the same text is kept.
fn exports(out: &Path, stem: &str, names: &[String], rest: &str) -> io::Result<PathBuf> {
    let header = fs::read_to_string(Path::new(SOURCES).join("shim.h"))?;
    let functions: String = names.iter().map(|name| format!("EXPORT({name})\n")).collect();
    let text = header + &functions + rest;
    let [draft, source, object] =
        ["draft.c", "c", "o"].map(|extension| out.join(stem).with_extension(extension));
    if !fs::read_to_string(&source).is_ok_and(|earlier| earlier == text) {
        fs::write(&draft, text)?;
        run(compiler()?.arg("-O0").arg("-c").arg(&draft).arg("-o").arg(&object))?;
        fs::rename(draft, source)?;
    }
    Ok(object)
}

fn compiler() -> io::Result<Command> {
    let mut build = cc::Build::new();
    build.opt_level(1).debug(false).pic(true).cargo_metadata(false);
    let tool = build.try_get_compiler().map_err(io::Error::other)?;
    let mut command = Command::new(tool.path());
    // These are shared libraries even if warpsim itself is linked statically.
    command.args(tool.args().iter().filter(|&flag| flag != "-static")).arg("-fvisibility=hidden");
    Ok(command)
}

fn library(out: &Path, soname: &str) -> io::Result<Command> {
    let mut command = compiler()?;
    command.args(["-shared", "-pthread", "-s"]).arg(format!("-Wl,-soname,{soname}"));
    command.arg("-o").arg(out.join(soname));
    Ok(command)
}

fn run(command: &mut Command) -> io::Result<()> {
    match command.status()?.success() {
        true => Ok(()),
        false => Err(io::Error::other(format!("{command:?} failed"))),
    }
}
