//! One input type gives a tool both its schema and its parser.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use crate::Failure;

/// Each fix parses the input again.
const MAX_FIXES: usize = 200;

/// The schema of `T`, without the noise that costs tokens or that providers refuse.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify)).with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Value::Object(Default::default()));
    schema.to_value()
}

fn simplify(schema: &mut Schema) {
    for noise in ["format", "minimum", "default"] {
        schema.remove(noise);
    }
    // An optional field is left out, not sent as null.
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some(first) = kind.as_array().and_then(|kinds| kinds.iter().find(|kind| *kind != "null"))
    {
        *kind = first.clone();
    }
}

/// Parses a call's input; the error names the field that is wrong.
///
/// Slips with one meaning are accepted: null for an optional field, `2.0` for `2`, and JSON sent inside a string.
pub fn parse_input<T: DeserializeOwned>(input: &Value) -> Result<T, Failure> {
    let mut input = Cow::Borrowed(input);
    let mut fixes = 0..MAX_FIXES;
    loop {
        let error = match serde_path_to_error::deserialize(&*input) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        if fixes.next().and_then(|_| fix(input.to_mut(), error.path())).is_none() {
            return Err(match error.path().to_string().as_str() {
                "." => format!("Invalid input: {}.", error.inner()).into(),
                field => format!("Invalid input in `{field}`: {}.", error.inner()).into(),
            });
        }
    }
}

/// Rewrites the value that was refused at `path`, if it is one of the accepted slips.
fn fix(input: &mut Value, path: &Path) -> Option<()> {
    let mut value = input;
    let mut segments = path.iter().peekable();
    while let Some(segment) = segments.next() {
        value = match segment {
            Segment::Map { key } if segments.peek().is_none() && value.get(key)?.is_null() => {
                return value.as_object_mut()?.shift_remove(key).map(drop);
            }
            Segment::Map { key } => value.get_mut(key)?,
            Segment::Seq { index } => value.get_mut(index)?,
            Segment::Enum { .. } | Segment::Unknown => return None,
        };
    }
    *value = match &*value {
        Value::String(text) if text.eq_ignore_ascii_case("true") => true.into(),
        Value::String(text) if text.eq_ignore_ascii_case("false") => false.into(),
        Value::String(text) => serde_json::from_str(text).ok().filter(|inner: &Value| !inner.is_string())?,
        Value::Number(number) if number.is_f64() => number.to_string().strip_suffix(".0")?.parse().ok()?,
        _ => return None,
    };
    Some(())
}
