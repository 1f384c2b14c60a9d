//! Finds and parses settings, instructions, skills, agents and plugins. It runs nothing.
//!
//! Start with [`Places::find`] and [`Config::load`]; [`Instructions`], [`Memory`], [`Skills`], [`Agents`],
//! [`OutputStyles`] and [`McpServers`] each load from a [`Config`]. Loading never fails: each value comes with
//! its [`Source`], and whatever was wrong comes back as a [`Problem`]. Each has an `is_stale` that costs only
//! `stat` calls; load it again when it or its `Config` is stale.

mod account;
mod agents;
mod catalog;
mod config;
mod disk;
mod frontmatter;
mod hooks;
mod instructions;
mod json;
mod keys;
mod lsp;
mod markdown;
mod mcp;
mod memory;
mod misplaced;
mod patterns;
mod places;
mod plugins;
mod problem;
mod settings;
mod skills;
mod source;
mod state;
mod styles;
mod trust;
mod variables;

pub use account::{AccountFile, StoredAccount, Tokens, host_id};
pub use agents::{AgentDefinition, Agents};
pub use catalog::{BuiltIn, Catalog};
pub use config::{Config, Flags};
pub use frontmatter::Frontmatter;
pub use hooks::{Handler, Hook, HookEvent, Hooks, Matcher, OnFailure, Shell};
pub use instructions::{Hidden, InstructionFile, Instructions, LoadReason};
pub use json::parse_json;
pub use keys::{forget_key, store_key, stored_keys};

pub use lsp::LspServer;
pub use mcp::McpServers;
pub use mcp::edit::{add_mcp_server, remove_mcp_server, set_mcp_server_enabled};
pub use mcp::server::{McpServer, OAuth, Remote, ServerState, Transport};
pub use memory::{Memory, MemoryIndex};
pub use patterns::{Globs, url_matches};
pub use places::{Places, folder_key};
pub use plugins::marketplace::{
    KnownMarketplace, MARKETPLACE_FILE, Marketplace, MarketplaceEntry, MarketplaceSource, PluginSource,
};
pub use plugins::store::{Installation, PluginStore};
pub use plugins::{Manifest, Plugin, PluginOption, is_plugin_name};
pub use problem::{Level, Problem};
pub use settings::edit::SettingsFile;
pub use settings::view::Entry;
pub use settings::{schema, types::*};
pub use skills::template::{Segment, Template};
pub use skills::{Skill, SkillKind, Skills};
pub use source::{Layer, Scope, Source};
pub use styles::{OutputStyle, OutputStyles};
pub use trust::{HeldBack, Trust, remember_trust};
