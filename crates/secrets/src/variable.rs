//! The texts to mask for one variable.

use crate::classify::{
    Name, generated_runs, is_distinctive, is_no_secret, is_path, is_words, looks_generated,
};
use crate::inline::credentials;
use crate::mask::PASSWORD;

const SHORTEST_SECRET: usize = 4;
/// A tool may cut a long value short, so it is also known in pieces of this size.
const PIECE_BYTES: usize = 40;

/// How one text is masked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Secret {
    pub label: String,
    pub scope: Scope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// An ordinary word: only after its variable's name, in a URL's login, or alone on a line.
    InContext,
    Anywhere,
    /// A provider's key, which the user cannot let through.
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Environment,
    /// There, a generated value is a secret under almost any name.
    EnvFile,
}

pub(crate) fn secrets_of(name: &str, value: &str, origin: Origin) -> Vec<(String, Secret)> {
    let (value, kind) = (value.trim().trim_start_matches("Bearer "), Name::of(name));
    let mut found = Vec::new();
    let mut add = |text: &str, label: &str, is_distinctive: bool| {
        if text.len() >= SHORTEST_SECRET && !is_no_secret(text) {
            let scope = if is_distinctive { Scope::Anywhere } else { Scope::InContext };
            let forms = if is_distinctive { forms_of(text) } else { vec![text.to_owned()] };
            found.extend(forms.into_iter().map(|form| (form, Secret { label: label.into(), scope })));
        }
    };
    for credential in credentials(value, char::is_whitespace) {
        let password = &value[credential.place];
        let decoded = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
        add(password, PASSWORD, is_distinctive(password));
        add(&decoded, PASSWORD, is_distinctive(&decoded));
    }
    // A connection string, a URL's query or a list of options.
    for (field, inner) in value.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('=')) {
        if Name::of(field) == Name::Secret && !is_path(inner) {
            add(inner, name, is_distinctive(inner));
        }
    }
    let is_suspect = origin == Origin::EnvFile || name.contains("WEBHOOK");
    let url = value.split_once("://").filter(|(scheme, _)| !scheme.contains([' ', '"', '\n']));
    match (kind, url) {
        (Name::Harmless, _) => {}
        _ if is_path(value) => {}
        (Name::Secret, _) => add(value, name, is_distinctive(value)),
        (Name::Other, _) if !is_suspect => {}
        (_, Some((_, address))) => {
            for run in generated_runs(address.split_once('/').map_or("", |(_, path)| path)) {
                add(run, name, true);
            }
        }
        (Name::Ambiguous | Name::Related, _) if value.len() >= 8 && !is_words(value) => {
            add(value, name, true)
        }
        (Name::Ambiguous, _) if value.len() >= 8 => add(value, name, false),
        (Name::Other, _) if looks_generated(value) => add(value, name, true),
        _ => {}
    }
    found
}

/// The value as it is, as JSON quotes it, line by line, and in pieces.
fn forms_of(value: &str) -> Vec<String> {
    let mut forms = vec![value.to_owned(), value.replace('\\', r"\\").replace('"', "\\\"")];
    for line in value.split('\n').flat_map(|line| line.split(r"\n")).map(str::trim) {
        if line.starts_with("-----") || !looks_generated(line) {
            continue;
        }
        forms.push(line.to_owned());
        if line.len() >= 2 * PIECE_BYTES {
            // The first piece is left out: all JWTs of one kind start alike.
            let starts = (PIECE_BYTES..=line.len() - PIECE_BYTES).step_by(PIECE_BYTES);
            let pieces = starts.filter_map(|start| line.get(start..start + PIECE_BYTES));
            forms.extend(pieces.filter(|piece| looks_generated(piece)).map(String::from));
        }
    }
    forms
}
