//! The tools that the context speaks of, or must keep on the list, by name.

pub(crate) const RECALL: &str = "Recall";
pub(crate) const STRUCTURED_OUTPUT: &str = "StructuredOutput";
pub(crate) const SKILL: &str = "Skill";
pub(crate) const AGENT: &str = "Agent";
pub(crate) const TODO_WRITE: &str = "TodoWrite";
pub(crate) const WRITE: &str = "Write";
