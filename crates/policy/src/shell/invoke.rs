//! Turns a simple command into a step: unwraps it, names it for rules, and follows what it starts.

use std::rc::Rc;

use super::Step;
use super::parser::MAX_DEPTH;
use super::state::{Outcome, State, Value, is_harmless_export};
use super::syntax::{Assignment, Redirect, Simple};
use super::walk::Walker;
use crate::programs::{self, Arg, Kind, Started, Usage};
use crate::wildcard::HOLE;

/// A command whose words are expanded.
#[derive(Default)]
struct Invocation {
    args: Vec<Arg>,
    /// The assignments and wrappers before `args`, as written.
    prefix: String,
    /// A variable is set that may change what the program does.
    steered: bool,
    /// A wrapper starts it as a program, so it cannot change the shell.
    external: bool,
    /// A here-document or here-string.
    input: Option<String>,
}

impl Walker {
    pub(super) fn simple(&mut self, simple: &Simple, mut state: State) -> Outcome {
        let mut call =
            Invocation { args: self.arguments(&simple.words, &mut state), ..Invocation::default() };
        let mut step = Step::new(&simple.source, Kind::ReadOnly);
        step.prints = simple.redirects.is_empty();
        // Shells differ on whether a redirect sees the assignments beside it.
        let mut unsure = state.clone();
        simple.assignments.iter().for_each(|assignment| unsure.set(&assignment.name, Value::Unknown));
        if simple.assignments.is_empty() {
            call.input = self.redirects(&simple.redirects, &mut state, &mut step);
        } else {
            call.input = self.redirects(&simple.redirects, &mut unsure, &mut step);
            if !simple.redirects.is_empty() {
                state.join(&unsure);
            }
        }
        if call.args.is_empty() {
            simple.assignments.iter().for_each(|assignment| self.assignment(assignment, &mut state));
            self.push(step);
            return state.into();
        }
        let mut inner = state.clone();
        for Assignment { name, value, .. } in &simple.assignments {
            self.value(value, &mut inner);
            inner.set(name, Value::Unknown);
            call.prefix.extend([&*value.source, " "]);
            call.steered |= !(is_harmless_export(name) || name == "IFS" && call.args[0].text == "read");
        }
        inner.altered = state.altered;
        state.join(&inner);
        self.invoke(call, step, state)
    }

    fn assignment(&mut self, assignment: &Assignment, state: &mut State) {
        let value = self.value(&assignment.value, state);
        self.assign(&assignment.name, if assignment.appends { Value::Unknown } else { value }, state);
    }

    /// Notes the files, and gives the text that the command reads, if any.
    pub(super) fn redirects(
        &mut self,
        redirects: &[Redirect],
        state: &mut State,
        step: &mut Step,
    ) -> Option<String> {
        step.directory = state.directory().map(Into::into);
        let (mut input, mut inner) = (None, state.clone());
        for redirect in redirects {
            let (word, usage) = match redirect {
                Redirect::Read(word) => (word, Usage::Read),
                Redirect::Write(word) => (word, Usage::Write),
                Redirect::Append(word) => (word, Usage::Extend),
                Redirect::Text(body) => {
                    input = body.get().map(|word| self.text(word, &mut inner));
                    continue;
                }
                Redirect::Descriptor { usual: true } => continue,
                Redirect::Descriptor { usual: false } => {
                    self.note(
                        &step.source,
                        Kind::Unclear("it copies a descriptor that may stand for any file"),
                    );
                    continue;
                }
            };
            let targets = self.arguments(std::slice::from_ref(word), &mut inner);
            step.redirects.extend(targets.into_iter().map(|arg| (arg, usage)));
        }
        state.join(&inner);
        input
    }

