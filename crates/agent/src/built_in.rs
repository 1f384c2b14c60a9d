//! The skills and subagents that ship with nibiru.

use nibiru_config::BuiltIn;

/// The commands that ship with nibiru. They are files of the same kind as the user's.
pub const BUILT_IN_SKILLS: &[BuiltIn] = &[
    ("init", include_str!("../prompts/commands/init.md")),
    ("review", include_str!("../prompts/commands/review.md")),
    ("security-review", include_str!("../prompts/commands/security-review.md")),
    ("simplify", include_str!("../prompts/commands/simplify.md")),
    ("new-agent", include_str!("../prompts/commands/new-agent.md")),
];

pub const BUILT_IN_AGENTS: &[BuiltIn] = &[
    ("general-purpose", include_str!("../prompts/agents/general-purpose.md")),
    ("Explore", include_str!("../prompts/agents/Explore.md")),
    ("Plan", include_str!("../prompts/agents/Plan.md")),
];
