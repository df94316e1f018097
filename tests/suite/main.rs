//! The integration tests, in one binary so that they link once.

mod check;
mod compare;
mod conformance;
mod designs;
#[cfg(target_os = "linux")]
mod exec;
mod explain;
mod gallery;
mod instructions;
mod lowering;
mod machine;
mod pinned;
mod plugin_keys;
mod project;
mod sanitize;
mod scenario;
mod support;
mod tensor;
mod workloads;
