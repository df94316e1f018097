//! What was changed in a card, so that no output passes it off as the card itself.

use super::{GpuConfig, SCALE};

/// The rest are only counted.
const MOST_NAMED: usize = 6;

impl GpuConfig {
    /// Phrases such as "cut to 5 of 80 SMs" and `l2.kib=256`. The keys that follow from a scale are
    /// not named.
    pub(crate) fn changes_from(&self, card: &Self) -> Vec<String> {
        let mut expected = card.clone();
        let mut changes = Vec::new();
        let is_scaled = self.scale != card.scale && expected.set(SCALE, self.scale).is_ok();
        if is_scaled && self.sms == expected.sms {
            changes.push(format!("scaled to {} of {} SMs, with L2 and DRAM", self.sms, card.sms));
        } else if is_scaled {
            changes.push(format!("{SCALE}={}", self.scale));
        }
        for (key, value) in self.settings() {
            match key.name {
                name if expected.get(name).as_ref() == Some(&value) => {}
                "description" | "validation" => {}
                "sms" if self.sms < card.sms => {
                    changes.push(format!("cut to {} of {} SMs", self.sms, card.sms))
                }
                name => changes.push(format!("{name}={value}")),
            }
        }
        if changes.len() > MOST_NAMED {
            let more = changes.split_off(MOST_NAMED - 1).len();
            changes.push(format!("and {more} more keys"));
        }
        changes
    }
}
