//! A request as the server received it, and the questions that tests ask of one.

use std::time::Instant;

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Messages,
    Chat,
    Responses,
    Gemini,
    Ollama,
}

#[derive(Debug)]
pub struct Request {
    pub wire: Wire,
    /// With its query.
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, exactly.
    pub bytes: Vec<u8>,
    pub body: Value,
    pub arrived: Instant,
    /// Why the server answered 400 instead of playing a step.
    pub refused: Option<String>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn model(&self) -> &str {
        let in_path = || self.path.split_once("/model")?.1.split(['/', ':']).nth(1);
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        self.declarations().into_iter().map(name_of).collect()
    }

    /// The tools on offer, without their wrappers.
    pub fn declarations(&self) -> Vec<&Value> {
        let additional = self.history().iter().filter(|item| item["type"] == "additional_tools");
        let tools = list(&self.body["tools"]).iter().chain(additional.flat_map(|item| list(&item["tools"])));
        let unwrapped = tools.flat_map(|tool| match tool.get("functionDeclarations") {
            Some(functions) => list(functions),
            None => std::slice::from_ref(tool.get("function").unwrap_or(tool)),
        });
        unwrapped.collect()
    }

    /// The wire's own messages.
    pub fn history(&self) -> &[Value] {
        list(self.field(&["messages", "input", "contents"]))
    }

    pub fn system(&self) -> String {
        match self.history().first() {
            Some(first) if first["role"] == "system" => text(&first["content"]),
            _ if self.wire == Wire::Gemini => text(&self.body["systemInstruction"]["parts"]),
            _ => text(self.field(&["system", "instructions"])),
        }
    }

    /// The text of each user message that has some, oldest first, without tool results.
    pub fn user_texts(&self) -> Vec<String> {
        let from_user = self.history().iter().filter(|message| message["role"] == "user");
        from_user.map(|message| text(content(message))).filter(|text| !text.is_empty()).collect()
    }

    /// The text of every tool result, oldest first.
    pub fn results(&self) -> Vec<String> {
        self.result_blocks().map(result_text).collect()
    }

    /// The text of the results marked as errors, which only Messages and Gemini do.
    pub fn failed_results(&self) -> Vec<String> {
        let failed = self.result_blocks().filter(|result| {
            result["is_error"] == true || result.pointer("/functionResponse/response/error").is_some()
        });
        failed.map(result_text).collect()
    }

    pub fn last_result(&self) -> String {
        self.results().pop().expect("the request holds no tool result")
    }

    fn result_blocks(&self) -> impl Iterator<Item = &Value> {
        let all =
            self.history().iter().flat_map(|message| [message].into_iter().chain(list(content(message))));
        all.filter(|value| {
            value["role"] == "tool"
                || value["type"] == "tool_result"
                || string(&value["type"]).ends_with("_call_output")
                || value["functionResponse"].is_object()
        })
    }

    /// Whichever of these the body has.
    fn field(&self, names: &[&str]) -> &Value {
        names.iter().find_map(|name| self.body.get(name)).unwrap_or(&Value::Null)
    }

    pub(crate) fn is_for_bedrock(&self) -> bool {
        self.path.ends_with("/invoke-with-response-stream")
    }

    /// Whether any string in the request holds `needle`.
    pub fn mentions(&self, needle: &str) -> bool {
        let quoted = json!(needle).to_string();
        String::from_utf8_lossy(&self.bytes).contains(&quoted[1..quoted.len() - 1])
    }

    /// Whether a provider's prefix cache of `earlier` would serve this request.
    pub fn extends(&self, earlier: &Request) -> bool {
        self.cached_parts().starts_with(&earlier.cached_parts())
    }

    /// As text, because the order of keys matters to a cache.
    fn cached_parts(&self) -> Vec<String> {
        let mut parts: Vec<Value> = vec![
            self.model().into(),
            self.body["tools"].clone(),
            self.field(&["system", "instructions", "systemInstruction"]).clone(),
        ];
        for message in self.history() {
            match content(message).as_array() {
                Some(blocks) if self.wire == Wire::Messages || message["role"] == "user" => {
                    parts.extend(blocks.iter().map(|block| json!([message["role"], block])));
                }
                _ => parts.push(message.clone()),
            }
        }
        parts.iter_mut().for_each(remove_cache_marks);
        parts.iter().map(Value::to_string).collect()
    }
}

/// A provider's own tool may have only a type, or only a key.
fn name_of(tool: &Value) -> &str {
    let key = || tool.as_object()?.keys().next().map(String::as_str);
    tool["name"].as_str().or(tool["type"].as_str()).or_else(key).unwrap_or_default()
}

fn content(message: &Value) -> &Value {
    message.get("parts").unwrap_or(&message["content"])
}

fn result_text(result: &Value) -> String {
    let places =
        ["/content", "/output", "/functionResponse/response/output", "/functionResponse/response/error"];
    places.iter().find_map(|place| result.pointer(place)).map(text).unwrap_or_default()
}

fn remove_cache_marks(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("cache_control");
            fields.values_mut().for_each(remove_cache_marks);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_cache_marks),
        _ => {}
    }
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        _ => list(content).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}
