//! Settings files: their types, and how they are checked, merged, shown and edited.

pub(crate) mod admit;
pub(crate) mod check;
pub(crate) mod edit;
pub(crate) mod layer;
pub(crate) mod managed;
pub(crate) mod meant;
pub(crate) mod merge;
pub(crate) mod types;
mod values;
pub(crate) mod view;

use serde_json::Value;

/// The JSON Schema of a settings file, for editors.
pub fn schema() -> Value {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<types::Settings>().to_value()
}