    fn invoke(&mut self, mut call: Invocation, mut step: Step, mut state: State) -> Outcome {
        let function = self.functions.get(&call.args[0].text).cloned();
        step.spellings.push(step.source.clone());
        for _ in 0..MAX_DEPTH {
            step.spellings.extend(programs::spellings(&call.args));
            let Some(wrapped) = programs::unwrap(&call.args) else { break };
            let inner = call.args.split_off(wrapped.length);
            call.prefix.extend([as_written(&call.args).as_str(), " "]);
            call.steered |= !wrapped.variables.iter().all(|name| is_harmless_export(name));
            call.external |= !wrapped.in_shell;
            call.args = inner.into_iter().chain(wrapped.appends.then(Arg::anything)).collect();
        }
        let written = as_written(&call.args);
        if !call.prefix.is_empty() {
            step.names.push((format!("{}{written}", call.prefix), call.prefix.len() + 1));
        }
        if !call.steered {
            step.names.extend([(canonical(&call.args), 0), (written, 0)]);
        }
        let builtin = if call.external { None } else { self.builtin(&call.args, &step, &mut state) };
        let outcome = match builtin {
            Some((kind, outcome)) => {
                step.conduct.kind = kind;
                step.conduct.uses = super::builtins::destination(&call.args, &outcome);
                outcome
            }
            None => {
                step.conduct = programs::conduct(&call.args, state.directory());
                state.clone().into()
            }
        };
        if call.steered && matches!(step.conduct.kind, Kind::ReadOnly | Kind::Edit | Kind::Runs(_)) {
            step.conduct.kind = Kind::Runs("a variable is set that may change what it does".into());
        }
        let started = std::mem::take(&mut step.conduct.starts);
        let source = step.source.clone();
        step.args.clone_from(&call.args);
        self.push(step);
        let mut outcome = outcome;
        self.carry(|walker| {
            started
                .into_iter()
                .for_each(|started| walker.start(started, &source, call.input.as_deref(), &state));
            if let Some(body) = function {
                state.forget(|name| name.starts_with(|c: char| c.is_ascii_digit()));
                let known = call.args.iter().take_while(|arg| arg.is_known()).enumerate().skip(1).take(9);
                known.for_each(|(index, arg)| {
                    state.set(&index.to_string(), Value::Text(arg.text.as_str().into()))
                });
                let mut after = walker.walk(&body, state).either();
                walker.jumps.iter().for_each(|jumps| after.join(jumps));
                outcome.join(&after.into());
            }
        });
        outcome
    }

    fn start(&mut self, started: Started, source: &str, input: Option<&str>, state: &State) {
        let state = State::new(state.directory().map(Into::into), state.get("HOME"));
        self.depth += 1;
        match started {
            _ if self.depth > MAX_DEPTH || !self.spend(1) => self.opaque(source, "it nests too deeply"),
            Started::Command(args) if args.is_empty() => {}
            Started::Command(args) => {
                self.spend(args.len() / 8);
                let mut step = Step::new(&as_written(&args), Kind::ReadOnly);
                step.directory = state.directory().map(Into::into);
                let call = Invocation {
                    args,
                    external: true,
                    input: input.map(Into::into),
                    ..Invocation::default()
                };
                self.invoke(call, step, state);
            }
            Started::Script(text) => drop(self.run_text(&text, source, state)),
            Started::Input => drop(self.run_text(input.unwrap_or("\0"), source, state)),
        }
        self.depth -= 1;
    }

    /// Follows text that a shell runs, as far as it is known.
    pub(super) fn run_text(&mut self, text: &str, source: &str, state: State) -> Outcome {
        if text.contains(HOLE) {
            self.opaque(source, "it runs text that is only known once the line runs");
        }
        self.script(&text.replace(HOLE, "${unknown}"), state)
    }
}

/// The words as they stand in the line. The arguments that one word expands to share its source.
fn as_written(args: &[Arg]) -> String {
    let words = args.chunk_by(|a, b| Rc::ptr_eq(&a.source, &b.source)).map(|chunk| &*chunk[0].source);
    words.collect::<Vec<_>>().join(" ")
}

/// The expanded words, quoted only where one would pass for several.
fn canonical(args: &[Arg]) -> String {
    let quote = |arg: &Arg| match arg.text.is_empty() || arg.text.contains(char::is_whitespace) {
        true => format!("'{}'", arg.text),
        false => arg.text.clone(),
    };
    args.iter().map(quote).collect::<Vec<_>>().join(" ")
}
