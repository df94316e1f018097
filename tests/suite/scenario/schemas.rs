//! An editor that uses the schemas finds no fault with the shipped files.

use std::fs;

use serde_json::Value;

use super::Desk;
use crate::support::{files_under, root};

/// Checks the types, choices and keys of JSON Schema, which is what the schemas use besides bounds.
fn fits(value: &Value, schema: &Value, whole: &Value) -> bool {
    let is_a = |name: &Value| match name.as_str().unwrap() {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        _ => value.is_number(),
    };
    let holds = |(keyword, rule): (&String, &Value)| match (keyword.as_str(), rule.as_array()) {
        ("type", Some(names)) => names.iter().any(is_a),
        ("type", None) => is_a(rule),
        ("enum", Some(choices)) => choices.contains(value),
        ("anyOf", Some(schemas)) => schemas.iter().any(|own| fits(value, own, whole)),
        ("allOf", Some(schemas)) => schemas.iter().all(|own| fits(value, own, whole)),
        ("$ref", _) => fits(value, whole.pointer(&rule.as_str().unwrap()[1..]).unwrap(), whole),
        ("items", _) => value.as_array().into_iter().flatten().all(|item| fits(item, rule, whole)),
        ("additionalProperties", _) => value
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, item)| fits(item, schema["properties"].get(key).unwrap_or(rule), whole)),
        _ => true,
    };
    schema.as_object().is_some_and(|rules| rules.iter().all(holds))
}

#[test]
fn every_preset_and_every_shipped_scenario_fits_its_schema() {
    for (kind, folder) in [("gpu", "configs"), ("scenario", "scenarios")] {
        let schema = Desk::new().expect(0, &format!("schema {kind}")).stdout;
        let schema: Value = serde_json::from_str(&schema).unwrap();
        let accepts = |text: &str| fits(&toml::from_str(text).unwrap(), &schema, &schema);
        assert!(accepts("format = 1") && !accepts("format = true") && !accepts("bogus = 1"));
        for path in files_under(&root().join(folder)) {
            let is_toml = path.extension().is_some_and(|extension| extension == "toml");
            let is_shipped = is_toml && !path.starts_with(root().join("configs/calibration"));
            assert!(!is_shipped || accepts(&fs::read_to_string(&path).unwrap()), "{path:?}");
        }
    }
}
