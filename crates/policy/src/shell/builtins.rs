//! Builtins that change the shell: its folder, its variables and what later words mean.

use std::path::{Path, PathBuf};

use super::Step;
use super::state::{Outcome, State, Value, changes_encoding, is_harmless_export};
use super::syntax::is_name;
use super::walk::Walker;
use crate::paths::{Resolved, normalize};
use crate::programs::{Arg, Kind, Options, Usage};
use crate::wildcard::listed;

/// A folder with a longer path counts as unknown, which bounds the work for a chain of `cd`.
const MAX_FOLDER_BYTES: usize = 1024;

impl Walker {
    /// `None` if the command is not such a builtin.
    pub(super) fn builtin(
        &mut self,
        args: &[Arg],
        step: &Step,
        state: &mut State,
    ) -> Option<(Kind, Outcome)> {
        let (name, args) = (args[0].text.as_str(), &args[1..]);
        let is_plain = step.prints && args.len() <= 1;
        let kind = match name {
            "cd" | "pushd" | "popd" => {
                return Some((Kind::ReadOnly, self.change_directory(name, args, step, state)));
            }
            "eval" => {
                let words: Vec<_> =
                    args.iter().map(|arg| arg.text.as_str()).skip_while(|text| *text == "--").collect();
                let after =
                    self.carry(|walker| walker.run_text(&words.join(" "), &step.source, state.clone()));
                state.join(&after.either());
                Kind::Unclear("`eval` runs text as commands")
            }
            "exit" if is_plain => {
                state.directories.clear();
                Kind::ReadOnly
            }
            "break" | "continue" | "return" => {
                self.jumps.get_or_insert_with(|| state.clone()).join(state);
                Kind::ReadOnly
            }
            "shift" => {
                state.forget(|name| !is_name(name));
                Kind::ReadOnly
            }
            "set" if only_error_handling(args) => Kind::ReadOnly,
            "read" => self.read(args, state),
            "export" | "local" | "declare" | "typeset" | "readonly" | "unset" => {
                self.declare(name, args, state)
            }
            "trap" | "alias" => {
                let scripts = args.iter().filter(|arg| !arg.text.starts_with('-'));
                for arg in scripts.take(if name == "trap" { 1 } else { args.len() }) {
                    let text = arg
                        .text
                        .split_once('=')
                        .filter(|_| name == "alias")
                        .map_or(&*arg.text, |pair| pair.1);
                    self.carry(|walker| walker.run_text(text, &step.source, state.clone()));
                }
                Kind::Unclear("it sets up commands to run later")
            }
            "set" | "shopt" | "setopt" | "unsetopt" => {
                state.altered = true;
                state.forget(|name| !is_name(name));
                Kind::Unclear("it changes how the shell reads later commands")
            }
            "hash" | "enable" if args.iter().any(|arg| arg.text != "-r") => {
                Kind::Opaque("it can put another program behind a name".into())
            }
            "let" if args.iter().all(|arg| arg.is_known() && self.is_plain_arithmetic(&arg.text, state)) => {
                Kind::ReadOnly
            }
            "let" => evaluates_names(),
            "getopts" | "mapfile" | "readarray" => {
                state.forget(|name| name != "HOME");
                let is_plain = args.iter().all(|arg| arg.is_known() && !arg.text.contains(['[', 'C']));
                if is_plain { Kind::Unclear("it sets variables") } else { evaluates_names() }
            }
            "source" | "." | "printf" | "wait" => {
                if name == "source"
                    || name == "."
                    || args.first().is_some_and(|arg| arg.text.starts_with(['-', '\0']))
                {
                    state.forget(|name| name != "HOME");
                }
                return None;
            }
            _ => return None,
        };
        Some((kind, state.clone().into()))
    }

