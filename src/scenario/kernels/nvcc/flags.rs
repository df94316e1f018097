//! The options that nvcc will see, with those of its files and of the environment written out.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::architecture::Targets;
use super::{Request, shell};
use crate::diagnostic::{Diagnostic, Source};
use crate::scenario::inputs::Inputs;

/// nvcc would read these itself, so it is run without them.
pub const AMBIENT: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

const MAX_OPTION_FILES: usize = 100;

/// These say which files to write, which a build line does and warpsim decides.
#[rustfmt::skip]
const OUTPUTS: [&str; 14] = [
    "-c", "--compile", "-ptx", "--ptx", "-cubin", "--cubin", "-keep", "--keep", "-save-temps",
    "--save-temps", "-MD", "--generate-dependencies-with-compile", "-MMD", "-MP",
];
/// And these say where.
const DESTINATIONS: [[&str; 2]; 5] = [
    ["-o", "--output-file"],
    ["-odir", "--output-directory"],
    ["-keep-dir", "--keep-dir"],
    ["-MF", "--dependency-output"],
    ["-MT", "--dependency-target-name"],
];

#[derive(Debug, Default)]
pub struct Flags {
    pub targets: Targets,
    /// More `.cu` files.
    pub sources: Vec<PathBuf>,
    /// What nvcc gets as it is.
    pub others: Vec<String>,
    /// Of the host compiler's option files, which `-Xcompiler @FILE` names.
    host_options: Vec<String>,
}

impl Flags {
    pub fn read(request: &Request, inputs: &Inputs) -> Result<Self, Diagnostic> {
        let [before, after] = AMBIENT.map(|name| words(&env::var(name).unwrap_or_default(), name));
        let mut pending = [before?, request.options.clone(), after?].concat();
        pending.reverse();
        let mut flags = Self::default();
        let mut option_files = 0;
        while let Some(word) = pending.pop() {
            // What `-Xcompiler` passes on is one value, whatever it holds.
            if flags.others.last().is_some_and(|last| passes_on(last)) {
                flags.add(word)?;
                continue;
            }
            if let Some((name, value)) = name_and_value(&word) {
                pending.extend([value, name].map(String::from));
                continue;
            }
            let mut value_of = |names: [&str; 2]| match word.split_once('=') {
                Some((name, value)) if names.contains(&name) => Some(value.to_owned()),
                _ => names.contains(&word.as_str()).then(|| pending.pop().unwrap_or_default()),
            };
            if let Some(files) = value_of(["-optf", "--options-file"]) {
                for path in files.rsplit(',').map(|file| request.folder.join(file)) {
                    option_files += 1;
                    if option_files > MAX_OPTION_FILES {
                        let message = format!("there are over {MAX_OPTION_FILES} option files");
                        return Err(Diagnostic::new(message).help("check that none names itself"));
                    }
                    let file = inputs.text(&path, || Source::read(&path))?;
                    pending.extend(words(file.text(), file.name())?.into_iter().rev());
                }
            } else if let Some(architecture) = value_of(["-arch", "--gpu-architecture"]) {
                flags.targets.architecture = Some(architecture);
            } else if let Some(codes) = value_of(["-code", "--gpu-code"]) {
                flags.targets.codes.push(codes);
            } else if let Some(pair) = value_of(["-gencode", "--generate-code"]) {
                flags.targets.pairs.push(pair);
            } else if let Some(definition) = value_of(["-D", "--define-macro"]) {
                flags.add(format!("-D{definition}"))?;
            } else if let Some(header) = value_of(["-include", "--pre-include"]) {
                flags.add(format!("--pre-include={header}"))?;
            } else if DESTINATIONS.into_iter().any(|names| value_of(names).is_some()) {
                continue;
            } else if !word.starts_with('-') && word.to_lowercase().ends_with(".cu") {
                flags.sources.push(request.folder.join(word));
            } else if matches!(word.as_str(), "-dc" | "--device-c") {
                flags.add("-rdc=true".into())?;
            } else if !OUTPUTS.contains(&word.as_str()) {
                flags.add(word)?;
            }
        }
        let options = flags.others.iter().filter(|flag| !flag.starts_with("-D"));
        for file in options.flat_map(|flag| parts(flag)) {
            if let Some(path) = file.strip_prefix('@').map(|file| request.folder.join(file)) {
                flags.host_options.push(inputs.texts.digest(&path)?.to_string());
            }
        }
        Ok(flags)
    }

    /// Where the paths in the flags and in `environment` lead. The host's compiler reports a
    /// system header by its real path, which would hide a link that now points elsewhere.
    pub fn places(&self, folder: &Path, environment: &[Option<OsString>]) -> Vec<PathBuf> {
        let flags = self.others.iter().flat_map(|flag| parts(flag));
        let named = flags.map(|part| PathBuf::from(part.trim_start_matches("-isystem")));
        let listed = environment.iter().flatten().flat_map(env::split_paths);
        named.chain(listed).filter_map(|path| folder.join(path).canonicalize().ok()).collect()
    }

    fn add(&mut self, option: String) -> Result<(), Diagnostic> {
        let check = if option.starts_with("-D") { shell::check_macro } else { shell::check_option };
        check(&option)?;
        self.others.push(option);
        Ok(())
    }

    pub fn has(&self, names: [&str; 2]) -> bool {
        self.others.iter().any(|option| names.iter().any(|name| option.starts_with(name)))
    }
}

/// Whether the next word is for another tool.
fn passes_on(flag: &str) -> bool {
    (flag.starts_with("-X") || flag.starts_with("--") && flag.ends_with("-options"))
        && !flag.contains('=')
}

/// The halves of an item such as `-Xptxas -v`. In `-Imy folder`, the space is part of the value.
fn name_and_value(item: &str) -> Option<(&str, &str)> {
    let (name, value) = item.split_once(' ')?;
    let has_value = name.contains('=')
        || name.len() > 2 && ["-I", "-D", "-U", "-L"].iter().any(|short| name.starts_with(short));
    (name.starts_with('-') && !has_value).then(|| (name, value.trim()))
}

/// The option's name, and each of its values.
fn parts(flag: &str) -> impl Iterator<Item = &str> {
    flag.split(['=', ',']).filter(|part| !part.is_empty())
}

fn words(text: &str, origin: &str) -> Result<Vec<String>, Diagnostic> {
    shlex::split(text)
        .ok_or_else(|| Diagnostic::new(format!("a quote is not closed in `{origin}`")))
}
