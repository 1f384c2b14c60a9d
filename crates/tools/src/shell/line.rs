//! A glance at a command line, to word its result. Nothing here decides what may run.

/// One simple command.
#[derive(Default)]
struct Simple {
    words: Vec<String>,
    after_and: bool,
}

pub(super) struct Line(Vec<Simple>);

impl Line {
    /// Empty if a quote is left open.
    pub(super) fn new(text: &str) -> Self {
        let mut commands = Vec::new();
        let (mut start, mut quote, mut escaped, mut previous, mut after_and) = (0, None, false, ' ', false);
        for (at, c) in text.char_indices().chain([(text.len(), '\n')]) {
            match (quote, c) {
                _ if std::mem::take(&mut escaped) => {}
                (None | Some('"'), '\\') => escaped = true,
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                (None, '&') if matches!(previous, '>' | '<') => {}
                (None, ';' | '|' | '&' | '\n') => {
                    let words = text[start..at].split_whitespace().skip_while(|word| word.contains('='));
                    let words: Vec<_> = words.take(2).map(str::to_owned).collect();
                    if !words.is_empty() {
                        commands.push(Simple { words, after_and });
                        after_and &= c == '|';
                    }
                    after_and |= c == '&' && previous == '&';
                    start = at + 1;
                }
                _ => {}
            }
            previous = c;
        }
        Self(if quote.is_none() { commands } else { Vec::new() })
    }

    /// Whether it is worth keeping past the default timeout. A wait is not, and git would hold its locks.
    pub(super) fn may_run_on(&self) -> bool {
        self.0.first().is_some_and(|first| first.words[0] != "sleep")
            && self.0.iter().all(|command| command.words[0] != "git")
    }

    /// What exit code 1 means, when it is an answer and not a failure.
    pub(super) fn meaning_of_one(&self, output: &str) -> Option<&'static str> {
        let last = self.0.last()?;
        let (meaning, prints) = match (last.words[0].as_str(), last.words.get(1).map(String::as_str)) {
            ("grep" | "egrep" | "fgrep" | "rg", _) | ("git", Some("grep")) => ("No matches found", false),
            ("diff", _) | ("git", Some("diff")) => ("Files differ", true),
            ("find", _) => ("Some folders could not be searched", true),
            ("test" | "[", _) => ("The condition is false", false),
            _ => return None,
        };
        // After `make && grep …` the code may be make's: trust it only if nothing else can have failed.
        let only_moves = self.0.iter().rev().skip(1).all(|command| command.words[0] == "cd");
        let is_its_own =
            !last.after_and || only_moves && (output.is_empty() || prints && !output.contains("cd:"));
        is_its_own.then_some(meaning)
    }

    pub(super) fn is_silent(&self) -> bool {
        const SILENT: &[&str] =
            &["cd", "chgrp", "chmod", "chown", "cp", "export", "ln", "mkdir", "mv", "rm", "rmdir", "touch"];
        !self.0.is_empty() && self.0.iter().all(|command| SILENT.contains(&command.words[0].as_str()))
    }
}
