//! `gpu.scale`: a share of a card, in which each SM keeps its part of L2, DRAM and the dispatcher.

use std::sync::Arc;

use super::{GpuConfig, Setting};
use crate::diagnostic::Diagnostic;

pub const SCALE: &str = "scale";

/// How much of the card each kind of part stands for.
struct Shares {
    /// The scale, rounded to whole SMs.
    card: f64,
    slices: f64,
    channels: f64,
    /// What one slice or channel must do for the rounding of their number, in the card's own.
    slice_size: f64,
    channel_size: f64,
}

type Rule = fn(&GpuConfig, &Shares) -> f64;

/// Each key that follows the scale, from the whole card's.
const RULES: [(&str, Rule); 13] = [
    ("sms", |whole, of| (f64::from(whole.sms) * of.card).round()),
    ("dispatch.interval", |whole, of| whole.dispatch_interval / of.card),
    ("l2.kib", |whole, of| (f64::from(whole.l2_kib) * of.card).round()),
    ("l2.link_bytes", |whole, of| whole.l2_link_bytes * of.card),
    ("l2.slices", |_, of| of.slices),
    ("l2.slice_bytes", |whole, of| whole.l2_slice_bytes * of.slice_size),
    ("dram.gbps", |whole, of| whole.dram_gbps * of.card),
    ("dram.channels", |_, of| of.channels),
    ("dram.banks", |whole, of| (f64::from(whole.dram_banks) * of.channel_size).round()),
    ("dram.queue", |whole, of| (f64::from(whole.dram_queue) * of.channel_size).round()),
    ("dram.write_batch", |whole, of| (f64::from(whole.dram_write_batch) * of.channel_size).round()),
    ("dram.activate_interval_ns", |whole, of| whole.dram_activate_interval_ns / of.channel_size),
    ("dram.row_miss_ns", |whole, of| whole.dram_row_miss_ns / of.channel_size),
];

impl Shares {
    fn of(whole: &GpuConfig, scale: f64) -> Self {
        let sms = f64::from(whole.sms);
        let card = (sms * scale).round().max(1.0) / sms;
        // Both halves of L2 get as many.
        let halves = f64::from(whole.l2_halves);
        let count = |all: u32| (f64::from(all) * card / halves).round().max(1.0) * halves;
        let slices = count(whole.l2_slices);
        let channels = count(whole.dram_channels);
        Self {
            card,
            slices,
            channels,
            slice_size: f64::from(whole.l2_slices) * card / slices,
            channel_size: f64::from(whole.dram_channels) * card / channels,
        }
    }
}

/// How a GPU came by the keys that follow the scale.
#[derive(Clone, Debug, Default)]
pub(super) struct Scaling {
    /// The card that they were worked out from, so that a second scale does not round twice.
    whole: Option<Arc<GpuConfig>>,
    /// Those that were set by name, and keep their value.
    named: Vec<&'static str>,
    /// Whether a GPU file gave both a share and its SMs, as the output of `warpsim gpus` does.
    is_cut: bool,
}

/// Two GPUs with the same keys are the same.
impl PartialEq for Scaling {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl GpuConfig {
    pub(crate) fn follows_scale(key: &str) -> bool {
        RULES.iter().any(|&(name, _)| name == key)
    }

    /// To be called before `key` takes `value`.
    pub(super) fn keep_in_scale(
        &mut self,
        key: &'static str,
        value: &Setting,
    ) -> Result<(), Diagnostic> {
        match *value {
            Setting::Real(scale) if key == SCALE && scale != self.scale => {
                if self.scaling.is_cut {
                    let problem = format!(
                        "this GPU is already cut to `scale = {}`, with its own `sms`",
                        self.scale
                    );
                    return Err(Diagnostic::new(problem).help("scale the whole card in its place"));
                }
                self.rescale(scale);
            }
            _ if Self::follows_scale(key) => self.scaling.named.push(key),
            _ => {}
        }
        Ok(())
    }

