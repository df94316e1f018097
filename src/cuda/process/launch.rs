//! A launch runs before its call returns. The program hears of its output and its fault when it next waits.

use std::fs;
use std::path::PathBuf;

use super::functions::Ready;
use super::{Kind, Process, Symbol};
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error, Refusal};
use crate::cuda::ledger::Row;
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::locked;
use crate::exec::{Cause, FetchedPage, Hazards};
use crate::gpu::{Failure, FailureKind, Gpu, Kernel, Launch};
use crate::program::address::BANK_PARAMS;
use crate::program::{Parameter, plain_name};
use crate::scenario::invalid;
use crate::stats::Stats;

/// More output than this is printed without a wait for the device.
const MOST_HELD_BYTES: usize = 16 << 20;

/// Where a launch's arguments are, in the program's memory.
#[derive(Clone, Copy)]
pub enum Arguments {
    /// The address of a list with the address of each.
    Listed(u64),
    /// Laid out as the kernel takes them.
    Packed { address: u64, bytes: u64 },
}

impl Process {
    /// `launch` has its shape, and no arguments yet.
    pub fn launch(&mut self, handle: u64, mut launch: Launch, arguments: Arguments) -> Answer {
        let Symbol { module, name } = self.function(handle)?.symbol.clone();
        if self.held_fault.is_some() {
            return Ok(());
        }
        let ready = self.prepare(handle)?;
        if let Ok(Ready { kernel, .. }) = &ready {
            launch.arguments = self.read_arguments(&kernel.entry().parameters, arguments)?;
            self.load_variables(module)?;
            self.bind_references(module)?;
        }
        let kernel = &(name, self.code(module)?.ok().map(|code| code.number));
        let turn = locked(&self.session.ledger).begin(kernel);
        launch.functional = !self.session.selection.times(&kernel.0, turn);
        let start_ns = self.clock.ns;
        let registers = ready.as_ref().ok().map(|ready| ready.kernel.registers());

        let mut hazards = Hazards::default();
        let (outcome, answer) = match ready.and_then(|own| self.admit(handle, own, &mut launch)) {
            Ok(ready) => {
                let outcome = self.run(&ready, &launch);
                hazards = self.gpu.take_hazards();
                if hazards.errors().chain(hazards.warnings()).next().is_some() {
                    self.save_ptx(&ready.kernel);
                }
                if let Err(failure) = &outcome {
                    self.hold_fault(&ready.kernel, turn.of_all, failure);
                }
                (outcome, Ok(()))
            }
            Err(refusal) => (Err(invalid(&refusal.why)), Err(self.report(refusal))),
        };
        let (process, outcome) = (self.number, outcome.as_ref());
        let row =
            Row { turn, process, kernel, launch: &launch, registers, start_ns, outcome, hazards };
        locked(&self.session.ledger).add(row);

        if self.session.is_blocking {
            self.synchronise()?;
        } else if self.held_output.len() > MOST_HELD_BYTES {
            self.print_held_output()?;
        }
        answer
    }

    fn read_arguments(&self, wanted: &[Parameter], given: Arguments) -> Answer<Vec<Vec<u8>>> {
        let starts: Vec<u64> = match given {
            Arguments::Listed(list) => self.host.read_list(list, wanted.len())?,
            Arguments::Packed { address, bytes } => {
                let offset = |parameter: &Parameter| u64::from(parameter.offset - BANK_PARAMS);
                let needed = wanted.last().map_or(0, |last| offset(last) + u64::from(last.bytes));
                if bytes < needed {
                    let why = format!("has {bytes} bytes of arguments for a kernel of {needed}");
                    return Err(self.refuse(Error::InvalidValue, &why));
                }
                wanted.iter().map(|parameter| address.wrapping_add(offset(parameter))).collect()
            }
        };
        let lengths = wanted.iter().map(|parameter| parameter.bytes as usize);
        self.host.read_each(&starts.into_iter().zip(lengths).collect::<Vec<_>>())
    }

