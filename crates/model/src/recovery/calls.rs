//! The two forms in which open models write a call.

use serde_json::{Map, Value};

use crate::{Arguments, Call, ToolSpec};

const CALL: &str = "<tool_call>";
const CALL_END: &str = "</tool_call>";
const FUNCTION: &str = "<function=";
const FUNCTION_END: &str = "</function>";
const PARAMETER: &str = "<parameter=";
const PARAMETER_END: &str = "</parameter>";
pub(super) const OPENERS: [&str; 2] = [CALL, FUNCTION];

/// How far into broken JSON its tool's name is looked for.
const NAME_REACH: usize = 256;

/// The call at the start of `text`, and its length.
pub(super) fn parse(text: &str, tools: &[ToolSpec]) -> Option<(Call, usize)> {
    let wrapped = text.strip_prefix(CALL).map(str::trim_start);
    let (tool, arguments, rest) = match wrapped {
        Some(json) if json.starts_with('{') => hermes(json, tools)?,
        _ => qwen_coder(wrapped.unwrap_or(text), tools)?,
    };
    let rest = rest.trim_start().strip_prefix(CALL_END).unwrap_or(rest);
    Some((Call::new(&tool.name, arguments), text.len() - rest.len()))
}

type Found<'t, 'a> = Option<(&'t ToolSpec, Arguments, &'a str)>;

/// `{"name": "Read", "arguments": {"file_path": "a"}}`
fn hermes<'t, 'a>(text: &'a str, tools: &'t [ToolSpec]) -> Found<'t, 'a> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Map<String, Value>>();
    match values.next()? {
        Ok(mut call) => {
            let name = call.shift_remove("name")?;
            let tool = tools.iter().find(|tool| name == tool.name)?;
            let arguments = match call.get("arguments").or(call.get("parameters")) {
                Some(Value::String(json)) => Arguments::parse(json),
                Some(value) => Arguments::of(value.clone()),
                None => Arguments::of(call.into()),
            };
            Some((tool, arguments, &text[values.byte_offset()..]))
        }
        Err(error) => {
            let head = &text[..text.floor_char_boundary(NAME_REACH)];
            let name = head.split_once("\"name\"")?.1.split('"').nth(1)?;
            let tool = tools.iter().find(|tool| tool.name == name)?;
            // Cut-off JSON may end inside a string that holds tags, and those are no calls.
            let end = if error.is_eof() { None } else { text.find(CALL_END) };
            let (json, rest) = text.split_at(end.unwrap_or(text.len()));
            Some((tool, Arguments::broken(json.trim_end(), error.to_string()), rest))
        }
    }
}

/// `<function=Read><parameter=file_path>a</parameter></function>`
fn qwen_coder<'t, 'a>(text: &'a str, tools: &'t [ToolSpec]) -> Found<'t, 'a> {
    let named = text.strip_prefix(FUNCTION)?;
    let (tool, body) =
        tools.iter().find_map(|tool| Some((tool, named.strip_prefix(&tool.name)?.strip_prefix('>')?)))?;
    let mut rest = body.trim_start();
    if !rest.is_empty() && !rest.starts_with('<') {
        return None;
    }
    let mut arguments = Map::new();
    loop {
        if let Some(after) = rest.strip_prefix(FUNCTION_END) {
            return Some((tool, Arguments::of(arguments.into()), after));
        }
        let Some((name, value, after)) = parameter(rest) else {
            let problem = "each <parameter=NAME> must end with </parameter>, and the call with </function>";
            return Some((tool, Arguments::broken(body.trim(), problem), ""));
        };
        arguments.insert(name.into(), typed(value, &tool.schema["properties"][name]));
        rest = after;
    }
}

/// A value may hold the closing tag: only one that is followed by more of the call ends it.
fn parameter(text: &str) -> Option<(&str, &str, &str)> {
    let (name, body) = text.strip_prefix(PARAMETER)?.split_once('>')?;
    body.match_indices(PARAMETER_END).find_map(|(end, _)| {
        let after = body[end + PARAMETER_END.len()..].trim_start();
        let value = body[..end].strip_prefix('\n').unwrap_or(&body[..end]);
        let value = value.strip_suffix('\n').unwrap_or(value);
        (after.starts_with(PARAMETER) || after.starts_with(FUNCTION_END)).then_some((
            name.trim(),
            value,
            after,
        ))
    })
}

/// Values are bare text, so only the schema can tell the number 1 from a file that holds "1".
fn typed(text: &str, schema: &Value) -> Value {
    if schema.is_null() || takes_string(schema) {
        return text.into();
    }
    match text.trim() {
        "True" => true.into(),
        "False" => false.into(),
        json => serde_json::from_str(json).unwrap_or_else(|_| text.into()),
    }
}

fn takes_string(schema: &Value) -> bool {
    let any = |key: &str, test: fn(&Value) -> bool| {
        schema[key].as_array().is_some_and(|items| items.iter().any(test))
    };
    schema["type"] == "string"
        || any("type", |kind| kind == "string")
        || any("enum", Value::is_string)
        || any("anyOf", takes_string)
        || any("oneOf", takes_string)
}
