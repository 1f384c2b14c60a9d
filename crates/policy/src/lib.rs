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
mod mode;
mod off_limits;
mod path_pattern;
mod paths;
mod policy;
mod programs;
mod protected;
mod repository;
mod rule;
mod setup;
mod shell;
mod standing;
mod survey;
mod touches;
mod verdict;
mod wildcard;

pub use effect::{Action, Effect};
pub use facts::CommandFacts;
pub use history::Git;
pub use mode::Mode;
pub use off_limits::{OffLimits, PathSet, PathTest};
#[doc(hidden)]
pub use paths::normalize;
pub use policy::Policy;
pub use protected::{PROTECTED_DIRECTORIES, PROTECTED_FILES, UNPROTECTED_DIRECTORIES};
pub use rule::{Behavior, MAX_RULE_BYTES, Origin, Permission, Rule, RuleError, split_rules};
pub use setup::{Coverage, HookDecision, Places, SandboxSettings, SandboxSupport, Setup, Situation};
pub use touches::Touch;
pub use verdict::{Confine, Decision, Part, Verdict};
#[doc(hidden)]
pub use wildcard::fits_with;