    fn change_directory(&self, name: &str, args: &[Arg], step: &Step, state: &State) -> Outcome {
        let args = args.split_first().filter(|(first, _)| first.text == "--").map_or(args, |(_, rest)| rest);
        let target = match (name, args, state.get("HOME")) {
            ("cd", [], Value::Text(home)) => Some(PathBuf::from(&*home)),
            ("cd" | "pushd", [arg], _) if !arg.text.starts_with(['-', '+']) => {
                arg.path_from(state.directory())
            }
            _ => None,
        };
        let target = target.filter(|target| target.as_os_str().len() <= MAX_FOLDER_BYTES);
        let mut succeeded = state.clone();
        succeeded.forget(|name| name == "PWD");
        succeeded.directories = target.as_deref().map_or(vec![None], readings);
        let only_silenced = step.redirects.iter().all(|(arg, _)| arg.text == "/dev/null");
        let exists = target.is_some_and(|target| target.join(".").is_dir());
        let is_sure = exists && !self.changed && only_silenced && !step.source.contains(['&', '<']);
        Outcome { failed: if is_sure { succeeded.clone() } else { state.clone() }, succeeded }
    }

    fn read(&mut self, args: &[Arg], state: &mut State) -> Kind {
        let options = Options::parse(args, "-a -d -n -N -p -t -u -i");
        let names: Vec<_> = options.operands.iter().chain(options.values("-a")).collect();
        if args.iter().any(|arg| arg.splits) || !names.iter().all(|arg| is_name(&arg.text)) {
            return evaluates_names();
        }
        names.iter().for_each(|name| self.assign(&name.text, Value::Unknown, state));
        state.set("REPLY", Value::Unknown);
        if options.only("-r -s -a -d -n -N -p -t") {
            Kind::ReadOnly
        } else {
            Kind::Unclear("it has unusual options")
        }
    }

    fn declare(&mut self, builtin: &str, args: &[Arg], state: &mut State) -> Kind {
        let mut is_harmless = builtin == "export" && !args.is_empty();
        for arg in args {
            if listed("-a -r -x -g -p -f -v --", &arg.text) {
                is_harmless = false;
                continue;
            }
            let (name, value) = arg.text.split_once('=').unzip();
            let name = name.unwrap_or(&arg.text);
            // Only a word that is written as an assignment is safe from splitting.
            if !is_name(name) || arg.splits && !arg.source.starts_with(&format!("{name}=")) {
                state.forget(|name| name != "HOME");
                return evaluates_names();
            }
            if value.is_some_and(|value| value.starts_with('(')) {
                return evaluates_names();
            }
            let is_literal =
                builtin == "export" && arg.is_known() && !arg.source.contains(['$', '`', '~', '*', '?', '[']);
            let value = value.filter(|_| is_literal).map_or(Value::Unknown, |text| Value::Text(text.into()));
            is_harmless &= is_harmless_export(name) && is_literal && !changes_encoding(name, &value);
            state.set(name, value);
        }
        if is_harmless {
            Kind::ReadOnly
        } else {
            Kind::Runs("it changes or shows the variables of later commands".into())
        }
    }
}

fn evaluates_names() -> Kind {
    Kind::Opaque("the shell evaluates these names, which can run commands".into())
}

/// `cd` takes `..` off the path as written, unless that fails or the shell is set to follow links.
fn readings(target: &Path) -> Vec<Option<PathBuf>> {
    let written = normalize(target);
    let real = Resolved::new(target).real;
    let agree = Resolved::new(&written).real == real;
    std::iter::once(written).chain((!agree).then_some(real)).map(Some).collect()
}

/// The folders that a `cd` goes to.
pub(super) fn destination(args: &[Arg], outcome: &Outcome) -> Vec<(Arg, Usage)> {
    if !listed("cd pushd popd", &args[0].text) {
        return Vec::new();
    }
    let as_arg = |folder: &Option<PathBuf>| {
        folder.as_deref().and_then(Path::to_str).map_or_else(Arg::anything, Arg::literal)
    };
    outcome.succeeded.directories.iter().map(|folder| (as_arg(folder), Usage::List)).collect()
}

/// `set -euo pipefail` and its parts.
fn only_error_handling(args: &[Arg]) -> bool {
    let mut words = args.iter().map(|arg| arg.text.as_str());
    while let Some(word) = words.next() {
        let Some(letters) = word.strip_prefix(['-', '+']).filter(|letters| !letters.is_empty()) else {
            return false;
        };
        let plain = letters.strip_suffix('o').unwrap_or(letters);
        let is_named = plain == letters
            || words.next().is_some_and(|name| listed("pipefail errexit nounset xtrace", name));
        if !is_named || !plain.chars().all(|c| "euxvE".contains(c)) {
            return false;
        }
    }
    !args.is_empty()
}
