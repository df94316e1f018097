//! Tells the search for a deadlock whether an instruction has changed memory. A checkpoint cannot:
//! it keeps whole pages, too many to compare after each instruction, and one may be in use already.

use super::Device;

/// The address and the old bytes of each write, in order.
pub(in crate::exec) type Journal = Vec<(u64, Vec<u8>)>;

impl Device {
    /// Runs `trial` with a journal, and undoes the writes that are left in it. Also says whether
    /// they had changed anything.
    pub(in crate::exec) fn try_out<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.journal = Some(Vec::new());
        let outcome = trial(self);
        let has_changed = self.undo();
        self.journal = None;
        (outcome, has_changed)
    }

    /// Copies some bytes that are about to be written.
    pub(super) fn save_bytes(&mut self, address: u64, length: u64) {
        let old = self.span(address, length).map(|(bytes, _)| (address, bytes.to_vec()));
        self.journal.get_or_insert_default().extend(old);
    }

    /// Puts back what is in the journal, and says whether any of it had changed.
    pub(in crate::exec) fn undo(&mut self) -> bool {
        let written = self.journal.as_mut().map(std::mem::take).unwrap_or_default();
        let mut changed = false;
        for (address, old) in written.into_iter().rev() {
            if let Some((bytes, _)) = self.span(address, old.len() as u64) {
                changed |= *bytes != *old;
                bytes.copy_from_slice(&old);
            }
        }
        changed
    }
}
