//! Finding kernels and variables by their C++ names.

use std::collections::HashMap;
use std::sync::OnceLock;

use cpp_demangle::{DemangleOptions, Symbol};
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Source, closest};

/// Longer names are left mangled: a short one can already stand for a very long text.
const MAX_DEMANGLED_BYTES: usize = 1 << 14;
/// The ways to write one name.
const SPELLINGS: usize = 7;

/// The name as C++ writes it, with its parameter list; or the name itself.
pub fn demangled(name: &str) -> String {
    demangle(name, DemangleOptions::new())
}

/// The name as C++ writes it, without its types.
pub fn plain_name(name: &str) -> String {
    demangle(name, DemangleOptions::new().no_return_type().no_params())
}

/// Whether `given` is one of the ways to write `name`.
pub fn is_called(name: &str, given: &str) -> bool {
    spellings(name).iter().any(|spelling| spelling == given)
}

/// The name and the parameter list in `void ns::tile<(int)4>(float *)`.
pub fn split_parameters(kernel: &str) -> (&str, &str) {
    let kernel = kernel.trim().trim_start_matches("void ");
    let mut depth = 0;
    let opening = kernel.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    kernel.split_at(opening.filter(|_| kernel.ends_with(')')).unwrap_or(kernel.len()))
}

/// In relocatable code, nvcc starts a static name with `__nv_static_LENGTH_ID_`.
fn without_unit_id(name: &str) -> Option<&str> {
    let (length, rest) = name.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

fn demangle(name: &str, options: DemangleOptions) -> String {
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text;
            if self.0.len() > MAX_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let name = without_unit_id(name).unwrap_or(name);
    let mut text = Bounded(String::new());
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name.as_bytes()).ok()).flatten();
    match symbol.map(|symbol| symbol.structured_demangle(&mut text, &options)) {
        Some(Ok(())) => without_abi_tags(&text.0),
        _ => name.to_owned(),
    }
}

/// Numba puts its compiler's flags in such tags.
fn without_abi_tags(name: &str) -> String {
    name.split("[abi:")
        .enumerate()
        .map(|(at, piece)| piece.split_once(']').filter(|_| at > 0).map_or(piece, |cut| cut.1))
        .collect()
}

/// The name with its parameter list, which tells overloads apart.
fn with_parameters(name: &str) -> String {
    demangle(name, DemangleOptions::new().no_return_type())
}

/// The name without its types, template arguments and namespaces.
fn bare_name(name: &str) -> String {
    without_namespaces(&without_template_arguments(&plain_name(name))).to_owned()
}

/// What a person may call `name`, from the most exact to the least.
fn spellings(name: &str) -> [String; SPELLINGS] {
    let qualified = plain_name(name);
    let untemplated = without_template_arguments(&qualified);
    [
        name.to_owned(),
        demangled(name),
        with_parameters(name),
        qualified.clone(),
        without_namespaces(&qualified).to_owned(),
        untemplated.clone(),
        without_namespaces(&untemplated).to_owned(),
    ]
}

/// Each character, and whether it stands outside all angle brackets.
fn outside_brackets(name: &str) -> impl Iterator<Item = (usize, char, bool)> {
    name.char_indices().scan(0, |depth, (at, letter)| {
        *depth += i32::from(letter == '<');
        let outside = *depth == 0;
        *depth -= i32::from(letter == '>');
        Some((at, letter, outside))
    })
}

fn without_template_arguments(name: &str) -> String {
    outside_brackets(name).filter_map(|(_, letter, outside)| outside.then_some(letter)).collect()
}

fn without_namespaces(name: &str) -> &str {
    let colons = outside_brackets(name).filter(|&(_, letter, outside)| outside && letter == ':');
    colons.last().map_or(name, |(at, ..)| &name[at + 1..])
}

/// Drops spaces and what tools write differently: `k<(unsigned int)4>` and `k<4u>` are `k<4>`.
fn normalised(name: &str) -> String {
    let mut text = String::new();
    let mut rest = name;
    while let Some(letter) = rest.chars().next() {
        let starts_argument = text.ends_with(['<', ',']);
        if let Some((_, after)) = rest.split_once(')').filter(|_| starts_argument && letter == '(')
            && after.starts_with(|next: char| next.is_ascii_digit() || next == '-')
        {
            rest = after;
        } else if letter.is_ascii_digit() && (starts_argument || text.ends_with('-')) {
            let after = rest.trim_start_matches(|next: char| next.is_ascii_digit());
            text += &rest[..rest.len() - after.len()];
            rest = after.trim_start_matches(['u', 'l', 'U', 'L']);
        } else {
            text.extend((!letter.is_whitespace()).then_some(letter));
            rest = &rest[letter.len_utf8()..];
        }
    }
    text
}

