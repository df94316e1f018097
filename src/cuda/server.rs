//! Answers the calls of a program's processes, each on a thread and a device of its own.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::calls::{self, Calls};
use super::process::Process;
use super::session::Session;
use super::wire::{Ancestry, Host, Request};
use crate::diagnostic::Severity;
use crate::engine::{STACK_BYTES, locked};

/// What a forked child inherits. Each call comes with how many were made before it.
#[derive(Clone, Default)]
struct History {
    /// The calls with which nvcc's code registers its kernels before `main`.
    registrations: Vec<(u64, Request)>,
    /// The first call that used the device.
    initialised_at: Option<u64>,
}

struct Server {
    session: Arc<Session>,
    calls: Calls,
    /// By the number of the process.
    histories: Mutex<HashMap<u64, History>>,
}

/// Its threads last as long as this process, so that a launch that is running never holds up the end.
pub fn start(listener: UnixListener, session: Arc<Session>) {
    let server = Arc::new(Server { session, calls: Calls::all(), histories: Mutex::default() });
    thread::spawn(move || {
        for (number, stream) in (1..).zip(listener.incoming().flatten()) {
            let server = Arc::clone(&server);
            // If there is no thread for it, the process hears that its connection is lost.
            _ = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn(move || server.serve(stream, number));
        }
    });
}

impl Server {
    /// Until the process has gone.
    fn serve(&self, stream: UnixStream, number: u64) -> io::Result<()> {
        let (host, ancestry) = Host::greet(stream, number)?;
        let host = Arc::new(host);
        let mut process = match Process::new(&self.session, &host, number) {
            Ok(process) => process,
            Err(error) => {
                self.session.messages.say(error, Severity::Error);
                return Ok(());
            }
        };
        let inherited = self.inheritance(ancestry);
        process.is_forked_too_late = inherited.initialised_at.is_some();
        locked(&self.histories).insert(number, inherited.clone());

        let mut pending = inherited.registrations;
        for count in ancestry.calls.. {
            let request = host.next_request()?;
            // Only now does the process listen. Its memory is a copy of its parent's.
            for (_, registration) in pending.drain(..) {
                self.calls.answer(&registration, &mut process);
            }
            let reply = self.calls.answer(&request, &mut process);
            let mut histories = locked(&self.histories);
            let history = histories.entry(number).or_default();
            if process.is_initialised {
                history.initialised_at.get_or_insert(count);
            } else if calls::is_registration(request.name()) {
                history.registrations.push((count, request));
            }
            drop(histories);
            host.reply(reply)?;
        }
        Ok(())
    }

    /// The parent's history as it was at the fork.
    fn inheritance(&self, Ancestry { parent, calls }: Ancestry) -> History {
        let mut history = locked(&self.histories).get(&parent).cloned().unwrap_or_default();
        history.initialised_at = history.initialised_at.filter(|&count| count < calls);
        history.registrations.retain(|&(count, _)| count < calls);
        if history.initialised_at.is_some() {
            history.registrations.clear();
        }
        history
    }
}