    /// Refuses what CUDA refuses before a kernel starts.
    fn admit(&self, handle: u64, ready: Ready, launch: &mut Launch) -> Result<Ready, Refusal> {
        let (function, kernel) = (&self.modules.functions[&handle], &ready.kernel);
        let refusal = |error, why: &str| {
            let name = plain_name(&kernel.entry().name);
            Refusal { error, why: Diagnostic::new(format!("`{name}` is not launched: {why}")) }
        };
        let limit = function.dynamic_shared_limit(kernel);
        if launch.shared_bytes > limit {
            let why = format!(
                "{} bytes of dynamic shared memory are over its limit of {limit}; raise that with \
                 `cudaFuncAttributeMaxDynamicSharedMemorySize`",
                launch.shared_bytes
            );
            return Err(refusal(Error::InvalidValue, &why));
        }
        if function.cluster != [0; 3] {
            launch.cluster.get_or_insert(function.cluster.map(|blocks| blocks.max(1)));
        }
        Gpu::check_launch(self.gpu.config(), kernel, launch)
            .map_err(|failure| refusal(Error::of(&failure), &failure.message))?;
        Ok(ready)
    }

    fn run(&mut self, Ready { kernel, usage }: &Ready, launch: &Launch) -> Result<Stats, Failure> {
        self.record(Event::Launching { kernel, usage: *usage, launch });
        let outcome = self.gpu.launch(kernel, launch);
        let pages = self.gpu.device().take_fetched();
        self.record(Event::Launched(&pages));
        // If the program has gone, its next request says so.
        _ = pages.iter().try_for_each(|page| self.write_back(page));
        self.held_output.extend(self.gpu.take_output());
        for warning in self.gpu.device().take_stray_loads() {
            self.warn(warning);
        }
        let stats = outcome?;
        self.clock.ns += self.gpu.config().launch_overhead_ns + stats.timed.time_ns;
        self.clock.untimed += u64::from(stats.functional);
        if stats.lacks_values {
            self.warn(
                "`--sample skip` leaves out a launch's values, so the program's output and its \
                 later launches may be wrong; `--sample values` keeps them",
            );
        }
        if !stats.functional {
            self.warn_of_shared_memory(&pages);
        }
        Ok(stats)
    }

    /// Gives the host the bytes that the kernel changed. Its other threads may have changed others.
    fn write_back(
        &self,
        FetchedPage { buffer, offset, bytes: before, .. }: &FetchedPage,
    ) -> Answer {
        let after = &self.gpu.bytes(*buffer)[*offset..][..before.len()];
        if after == before {
            return Ok(());
        }
        let changes = || before.iter().zip(after).map(|(before, after)| before != after);
        let first = changes().position(|is_changed| is_changed).unwrap_or(0);
        let last = changes().rposition(|is_changed| is_changed).unwrap_or(0);
        let address = self.gpu.address(*buffer) + (offset + first) as u64;
        let mut merged = self.host.read_list::<u8>(address, last + 1 - first)?;
        for ((merged, before), after) in
            merged.iter_mut().zip(&before[first..]).zip(&after[first..])
        {
            *merged = if before == after { *merged } else { *after };
        }
        self.host.write_bytes(address, &merged)
    }

    fn warn_of_shared_memory(&self, pages: &[FetchedPage]) {
        let allocation = |page: &FetchedPage| self.memory.find(self.gpu.address(page.buffer));
        if pages.iter().filter_map(allocation).any(|own| own.kind != Kind::Managed) {
            self.warn("a kernel uses the host's memory, which is timed as if it were the card's");
        }
    }

    /// For a message that names its lines.
    fn save_ptx(&self, kernel: &Kernel) -> Option<PathBuf> {
        let source = &kernel.module().source;
        let path = self.session.folder.join(source.file_name());
        fs::write(&path, source.text()).ok().map(|()| path)
    }

    fn hold_fault(&mut self, kernel: &Kernel, number: u64, failure: &Failure) {
        let error = Error::of(failure);
        self.held_fault = Some(match failure.kind {
            FailureKind::Invalid => Error::LaunchFailed,
            _ => error,
        });
        let name = plain_name(&kernel.entry().name);
        let mut message = Diagnostic::new(format!("launch {number}, of `{name}`: {failure}"));
        if let Some(path) = self.save_ptx(kernel) {
            message = message.more_help(&format!("its PTX is in {}", path.display()));
        }
        if kernel.module().files.is_empty() {
            message = message
                .more_help("PTX from `nvcc -lineinfo` names source lines; a cubin's does not");
        }
        if failure.kind == FailureKind::Timeout {
            message = message.more_help("here, that is `--set max_cycles=N`");
        } else if failure.cause == Some(Cause::StrayLoad) {
            message = message.more_help("`--allow-stray-loads` forgives one just outside a buffer");
        }
        self.session.messages.say(message, Severity::Error);
    }
}
