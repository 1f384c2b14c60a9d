//! The real binary, without a terminal, against a scripted model.

#![allow(clippy::unwrap_used)]

mod acp;
mod checks;
mod code;
mod coming_from;
mod compaction;
mod doctor;
mod endurance;
mod eval;
mod fleet;
mod formats;
mod goal;
mod headless;
mod histories;
mod hooks;
mod images;
mod inspect;
mod instructions;
mod integrations;
mod login;
mod manual;
mod model_check;
mod one_world;
mod other_programs;
mod permissions;
mod plugins;
mod profiles;
mod programs;
mod providers;
mod recovery;
mod replay;
mod resume;
mod rewind;
mod sdk;
mod secrets;
mod sessions;
mod skills;
mod step;
mod subagents;
mod support;
mod trust;
mod turn;
mod usage;
mod workbench;
mod worktrees;
