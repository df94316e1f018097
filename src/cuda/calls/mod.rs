//! CUDA's calls. Each is a function whose parameters are those of its C declaration, and each file
//! starts with the names that its functions answer to.

mod arguments;
mod arrays;
mod attributes;
mod contexts;
mod copies;
mod device;
mod functions;
mod launches;
mod library;
mod memory;
mod modules;
mod pointers;
mod registration;
mod streams;
mod textures;

use std::collections::HashMap;

use self::arguments::Handler;
pub use self::registration::is_registration;
use super::error::{Answer, Error};
use super::process::{Call, Process};
use super::wire::{Reply, Request};

/// What must hold before a call can be answered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    /// CUDA is initialised, which the runtime sees to and the driver wants `cuInit` for.
    Device,
    /// The thread has a context too, in which no kernel has faulted.
    Context,
}

type Answerer = Box<dyn Fn(&mut Process, &[u64]) -> Answer + Send + Sync>;

#[derive(Default)]
pub struct Calls(HashMap<&'static str, (Needs, Answerer)>);

impl Calls {
    pub fn all() -> Self {
        let mut calls = Self::default();
        for add in [
            arrays::add,
            contexts::add,
            copies::add,
            device::add,
            functions::add,
            launches::add,
            library::add,
            memory::add,
            modules::add,
            pointers::add,
            registration::add,
            streams::add,
            textures::add,
        ] {
            add(&mut calls);
        }
        calls
    }

    /// `names` are apart by spaces. Each stands for its later versions too, unless one has its own.
    fn add<A>(&mut self, needs: Needs, names: &'static str, handler: impl Handler<A>) {
        for name in names.split_whitespace() {
            let answerer = move |process: &mut Process, words: &[u64]| handler.call(process, words);
            let earlier = self.0.insert(name, (needs, Box::new(answerer)));
            debug_assert!(earlier.is_none(), "`{name}` is answered twice");
        }
    }

    pub fn answer(&self, request: &Request, process: &mut Process) -> Reply {
        let name = request.name().trim_end_matches("_ptsz").trim_end_matches("_ptds");
        let runtime = (request.runtime != 0).then_some(request.runtime);
        let previous = std::mem::take(&mut process.call.name);
        process.call =
            Call { name: name.into(), previous, runtime, thread: request.thread, reply: None };
        let outcome = match self.0.get(name).or_else(|| self.0.get(unversioned(name))) {
            Some((needs, answerer)) => {
                prepare(process, *needs).and_then(|()| answerer(process, &request.words))
            }
            None => Err(process.refuse(Error::NotSupported, "is not supported")),
        };
        let status = match outcome {
            Ok(()) => 0,
            Err(error) if runtime.is_some() => *process.thread().last_error.insert(error) as u64,
            Err(error) => error.for_driver() as u64,
        };
        process.call.reply.unwrap_or(Reply::Value(status))
    }
}

fn unversioned(name: &str) -> &str {
    name.rsplit_once("_v").map_or(name, |(plain, _)| plain)
}

fn prepare(process: &mut Process, needs: Needs) -> Answer {
    let is_runtime = process.call.runtime.is_some();
    match needs {
        Needs::Nothing => return Ok(()),
        _ if is_runtime || process.is_forked_too_late => initialise(process)?,
        _ if !process.is_initialised => return Err(Error::NotInitialized),
        _ => {}
    }
    if needs == Needs::Device {
        return Ok(());
    }
    if is_runtime {
        process.ensure_context();
    }
    process.current_context()?;
    process.sticky.map_or(Ok(()), Err)
}

fn initialise(process: &mut Process) -> Answer {
    if process.is_forked_too_late {
        process
            .warn("CUDA does not work in a process that was forked after its parent had used it");
        return Err(Error::NotInitialized);
    }
    process.is_initialised = true;
    Ok(())
}

/// A call with nothing to do, such as a hint.
fn accept(_: &mut Process) -> Answer {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_that_is_answered_is_exported_and_in_the_manual() {
        let exported = [
            include_str!("../shim/driver.names"),
            include_str!("../shim/runtime.names"),
            include_str!("../shim/runtime.c"),
        ]
        .concat();
        let exported: Vec<&str> = exported.split([' ', '\n', '(', ')']).collect();
        let manual = std::fs::read_to_string("docs/calls.md").unwrap();
        let listed: Vec<&str> = manual.split([' ', '\n', '`']).collect();
        for name in Calls::all().0.into_keys() {
            assert!(exported.contains(&name), "no library exports {name}");
            let is_listed = name.starts_with("__") || listed.contains(&unversioned(name));
            assert!(is_listed, "docs/calls.md lacks {name}");
        }
    }
}