/// The names of a file's kernels, or of its variables.
#[derive(Debug)]
pub struct Names {
    kind: &'static str,
    indices: IndexMap<String, usize>,
    /// What each normalised spelling stands for, from the most exact to the least. Demangling is
    /// slow, so this waits for a name that needs it.
    spelt: OnceLock<[HashMap<String, Vec<usize>>; SPELLINGS]>,
}

impl Names {
    pub fn new<'a>(kind: &'static str, names: impl Iterator<Item = &'a str>) -> Self {
        let mut indices = IndexMap::new();
        for (index, name) in names.enumerate() {
            indices.entry(name.to_owned()).or_insert(index);
        }
        Self { kind, indices, spelt: OnceLock::new() }
    }

    /// The index of the one that is called `wanted`.
    pub fn find(&self, wanted: &str, source: &Source) -> Result<usize, Diagnostic> {
        if let Some(&index) = self.indices.get(wanted) {
            return Ok(index);
        }
        match self.places(wanted) {
            [] => Err(self.unknown(wanted, source)),
            &[place] => Ok(self.indices[place]),
            several => Err(self.ambiguous(wanted, several, source)),
        }
    }

    /// Whether [`Self::find`] succeeds, without the search for a suggestion if it does not.
    pub fn has(&self, wanted: &str) -> bool {
        self.indices.contains_key(wanted) || self.places(wanted).len() == 1
    }

    /// Those that answer to `wanted` in the most exact spelling in which any does.
    fn places(&self, wanted: &str) -> &[usize] {
        let key = normalised(wanted);
        let spelt = self.spelt.get_or_init(|| self.spell());
        spelt.iter().find_map(|spelling| spelling.get(&key)).map_or(&[], Vec::as_slice)
    }

    fn spell(&self) -> [HashMap<String, Vec<usize>>; SPELLINGS] {
        let mut spelt: [HashMap<_, Vec<_>>; SPELLINGS] = Default::default();
        for (place, name) in self.indices.keys().enumerate() {
            for (places, spelling) in spelt.iter_mut().zip(spellings(name)) {
                places.entry(normalised(&spelling)).or_default().push(place);
            }
        }
        spelt
    }

    fn ambiguous(&self, wanted: &str, places: &[usize], source: &Source) -> Diagnostic {
        let names = self.indices.keys();
        let listed: Vec<_> =
            places.iter().map(|&place| format!("`{}`", with_parameters(&names[place]))).collect();
        let (kind, file) = (self.kind, source.file_name());
        Diagnostic::new(format!("`{wanted}` names {} {kind}s in `{file}`", places.len()))
            .help(format!("use {}", listed.join(" or ")))
    }

    fn unknown(&self, wanted: &str, source: &Source) -> Diagnostic {
        let (kind, file) = (self.kind, source.file_name());
        let error = Diagnostic::new(format!("`{file}` has no {kind} named `{wanted}`"));
        let bare: Vec<String> = self.indices.keys().map(|name| bare_name(name)).collect();
        let bare: Vec<&str> = bare.iter().map(String::as_str).collect();
        match closest(wanted, &bare) {
            Some(name) if name != wanted => error.help(format!("did you mean `{name}`?")),
            _ if bare.is_empty() => error.help(format!("it defines no {kind}s at all")),
            _ => error.suggest(wanted, self.indices.keys().map(|name| plain_name(name))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNELS: [&str; 5] = [
        "_Z5scalePfi",
        "_Z5scalePdi",
        "_ZN2ns4tileIfLj16EEEvPT_",
        "_ZN8__main__4fillB2v1EPi",
        "plain",
    ];

    fn found(name: &str) -> Result<usize, String> {
        let source = Source::new("k.ptx", "");
        Names::new("kernel", KERNELS.into_iter())
            .find(name, &source)
            .map_err(|error| error.one_line())
    }

    #[test]
    fn a_kernel_answers_to_every_spelling_of_its_name() {
        let tile = ["tile", "ns::tile", "tile<float, 16>", "ns::tile<float,16u>", KERNELS[2]];
        for name in tile.into_iter().chain(["void ns::tile<float, 16u>(float *)"]) {
            assert_eq!(found(name), Ok(2), "{name}");
        }
        assert_eq!(found("scale(double*, int)"), Ok(1));
        assert_eq!(found("fill"), Ok(3));
        assert_eq!(found("plain"), Ok(4));
    }

    #[test]
    fn an_ambiguous_name_lists_the_candidates_and_a_wrong_one_the_nearest() {
        let error = found("scale").unwrap_err();
        assert!(error.contains("`scale(float*, int)` or `scale(double*, int)`"), "{error}");
        assert!(found("fil").unwrap_err().contains("did you mean `fill`?"));
    }
}
