//! Of the architectures that the flags name, the one whose code the simulated GPU would load.

use std::fmt;

use crate::config::Portability;
use crate::diagnostic::Diagnostic;

/// The values of `-arch`, `-code` and `-gencode`.
#[derive(Debug, Default)]
pub struct Targets {
    pub architecture: Option<String>,
    pub codes: Vec<String>,
    pub pairs: Vec<String>,
}

/// `90` and `a` in `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Architecture {
    number: u32,
    suffix: Option<char>,
}

/// Something that a build puts in a program.
#[derive(Clone, Copy)]
struct Image {
    /// What the source is compiled for, which sets `__CUDA_ARCH__`.
    ptx: Architecture,
    /// `None` if the driver compiles the PTX.
    machine: Option<Architecture>,
}

pub struct Choice {
    pub options: [String; 2],
    pub warning: Option<String>,
}

impl Targets {
    /// `supported` is what `nvcc --list-gpu-code` prints.
    pub fn choose(&self, compute_capability: f64, supported: &str) -> Result<Choice, Diagnostic> {
        let card = (compute_capability * 10.0).round() as u32;
        let known =
            || supported.split_whitespace().filter_map(|name| Architecture::parse(name).ok());
        let older = known().filter(|own| own.number <= card && own.suffix.is_none()).max();
        let nearest =
            older.or(known().min()).unwrap_or(Architecture { number: card, suffix: None });
        let images = self.images(nearest)?;
        let machine = |image: &Image| image.machine.unwrap_or(image.ptx);
        let loadable = images.iter().filter(|image| image.runs_on(card));
        let loaded = loadable.max_by_key(|image| (image.machine.is_some(), machine(image)));
        let closest = || images.iter().min_by_key(|image| machine(image).number.abs_diff(card));
        let Image { ptx, machine } =
            *loaded.or_else(closest).unwrap_or(&Image { ptx: nearest, machine: Some(nearest) });
        let machine = machine.unwrap_or(if ptx.suffix.is_some() { ptx } else { nearest.max(ptx) });
        let warning = if machine == nearest && nearest.number != card {
            Some(format!("this nvcc has no sm_{card}, so kernels are compiled for sm_{machine}"))
        } else {
            (loaded.is_none() && !images.is_empty()).then(|| {
                format!("an sm_{card} GPU could not load what the flags build; sm_{machine} is simulated")
            })
        };
        Ok(Choice {
            options: [format!("-arch=compute_{ptx}"), format!("-code=sm_{machine}")],
            warning,
        })
    }

    fn images(&self, nearest: Architecture) -> Result<Vec<Image>, Diagnostic> {
        let codes = self.codes.join(",");
        let mut images = match self.architecture.as_deref() {
            Some("native" | "all" | "all-major") => {
                vec![Image { ptx: nearest, machine: Some(nearest) }]
            }
            Some(own) if codes.is_empty() => {
                Image::list(own, &format!("{own},{}", own.replace("sm_", "compute_")))?
            }
            Some(own) => Image::list(own, &codes)?,
            None if codes.is_empty() => Vec::new(),
            None => return Err(Diagnostic::new("`-code` needs `-arch`").help("or use `-gencode`")),
        };
        for pair in &self.pairs {
            let parts = pair.strip_prefix("arch=").and_then(|rest| rest.split_once(",code="));
            let reversed = || pair.strip_prefix("code=")?.rsplit_once(",arch=");
            let parts = parts.or_else(|| reversed().map(|(codes, own)| (own, codes)));
            let (architecture, codes) = parts.ok_or_else(|| {
                Diagnostic::new(format!("`-gencode` cannot be `{pair}`"))
                    .help("write it as arch=compute_80,code=sm_80")
            })?;
            images.extend(Image::list(architecture, codes)?);
        }
        Ok(images)
    }
}

impl Image {
    fn list(architecture: &str, codes: &str) -> Result<Vec<Self>, Diagnostic> {
        let ptx = Architecture::parse(architecture)?;
        let codes = codes.split(',').map(|code| code.trim_matches(['[', ']', '"', '\\', ' ']));
        let image = |code: &str| {
            let machine = Some(Architecture::parse(code)?).filter(|_| code.starts_with("sm_"));
            Ok(Self { ptx, machine })
        };
        codes.map(image).collect()
    }

    fn runs_on(&self, card: u32) -> bool {
        let Architecture { number, suffix } = self.machine.unwrap_or(self.ptx);
        let portability = match (suffix, self.machine) {
            (Some('a'), _) => Portability::OneArchitecture,
            (None, None) => Portability::AllLater,
            _ => Portability::OneFamily,
        };
        portability.reaches(number, card)
    }
}

impl Architecture {
    fn parse(name: &str) -> Result<Self, Diagnostic> {
        let read = || {
            let rest = name.strip_prefix("sm_").or(name.strip_prefix("compute_"))?;
            let digits = rest.strip_suffix(['a', 'f']).unwrap_or(rest);
            Some(Self { number: digits.parse().ok()?, suffix: rest[digits.len()..].chars().next() })
        };
        read().ok_or_else(|| {
            Diagnostic::new(format!("`{name}` is not an architecture that warpsim can compile for"))
                .help("name one as sm_80 or compute_80, or leave it to the GPU")
        })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, String::from_iter(self.suffix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The architectures of the PTX and of the machine code, and whether there is a warning.
    fn chosen(card: f64, architecture: Option<&str>, pairs: &[&str]) -> (String, bool) {
        let targets = Targets {
            architecture: architecture.map(Into::into),
            pairs: pairs.iter().map(|&pair| pair.into()).collect(),
            codes: Vec::new(),
        };
        let choice = targets.choose(card, "sm_75\nsm_80\nsm_86\nsm_90\n").unwrap();
        let names = choice.options.map(|option| option.split_once('_').unwrap().1.to_owned());
        (names.join(" "), choice.warning.is_some())
    }

    #[test]
    fn a_gpu_gets_its_own_architecture_or_the_nearest_with_a_warning() {
        for architecture in [None, Some("native"), Some("all-major")] {
            assert_eq!(chosen(8.6, architecture, &[]), ("86 86".into(), false));
            assert_eq!(chosen(8.9, architecture, &[]), ("86 86".into(), true));
            assert_eq!(chosen(7.0, architecture, &[]), ("75 75".into(), true));
        }
    }

    #[test]
    fn of_the_code_that_flags_build_a_gpu_gets_what_its_driver_would_load() {
        let build = ["arch=compute_75,code=sm_75", "arch=compute_80,code=[sm_80,compute_80]"];
        assert_eq!(chosen(7.5, None, &build), ("75 75".into(), false));
        assert_eq!(chosen(8.6, None, &build), ("80 80".into(), false));
        assert_eq!(chosen(9.0, None, &build), ("80 90".into(), false));
        assert_eq!(chosen(9.0, None, &build[..1]), ("75 75".into(), true));
        assert_eq!(chosen(9.0, Some("compute_90"), &[]), ("90 90".into(), false));
        assert_eq!(chosen(9.0, Some("sm_90a"), &[]), ("90a 90a".into(), false));
        assert_eq!(chosen(8.0, Some("sm_90"), &[]), ("90 90".into(), true));
    }
}
