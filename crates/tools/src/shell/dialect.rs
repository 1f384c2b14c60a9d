//! What differs between bash, zsh and PowerShell.
//!
//! Each call is a new process that runs a fixed wrapper. The set-up and the command arrive on stdin, ended
//! by NULs, so they need no quoting, have no size limit and do not show in `ps`. Both output streams go to
//! stdout; the original stderr carries the last directory back, between NULs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nibiru_host::Env;
use nibiru_host::process::{self, find_program};

/// One line, so that it is parsed before any alias exists.
const WRAPPER: &str = "exec 9>&2 2>&1; \
    IFS= read -r -d '' __nibiru_setup; IFS= read -r -d '' __nibiru_command; exec </dev/null; \
    eval \"$__nibiru_setup\" 9>&-; eval \"$__nibiru_command\" 9>&-; \
    { __nibiru_code=$?; set +ex; builtin printf '\\0'; builtin pwd -P; builtin printf '\\0'; } >&9 2>/dev/null; \
    builtin exit $__nibiru_code";

/// Names the file in which PowerShell leaves its last directory. It cannot join its streams itself, so it has none to spare.
pub(super) const REPORT_FILE: &str = "NIBIRU_REPORT";

/// Version 5.1 would read and write the console's code page, and UTF-16 after `>`.
const POWERSHELL_WRAPPER: &str = "$OutputEncoding = [Text.UTF8Encoding]::new($false); \
    try { [Console]::OutputEncoding = $OutputEncoding } catch {}; $PSDefaultParameterValues['Out-File:Encoding'] = 'utf8'; \
    $__nibiru_command = [IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd().Split([char]0)[1]; \
    $ProgressPreference = 'SilentlyContinue'; $__nibiru_ok = $false; \
    try { . ([ScriptBlock]::Create($__nibiru_command + [char]10 + [char]10 + '$__nibiru_ok = $?')) | Out-Default } \
    catch { $_ | Out-Default }; \
    $__nibiru_code = if ($__nibiru_ok) { 0 } elseif ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }; \
    try { [IO.File]::WriteAllText($env:NIBIRU_REPORT, '' + [char]0 + $PWD.ProviderPath) } catch {}; \
    exit $__nibiru_code";

/// Loads the profile, and then `.bashrc` unless the profile did. `bash -l` would also read `/etc/profile`,
/// which replaces the `PATH` that nibiru was started with.
const BASH_PROFILE_AND_RC: &str = r#"[[ -r /etc/bash.bashrc ]] && \builtin source /etc/bash.bashrc
\builtin set -T; \builtin trap '[[ ${BASH_SOURCE[0]-} -ef ~/.bashrc ]] && __nibiru_rc=1; \builtin true' DEBUG
for __nibiru_file in ~/.bash_profile ~/.bash_login ~/.profile; do [[ -r $__nibiru_file ]] && \builtin break; done
\builtin source "$__nibiru_file"
\builtin trap - DEBUG; \builtin set +T; [[ ${__nibiru_rc-} ]] || \builtin source ~/.bashrc
\builtin unset __nibiru_file __nibiru_rc
"#;

/// Both dumps print records of three fields, each ended by a NUL: a kind, a name and a text.
const BASH_DUMP: &str = r#"\builtin shopt -u expand_aliases; \builtin set +eu; \builtin unset HISTFILE IFS
builtin set -f; builtin printf '\0nibiru-setup\0'
for n in $(builtin compgen -A function); do builtin printf 'f\0%s\0' "$n"; builtin declare -f -- "$n"; builtin printf '\0'; done
for n in $(builtin compgen -a); do builtin printf 'a\0%s\0' "$n"; builtin alias -- "$n"; builtin printf '\0'; done
for n in $(builtin compgen -e); do builtin printf 'v\0%s\0%s\0' "$n" "${!n}"; done
builtin printf 'b\0%s\0\0' $(builtin compgen -b -k)"#;

const ZSH_DUMP: &str = r#"\builtin emulate -R zsh; \builtin unsetopt aliases; \builtin unset HISTFILE
\builtin eval 'builtin printf "\0nibiru-setup\0"
builtin printf "p\0\0fpath=(%s)\n\0" "${(j: :)${(@qq)fpath}}"
for n in ${(k)functions}; do [[ $n == _* ]] || builtin autoload +X -- $n >/dev/null 2>&1; done
for n in ${(k)functions}; do builtin printf "f\0%s\0" $n; builtin typeset -f -- $n; builtin printf "\0"; done
for n in ${(k)aliases}; do builtin printf "a\0%s\0" $n; builtin alias -L -- $n; builtin printf "\0"; done
for n in ${(k)parameters[(R)*-export*]}; do builtin printf "v\0%s\0%s\0" $n "${(P)n}"; done
builtin printf "b\0%s\0\0" ${(k)builtins} $reswords'"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Bash,
    Zsh,
    PowerShell,
}

