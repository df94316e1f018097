//! `[[step]]`.

use indexmap::IndexSet;

use super::buffer::Contents;
use super::keys::STEP;
use super::launch::LaunchStep;
use super::node::{Formula, Node, Place, Text};
use crate::diagnostic::Diagnostic;

/// The key that names each action, and the keys that only that action takes.
const ACTIONS: [(&str, &[&str]); 9] = [
    (
        "file",
        &[
            "kernel",
            "grid",
            "block",
            "cluster",
            "cooperative",
            "args",
            "shared_bytes",
            "registers",
            "ptxas",
            "functional",
            "max_blocks_per_sm",
            "defines",
            "flags",
        ],
    ),
    ("to_device", &[]),
    ("to_host", &[]),
    ("fill", &["value", "value_file", "offset", "len"]),
    ("allocate", &[]),
    ("free", &[]),
    ("swap", &[]),
    ("flush", &[]),
    ("body", &["until"]),
];

#[derive(Debug)]
pub struct Step {
    /// Its position, counted from 0; `2.body.1` is the second step in the body of the third.
    pub label: String,
    /// The key that names the action.
    pub verb: &'static str,
    pub action: Action,
    pub repeat: Option<Formula>,
    pub warmup: bool,
    pub place: Place,
}

/// Buffers are named by their index in the workload.
#[derive(Debug)]
pub enum Action {
    Launch(Box<LaunchStep>),
    Copy(Vec<usize>),
    Fill(Box<Fill>),
    Allocate(Vec<usize>),
    Free(Vec<usize>),
    Swap(usize, usize),
    Flush,
    Loop { body: Vec<Step>, until: Option<Formula> },
}

#[derive(Debug)]
pub struct Fill {
    pub buffer: usize,
    pub contents: Contents,
    /// In bytes.
    pub offset: Option<Formula>,
    pub len: Option<Formula>,
}

/// Reads the steps of one workload.
pub struct StepReader<'a> {
    /// The names of its buffers.
    pub buffers: &'a IndexSet<String>,
    pub launches: usize,
}

impl StepReader<'_> {
    pub fn read_all(&mut self, list: &Node, prefix: &str) -> Result<Vec<Step>, Diagnostic> {
        let steps = list.items().iter().enumerate();
        steps.map(|(position, node)| self.read(node, format!("{prefix}{position}"))).collect()
    }

    fn read(&mut self, node: &Node, label: String) -> Result<Step, Diagnostic> {
        node.check_keys(&STEP)?;
        let (verb, subject) = action_of(node)?;
        let action = match verb {
            "file" => {
                let launch = LaunchStep::read(node, self.launches)?;
                self.launches += 1;
                Action::Launch(Box::new(launch))
            }
            "to_device" | "to_host" => Action::Copy(self.read_buffers(subject)?),
            "fill" => Action::Fill(Box::new(self.read_fill(node, subject)?)),
            "allocate" => Action::Allocate(self.read_buffers(subject)?),
            "free" => Action::Free(self.read_buffers(subject)?),
            "swap" => match self.read_buffers(subject)?[..] {
                [first, second] => Action::Swap(first, second),
                _ => return Err(subject.place.error("`swap` takes a list of two buffers")),
            },
            "flush" => subject.choice(&["l2"]).map(|_| Action::Flush)?,
            _ => {
                if node.get("until").is_some() {
                    node.required("repeat", &STEP)
                        .map_err(|error| error.help("with `until`, it is the most passes"))?;
                }
                let body = self.read_all(subject, &format!("{label}.body."))?;
                Action::Loop { body, until: node.optional("until", Node::formula)? }
            }
        };
        Ok(Step {
            label,
            verb: if verb == "file" { "launch" } else { verb },
            action,
            repeat: node.optional("repeat", Node::formula)?,
            warmup: node.is_on("warmup")?,
            place: subject.place.clone(),
        })
    }

    fn read_fill(&self, node: &Node, buffer: &Node) -> Result<Fill, Diagnostic> {
        Ok(Fill {
            contents: match Contents::read_either(node, &STEP, "value", "value_file")? {
                Some(contents) => contents,
                None => Contents::read(node.required("value", &STEP)?)?,
            },
            buffer: find_buffer(self.buffers, &buffer.text()?)?,
            offset: node.optional("offset", Node::formula)?,
            len: node.optional("len", Node::formula)?,
        })
    }

    fn read_buffers(&self, node: &Node) -> Result<Vec<usize>, Diagnostic> {
        node.texts()?.iter().map(|name| find_buffer(self.buffers, name)).collect()
    }
}

/// The one action of a step, and that key's value.
fn action_of(step: &Node) -> Result<(&'static str, &Node), Diagnostic> {
    let mut named = ACTIONS.iter().filter_map(|&(verb, _)| Some((verb, step.get(verb)?)));
    let Some((verb, subject)) = named.next() else {
        let verbs = ACTIONS.map(|(verb, _)| format!("`{verb}`")).join(", ");
        return Err(step
            .place
            .error("this step has no action")
            .help(format!("give one of {verbs}")));
    };
    if let Some((other, node)) = named.next() {
        let error = node.place.error(format!("this step has two actions, `{verb}` and `{other}`"));
        return Err(error.help("give each a step of its own"));
    }
    for (key, _) in step.entries()? {
        let owner = ACTIONS.iter().find(|(_, keys)| keys.contains(&key.text.as_str()));
        if let Some((owner, _)) = owner.filter(|(owner, _)| *owner != verb) {
            let message = format!("`{}` goes with `{owner}`, not with `{verb}`", key.text);
            return Err(key.place.error(message));
        }
    }
    Ok((verb, subject))
}

pub fn find_buffer(buffers: &IndexSet<String>, name: &Text) -> Result<usize, Diagnostic> {
    buffers.get_index_of(&name.text).ok_or_else(|| {
        name.place.error(format!("there is no buffer `{}`", name.text)).suggest(&name.text, buffers)
    })
}

impl Fill {
    pub fn counts(&self) -> impl Iterator<Item = &Formula> {
        self.offset.iter().chain(&self.len)
    }
}

impl Step {
    /// The `.npy` file that it reads.
    pub fn array(&self) -> Option<&Text> {
        match &self.action {
            Action::Fill(fill) => fill.contents.file(),
            _ => None,
        }
    }

    pub fn launch(&self) -> Option<&LaunchStep> {
        match &self.action {
            Action::Launch(launch) => Some(launch),
            _ => None,
        }
    }
}
