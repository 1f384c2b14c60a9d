//! The user's aliases, functions and variables, captured once from their start-up files.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::process::{End, Spec, find_program, run};
use nibiru_host::{Env, platform};

use super::dialect::Interpreter;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const SIZE_LIMIT: usize = 32 << 20;
const START: &[u8] = b"\0nibiru-setup\0";

/// These belong to the shell that was asked, not to the user's set-up.
const OWN_VARIABLES: &[&str] = &["_", "NIBIRU_TREE", "OLDPWD", "PROMPT_COMMAND", "PS1", "PWD", "SHLVL"];

/// Version managers work only through a function that has their program's name.
const MANAGERS: &[&str] = &[
    "asdf",
    "conda",
    "fnm",
    "goenv",
    "jenv",
    "mamba",
    "micromamba",
    "mise",
    "module",
    "nodenv",
    "pyenv",
    "rbenv",
    "rvm",
];

#[derive(Default)]
pub(super) struct Setup {
    functions: BTreeMap<String, String>,
    aliases: BTreeMap<String, String>,
    builtins: HashSet<String>,
    /// Sets where zsh finds the functions that it loads on first use.
    function_path: String,
    /// Only what the start-up files added or changed.
    pub(super) variables: Env,
    pub(super) problem: Option<String>,
}

impl Setup {
    pub(super) async fn capture(shell: &Interpreter, env: &Env) -> Self {
        let Some(home) = env.path("HOME") else { return Self::default() };
        let mut failure = None;
        for args in shell.dump_args(&home, env) {
            // At home, so that a hook such as direnv's does not run anything of the project's.
            let spec = Spec::program(&shell.program, args, &home, env);
            failure = Some(match run(Spec { timeout: TIME_LIMIT, output_limit: SIZE_LIMIT, ..spec }).await {
                Err(error) => error.to_string(),
                Ok(dump) if dump.end == End::TimedOut => format!("they took over {} s", TIME_LIMIT.as_secs()),
                Ok(dump) if dump.cut => format!("they define over {} MiB", SIZE_LIMIT >> 20),
                Ok(dump) => match memchr::memmem::find(&dump.stdout, START) {
                    Some(start) => return Self::parse(&dump.stdout[start + START.len()..], env),
                    None => "they end the shell, or replace it with another program".to_owned(),
                },
            });
        }
        let Some(why) = failure else { return Self::default() };
        let problem = format!(
            "Commands run without the aliases and functions of your {} start-up files: {why}. \
             Those files can test $CLAUDECODE to skip that part.",
            shell.program.display()
        );
        Self { problem: Some(problem), ..Self::default() }
    }

    fn parse(dump: &[u8], inherited: &Env) -> Self {
        let mut setup = Self::default();
        let fields: Vec<&[u8]> = dump.split(|byte| *byte == 0).collect();
        for &[kind, name, value] in fields.as_chunks().0 {
            let name = String::from_utf8_lossy(name).into_owned();
            let text = || String::from_utf8_lossy(value).into_owned();
            match kind {
                b"f" => drop(setup.functions.insert(name, text())),
                b"a" => drop(setup.aliases.insert(name, text())),
                b"p" => setup.function_path = text(),
                b"b" => drop(setup.builtins.insert(name)),
                b"v" if !OWN_VARIABLES.contains(&name.as_str()) && inherited.get(&name) != Some(&text()) => {
                    setup.variables.set(name, platform::os_str(value));
                }
                _ => {}
            }
        }
        setup
    }

    /// `env` with the user's variables added. Its own values win, and its `PATH` keeps its order, so that a
    /// virtual environment that was active when nibiru started stays in front of a version manager.
    pub(super) fn extend(&self, env: &Env) -> Env {
        let mut extended: Env = self.variables.iter().chain(env.iter()).collect();
        if let (Some(own), Some(captured)) = (env.path("PATH"), self.variables.path("PATH")) {
            let own: Vec<PathBuf> = std::env::split_paths(&own).collect();
            let captured: Vec<PathBuf> = std::env::split_paths(&captured).collect();
            let first_own = captured.iter().rposition(|dir| Some(dir) == own.first()).unwrap_or_default();
            let (before, after) = captured.split_at(first_own);
            let is_new = |dir: &&PathBuf| !own.contains(dir);
            let dirs = before.iter().filter(is_new).chain(&own).chain(after.iter().filter(is_new));
            if let Ok(path) = std::env::join_paths(dirs) {
                extended.set("PATH", path);
            }
        }
        extended
    }

    /// The script that defines what `command` mentions, what those definitions mention, and so on.
    /// A call therefore pays nothing for the thousands of completion functions that it does not use.
    pub(super) fn script_for(&self, command: &str, shell: &Interpreter, env: &Env) -> String {
        let (mut functions, mut aliases) = (String::new(), String::new());
        let mut seen = HashSet::new();
        let mut texts = vec![command];
        while let Some(text) = texts.pop() {
            for name in self.names_in(text) {
                if !seen.insert(name) || self.would_shadow(name, env) {
                    continue;
                }
                for (known, script) in [(&self.functions, &mut functions), (&self.aliases, &mut aliases)] {
                    if let Some(definition) = known.get(name) {
                        script.push_str(definition);
                        texts.push(definition);
                    }
                }
            }
        }
        if !functions.is_empty() {
            functions.insert_str(0, &self.function_path);
        }
        shell.define(&functions, &aliases)
    }

    fn names_in<'a>(&'a self, text: &'a str) -> Vec<&'a str> {
        let is_break = |c: char| !c.is_alphanumeric() && !"_-.:+@".contains(c);
        let mut names = Vec::new();
        for piece in text.split_inclusive(is_break) {
            let word = piece.trim_end_matches(is_break);
            if self.functions.contains_key(word) || self.aliases.contains_key(word) {
                names.push(word);
            }
            // A dispatcher builds the name: `"__sdk_$1"`.
            if piece.ends_with('$') && word.trim_matches('_').len() > 1 {
                let from = self.functions.range::<str, _>((Bound::Included(word), Bound::Unbounded));
                names.extend(from.map(|(name, _)| name.as_str()).take_while(|name| name.starts_with(word)));
            }
        }
        names
    }

    /// The gate judged `ls` or `git status` as those programs, so those programs are what must run.
    fn would_shadow(&self, name: &str, env: &Env) -> bool {
        !MANAGERS.contains(&name) && (self.builtins.contains(name) || find_program(name, env).is_some())
    }
}
