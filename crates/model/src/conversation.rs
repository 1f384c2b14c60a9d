//! A request in no provider's dialect. Sessions store its parts, so their JSON form is stable.

use nibiru_protocol::{Author, Block, Content, Effort};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// All that a model is sent for one step.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// Empty for no system prompt.
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// Each wire joins neighbours as it needs to. A reply's results follow it directly, in call order.
    pub messages: &'a [Message],
    pub effort: Option<Effort>,
    /// `None` leaves it to the model's own limit.
    pub max_output_tokens: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User { content: Vec<Content> },
    Assistant { author: Author, blocks: Vec<Block> },
    Result { call_id: String, tool: String, content: Vec<Content>, is_error: bool },
}
