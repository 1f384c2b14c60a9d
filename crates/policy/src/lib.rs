//! Judges a tool's effects by rules and mode, and says why. It never performs an effect.
//!
//! `shell` reads a command line into steps, and `programs` says what each step does with which
//! paths. `matcher` and `standing` apply the rules to those, and `judge` lets the mode decide.

mod alternatives;
mod effect;
mod facts;
mod history;
mod hosts;
mod judge;
mod matcher;

mod off_limits;
mod path_pattern;
mod paths;
mod policy;
mod powershell;
mod programs;
mod protected;
mod repository;
mod rule;
mod setup;
mod shell;
mod standing;
mod survey;
mod touches;

mod wildcard;

pub use effect::{Action, Effect};
pub use facts::CommandFacts;
pub use history::Git;
pub use nibiru_host::snapshot::Touch;
pub use nibiru_protocol::{Behavior, Confine, Decision, Mode, Part, Verdict};
pub use off_limits::{OffLimits, PathSet, PathTest};
#[doc(hidden)]
pub use paths::normalize;
pub use policy::Policy;
pub use protected::{PROTECTED_DIRECTORIES, PROTECTED_FILES, UNPROTECTED_DIRECTORIES};
pub use rule::{MAX_RULE_BYTES, Origin, Permission, Rule, RuleError, split_rules};
pub use setup::{Coverage, HookDecision, Places, SandboxSettings, SandboxSupport, Setup, Situation};
pub use shell::Evidence;

#[doc(hidden)]
pub use wildcard::fits_with;
