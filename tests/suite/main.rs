//! The integration tests, in one binary so that they link once.

mod check;
mod conformance;
mod instructions;
mod machine;
mod support;
