//! What the sanitizer reports.

use std::fmt;

use indexmap::IndexMap;

/// One mistake in a kernel, however many threads make it.
#[derive(Clone, Debug)]
pub struct Hazard {
    /// Of the first thread that made it.
    pub(super) message: String,
    /// Each access or instruction of a thread counts once; 0 for a remark on the search itself.
    pub(super) count: u64,
    pub is_warning: bool,
}

/// Each by what tells it from the others, in the order in which they were found.
#[derive(Clone, Debug, Default)]
pub struct Hazards(IndexMap<String, Hazard>);

impl Hazards {
    pub(super) fn add(&mut self, identity: String, hazard: Hazard) {
        let count = hazard.count;
        self.0.entry(identity).and_modify(|known| known.count += count).or_insert(hazard);
    }

    /// A warning that the search was not complete.
    pub fn remark(&mut self, message: String) {
        self.add(message.clone(), Hazard { message, count: 0, is_warning: true });
    }

    pub fn merge(&mut self, more: Self) {
        more.0.into_iter().for_each(|(identity, hazard)| self.add(identity, hazard));
    }

    pub fn errors(&self) -> impl Iterator<Item = &Hazard> {
        self.0.values().filter(|hazard| !hazard.is_warning)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Hazard> {
        self.0.values().filter(|hazard| hazard.is_warning)
    }

    /// The errors on one line, if there are any.
    pub fn summary(&self) -> Option<String> {
        const MOST_LISTED: usize = 20;
        let mut lines: Vec<String> =
            self.errors().take(MOST_LISTED).map(Hazard::to_string).collect();
        if let more @ 1.. = self.errors().count() - lines.len() {
            lines.push(format!("and {more} more"));
        }
        (!lines.is_empty()).then(|| lines.join(Self::SEPARATOR))
    }

    /// Between the errors of a summary.
    pub const SEPARATOR: &str = " | ";
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 => f.write_str(&self.message),
            1 => write!(f, "{} (once)", self.message),
            count => write!(f, "{} ({count} times)", self.message),
        }
    }
}
