//! The tool trait and nibiru's built-in tools. A tool declares its effects and never asks permission.

mod descriptions;
pub mod files;
mod input;
pub mod mcp;
mod saving;
pub mod shell;
mod tool;
pub mod web;

pub use descriptions::DESCRIPTIONS;
pub use input::{parse_input, schema_of};
pub use nibiru_protocol::ToolKind;
pub use tool::{Context, Exit, Failure, Intent, Output, PathTest, Tool};
