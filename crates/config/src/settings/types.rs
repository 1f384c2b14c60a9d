//! Every setting, defined once: parsing, checking, defaults and the JSON Schema all follow from these types.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nibiru_model::Definition;
use nibiru_policy::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::values::*;
use crate::Shell;
use crate::hooks::HookTable;

/// A group of settings, each of which may be absent. `= value` gives a default other than the type's own.
macro_rules! section {
    ($(#[$meta:meta])* $name:ident { $($(#[$about:meta])* $vis:vis $field:ident: $type:ty $(= $default:expr)?,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name {
            $($(#[$about])* $vis $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: section!(@default $($default)?),)* }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

section! {
    /// nibiru's settings. Claude Code's keys have the same names and meanings.
    Settings {
        pub permissions: Permissions,
        pub sandbox: Sandbox,
        pub auto_mode: AutoMode,

        /// An alias, an id or `provider/id`.
        pub model: Option<String>,
        /// Your own model providers, and changes to built-in ones, by name.
        pub providers: BTreeMap<String, Definition>,
        /// Models to try, in order, when the main one is overloaded.
        pub fallback_model: Vec<String>,
        /// The only models that may be chosen.
        pub available_models: Option<Vec<String>>,
        /// Maps a model's id to the id that is sent in its place.
        pub model_overrides: BTreeMap<String, String>,
        /// How hard the model thinks.
        #[serde(deserialize_with = "effort")]
        #[schemars(extend("enum" = ["low", "medium", "high", "xhigh", "max", null]))]
        pub effort_level: Option<String>,
        /// Switches thinking on or off, where the model leaves a choice.
        pub always_thinking_enabled: Option<bool>,
        /// The subagent definition that the main thread runs as.
        pub agent: Option<String>,
        /// The name of an output style.
        pub output_style: Option<String>,
        /// The language to answer in.
        pub language: Option<String>,

        /// Compacts the conversation before the window fills.
        pub auto_compact_enabled: bool = true,
        /// Compacts as if the window had this many tokens.
        pub auto_compact_window: Option<u64>,
        /// Lets the model keep notes for each repository.
        pub auto_memory_enabled: bool = true,
        /// The folder for those notes.
        pub auto_memory_directory: Option<PathBuf>,
        /// Globs of instruction files to leave out, matched against absolute paths.
        pub claude_md_excludes: Vec<String>,
        /// Commands that must pass before a turn that changed files ends.
        pub checks: Vec<Check>,
        /// Language servers, by name.
        pub lsp_servers: BTreeMap<String, crate::LspServer>,
        /// Uses a well-known language server that is installed, for files that no setting or plugin has one for.
        pub detect_lsp_servers: bool = true,

        /// Variables for nibiru and the programs that it starts.
        pub(crate) env: BTreeMap<VariableName, Scalar>,
        /// A command that prints an API key.
        pub api_key_helper: Option<String>,
        /// A command that renews AWS credentials.
        pub aws_auth_refresh: Option<String>,
        /// A command that prints AWS credentials as JSON.
        pub aws_credential_export: Option<String>,
        /// `powershell` switches the PowerShell tool on. Commands typed after `!` still go to bash or zsh.
        pub default_shell: Shell,
        /// How much of a command's output the model sees.
        pub bash_output_max_chars: Option<u64>,

        /// The lines that sign the model's commits and pull requests. `false` or `""` means none.
        pub attribution: Option<Attribution>,
        /// Tells the model how to work with git, and the branch and status at the start.
        pub include_git_instructions: bool = true,
        pub worktree: Worktree,
        pub background: Background,

        /// For each event, the handlers to run.
        #[schemars(with = "Option<HookTable>")]
        pub(crate) hooks: Value,
        /// Stops hooks and the status line. Managed hooks stop only if this is a managed setting.
        pub disable_all_hooks: bool,
        /// The only URLs that HTTP hooks may call. `*` matches any text.
        pub allowed_http_hook_urls: Option<Vec<String>>,
        /// The only variables that HTTP hooks may put in their headers.
        pub http_hook_allowed_env_vars: Option<Vec<String>>,

        /// Also starts the servers of a `.mcp.json` above the trusted folder.
        pub enable_all_project_mcp_servers: bool,
        /// The same, for these servers only.
        pub enabled_mcpjson_servers: Vec<String>,
        /// Servers in `.mcp.json` that are not started.
        pub disabled_mcpjson_servers: Vec<String>,
        /// The only MCP servers that may start.
        pub allowed_mcp_servers: Option<Vec<ServerPattern>>,
        /// MCP servers that never start.
        pub denied_mcp_servers: Vec<ServerPattern>,

        /// Maps `plugin@marketplace` to whether it loads.
        pub enabled_plugins: BTreeMap<String, bool>,
        /// More marketplaces, by name, each with its `source`.
        pub extra_known_marketplaces: BTreeMap<String, Value>,
        /// Maps `plugin@marketplace` to its options.
        pub plugin_configs: BTreeMap<String, PluginConfig>,
        /// Maps a skill's name to who sees it.
        pub skill_overrides: BTreeMap<String, SkillOverride>,
        /// Skills and commands do not run their inline commands.
        pub disable_skill_shell_execution: bool,

        /// A command whose output is shown under the prompt.
        pub status_line: Option<StatusLine>,
        /// Copies of files are kept, so that a rewind can bring them back.
        pub file_checkpointing_enabled: bool = true,
        /// `@` does not offer the files that git ignores.
        pub respect_gitignore: bool = true,
        /// `auto`, or a name that starts with `dark` or `light`.
        pub theme: Option<String>,
        /// The prompt editor's keys: `normal` or `vim`.
        pub editor_mode: EditorMode,
        /// Shows tool output in full.
        pub verbose: bool,
        /// How to call for attention: `auto`, `terminal_bell`, `iterm2`, `kitty`, `ghostty` or `notifications_disabled`.
        pub preferred_notif_channel: Option<String>,
        /// Messages, one of which is shown at the start.
        pub company_announcements: Vec<String>,

        /// Managed only: allow rules from anywhere else do not count.
        pub allow_managed_permission_rules_only: bool,
        /// Managed only: hooks from anywhere else do not run.
        pub allow_managed_hooks_only: bool,
        /// Managed only: `allowedMcpServers` from anywhere else does not count.
        pub allow_managed_mcp_servers_only: bool,
        /// Managed only: the only marketplace sources that plugins are installed and loaded from.
        pub strict_known_marketplaces: Option<Vec<Value>>,
        /// Managed only: marketplace sources that plugins are never installed or loaded from.
        pub blocked_marketplaces: Vec<Value>,
        /// Managed only: skills, agents, hooks and MCP servers come only from plugins and managed settings.
        pub strict_plugin_only_customization: Option<PluginOnly>,
        /// Managed only: `--plugin-dir`, `--agents` and `--mcp-config` load nothing.
        pub disable_sideload_flags: bool,
        /// Managed only: the only providers that requests go to.
        pub allowed_providers: Option<Vec<String>>,
        /// Managed only: models that are never used, by alias or by a part of their id.
        pub denied_models: Vec<String>,
        /// Managed only: instructions for every session.
        pub claude_md: Option<String>,
    }
}

section! {
    /// What runs unasked, what asks and what never runs.
    Permissions {
        /// Rules for calls that run unasked, such as `Bash(npm test *)`.
        pub(crate) allow: Vec<String>,
        /// Rules for calls that always ask.
        pub(crate) ask: Vec<String>,
        /// Rules for calls that never run, such as `Read(.env)`.
        pub(crate) deny: Vec<String>,
        /// The mode that a session starts in.
        #[schemars(with = "Option<String>")]
        #[schemars(extend("enum" = ["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions", null]))]
        pub default_mode: Option<Mode>,
        /// More working directories.
        pub additional_directories: Vec<PathBuf>,
        /// Forbids bypassPermissions mode.
        pub disable_bypass_permissions_mode: Option<Disable>,
        /// Forbids auto mode.
        pub disable_auto_mode: Option<Disable>,
        /// Refuses reads outside the working directories instead of asking.
        pub block_reads_outside_working_directories: bool,
        /// Refuses writes outside the working directories instead of asking.
        pub block_writes_outside_working_directories: bool,
        /// Refuses whatever would ask.
        pub deny_instead_of_prompting: bool,
    }
}

section! {
    /// How shell commands are confined.
    Sandbox {
        /// Confines commands in every mode, approved ones too.
        pub enabled: bool,
        /// Refuses to start without a working sandbox.
        pub fail_if_unavailable: bool,
        /// A confined command needs no approval.
        pub auto_allow_bash_if_sandboxed: bool = true,
        /// The model may ask to run a command unconfined. If false, commands do not run where the sandbox is missing.
        pub allow_unsandboxed_commands: bool = true,
        /// Programs that are never confined.
        pub excluded_commands: Vec<String>,
        /// On macOS, confined commands may use the system's certificate service, as Go programs need to. That service can bypass the proxy.
        pub enable_weaker_network_isolation: bool,
        pub filesystem: SandboxFilesystem,
        pub network: SandboxNetwork,
        pub credentials: SandboxCredentials,
    }
}

section! {
    /// Paths for confined commands. Here `/x` is absolute.
    SandboxFilesystem {
        /// More paths that confined commands may write to. In these lists, `/x` is absolute.
        pub allow_write: Vec<PathBuf>,
        /// Paths that they may not write to.
        pub deny_write: Vec<PathBuf>,
        /// Paths that they may not read.
        pub deny_read: Vec<PathBuf>,
        /// Exceptions to `denyRead`.
        pub allow_read: Vec<PathBuf>,
        /// Managed only: `allowRead` from anywhere else does not count.
        pub allow_managed_read_paths_only: bool,
    }
}

section! {
    /// What confined commands can connect to.
    SandboxNetwork {
        /// Hosts that need no approval, such as `*.example.com`.
        pub allowed_domains: Vec<String>,
        /// Hosts that are always refused.
        pub denied_domains: Vec<String>,
        /// Sockets outside the sandbox that commands may connect to.
        pub allow_unix_sockets: Vec<PathBuf>,
        /// A confined server is reachable from this machine without a question.
        pub allow_local_binding: bool,
        /// Refuses other hosts instead of asking.
        pub strict_allowlist: bool,
        /// Managed only: `allowedDomains` from anywhere else does not count.
        pub allow_managed_domains_only: bool,
    }
}

section! {
    /// Secrets to keep from confined commands, besides the well-known ones.
    SandboxCredentials {
        /// More files to hide from confined commands, each as `{"path": …}`.
        pub files: Vec<CredentialFile>,
        /// More variables to hide from them, each as `{"name": …}`.
        pub env_vars: Vec<CredentialVariable>,
    }
}

section! {
    /// Sentences for auto mode's safety model.
    AutoMode {
        /// Sentences that tell the safety model which repositories, hosts and buckets are yours.
        pub environment: Vec<String>,
        /// Sentences that tell the safety model what to allow.
        pub allow: Vec<String>,
        /// What it must refuse unless you asked for it.
        #[serde(rename = "soft_deny")]
        pub soft_deny: Vec<String>,
        /// What it must always refuse.
        #[serde(rename = "hard_deny")]
        pub hard_deny: Vec<String>,
    }
}

section! {
    /// How worktrees are made.
    Worktree {
        /// Where a new worktree starts: `fresh` for `origin/HEAD`, or `head`.
        pub base_ref: BaseRef,
        /// Folders that are linked from the main checkout, such as `node_modules`.
        pub symlink_directories: Vec<String>,
        /// The only folders that are checked out.
        pub sparse_paths: Vec<String>,
        /// A shell command that runs in each new worktree, such as `npm ci`.
        pub setup_command: Option<String>,
        /// With `none`, background sessions work in the checkout itself.
        pub bg_isolation: Isolation,
    }
}

section! {
    /// Sessions that run without a terminal.
    Background {
        /// How many background sessions work at once. The rest wait in order.
        pub max_working: u32 = 12,
        /// After this many seconds with nothing to do and nobody attached, a session's process exits until it is needed.
        pub idle_seconds: u64 = 60,
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    #[default]
    Worktree,
    None,
}

section! {
    /// The user's answers to a plugin's `userConfig`.
    PluginConfig {
        pub options: BTreeMap<String, Value>,
    }
}