#[derive(Debug, Clone)]
pub(super) struct Interpreter {
    pub(super) dialect: Dialect,
    pub(super) program: PathBuf,
}

impl Interpreter {
    /// The user's own shell if that is bash or zsh, and otherwise whichever of the two is installed.
    pub(super) fn posix(env: &Env) -> Option<Self> {
        let named =
            ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(|name| find_program(env.get(name)?, env));
        let installed =
            std::iter::once_with(|| process::bash(env).or_else(|| find_program("zsh", env))).flatten();
        named.chain(installed).find_map(|program| {
            let dialect = match program.file_name()?.to_str()? {
                file if file.starts_with("bash") => Dialect::Bash,
                file if file.starts_with("zsh") => Dialect::Zsh,
                _ => return None,
            };
            Some(Self { dialect, program })
        })
    }

    pub(super) fn powershell(env: &Env) -> Option<Self> {
        Some(Self { dialect: Dialect::PowerShell, program: process::powershell(env)? })
    }

    /// The program and arguments of one call.
    pub(super) fn argv(&self, env: &Env) -> Vec<OsString> {
        let options: &[&str] = match self.dialect {
            Dialect::Bash => &["--noprofile", "--norc", "-c", WRAPPER, "bash"],
            Dialect::Zsh => &["-f", "+o", "nomatch", "+o", "bareglobqual", "+o", "equals", "-c", WRAPPER],
            Dialect::PowerShell => return process::powershell_argv(POWERSHELL_WRAPPER, env),
        };
        [self.program.clone().into()].into_iter().chain(options.iter().map(OsString::from)).collect()
    }

    /// As [`Self::argv`], for a command whose streams are a terminal.
    pub(super) fn argv_on_terminal(&self, script: &str, command: &str) -> Vec<OsString> {
        let mut argv = self.argv(&Env::default());
        argv.truncate(argv.iter().position(|word| word == WRAPPER).unwrap_or(argv.len()));
        argv.extend([r#"eval "$1"; eval "$2""#, "sh", script, command].map(OsString::from));
        argv
    }

    /// The arguments that load the user's start-up files and print what they set up. A further list is to be
    /// tried if the one before it fails, as when a profile starts a desktop.
    pub(super) fn dump_args(&self, home: &Path, env: &Env) -> Vec<Vec<String>> {
        let has = |dir: &Path, names: &[&str]| names.iter().any(|name| dir.join(name).is_file());
        let has_profile = has(home, &[".bash_profile", ".bash_login", ".profile"]);
        let zsh_home = env.path("ZDOTDIR").unwrap_or_else(|| home.to_owned());
        // Interactive, because most rc files return at once otherwise.
        let args = |options: &[&str], script: &str| -> Vec<String> {
            options.iter().copied().chain(["-i", "-c", script]).map(String::from).collect()
        };
        match self.dialect {
            Dialect::Bash if has(home, &[".bashrc"]) && has_profile => {
                vec![args(&["--norc"], &format!("{BASH_PROFILE_AND_RC}{BASH_DUMP}")), args(&[], BASH_DUMP)]
            }
            Dialect::Bash if has(home, &[".bashrc"]) => vec![args(&[], BASH_DUMP)],
            Dialect::Bash if has_profile => vec![args(&["-l"], BASH_DUMP)],
            Dialect::Zsh if has(&zsh_home, &[".zshrc", ".zshenv", ".zprofile"]) => {
                vec![args(&["-l"], ZSH_DUMP)]
            }
            _ => Vec::new(),
        }
    }

    /// A script that makes these definitions, and leaves the shell's syntax as the gate read it.
    pub(super) fn define(&self, functions: &str, aliases: &str) -> String {
        match self.dialect {
            _ if functions.is_empty() && aliases.is_empty() => String::new(),
            Dialect::Bash => {
                format!("shopt -s extglob\n{functions}shopt -u extglob\nshopt -s expand_aliases\n{aliases}")
            }
            Dialect::Zsh => format!("{functions}{aliases}"),
            Dialect::PowerShell => String::new(),
        }
    }
}