    fn rescale(&mut self, scale: f64) {
        let whole = self.scaling.whole.take().unwrap_or_else(|| Arc::new(self.clone()));
        let shares = Shares::of(&whole, scale);
        for (name, rule) in RULES {
            let value = match self.keys().get(name) {
                _ if self.scaling.named.contains(&name) => None,
                _ if scale == 1.0 => whole.get(name),
                key => key.and_then(|key| key.domain.nearest(rule(&whole, &shares))),
            };
            if let Some(value) = value {
                self.store(name, value);
            }
        }
        self.scaling.whole = Some(whole);
    }

    /// For the end of a GPU file. The keys of a whole card are what a later scale takes its share
    /// of, while those that a share names stay its own.
    pub(crate) fn settle(&mut self) {
        if self.scale == 1.0 {
            self.scaling = Scaling::default();
        }
        self.scaling.is_cut = self.scaling.named.contains(&"sms");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::PRESETS;

    fn scaled(name: &str, scale: f64) -> GpuConfig {
        let mut config = GpuConfig::load(name, ".".as_ref()).unwrap();
        config.set(SCALE, scale).unwrap();
        config
    }

    #[test]
    fn an_sm_keeps_its_part_of_every_card_at_any_scale() {
        let for_each_sm = |gpu: &GpuConfig| {
            let l2_bandwidth = f64::from(gpu.l2_slices) * gpu.l2_slice_bytes;
            let banks = f64::from(gpu.dram_channels * gpu.dram_banks);
            [gpu.dram_gbps, gpu.l2_kib.into(), l2_bandwidth, banks, 1.0 / gpu.dispatch_interval]
                .map(|amount| amount / f64::from(gpu.sms))
        };
        for (name, _) in PRESETS {
            let whole = scaled(name, 1.0);
            for scale in [0.001, 0.0625, 0.1, 0.5, 0.99] {
                let share = scaled(name, scale);
                share.validate().unwrap();
                assert!((f64::from(share.sms) - f64::from(whole.sms) * scale).abs() < 1.0);
                for (part, of_whole) in for_each_sm(&share).into_iter().zip(for_each_sm(&whole)) {
                    // Banks are whole, and a channel may have few.
                    let tolerance = if share.sms < 4 { 0.25 } else { 0.05 };
                    assert!((part / of_whole - 1.0).abs() < tolerance, "{name} at {scale}");
                }
            }
        }
    }

    #[test]
    fn a_key_that_is_set_by_name_keeps_its_value_in_either_order() {
        let mut first = scaled("v100", 1.0);
        first.set("l2.kib", 1000).unwrap();
        first.set(SCALE, 0.0625).unwrap();
        let mut last = scaled("v100", 0.0625);
        last.set("l2.kib", 1000).unwrap();
        assert_eq!(first, last);
        assert_eq!((first.sms, first.l2_kib, first.dram_channels), (5, 1000, 2));
    }

    fn from_file(text: &str) -> GpuConfig {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.toml"), text).unwrap();
        GpuConfig::load("a.toml", folder.path()).unwrap()
    }

    #[test]
    fn a_share_in_a_file_grows_back_to_the_whole_card_but_for_the_keys_that_it_names() {
        let mut config = from_file("extends = 'a100'\nl2.kib = 1000\nscale = 0.0625");
        assert_eq!((config.sms, config.l2_kib), (7, 1000));
        config.set(SCALE, 1).unwrap();
        assert_eq!(config, from_file("extends = 'a100'\nl2.kib = 1000"));
    }

    #[test]
    fn a_share_that_names_its_sms_takes_no_other_scale() {
        let mut config = from_file("extends = 'a100'\nscale = 0.0625\nsms = 7");
        config.set(SCALE, 0.0625).unwrap();
        assert!(config.set(SCALE, 1).unwrap_err().one_line().contains("already cut"));
    }
}
