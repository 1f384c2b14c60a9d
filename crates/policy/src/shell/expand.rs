//! Turns words into the arguments that a program would get, with holes for what is not yet known.

use std::rc::Rc;

use super::braces::{expand_braces, has_braces};
use super::glob::expand_glob;
use super::state::{State, Value};
use super::syntax::{Expansion, Piece, Word};
use super::walk::Walker;
use crate::programs::Arg;
use crate::wildcard::{HOLE, NamePattern};

/// So many arguments are as much work as one command.
const WORDS_PER_COMMAND: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Atom {
    Bare(char),
    Quoted(Rc<str>),
    /// The value of an unquoted expansion, which is split and globbed but gets no braces or tilde.
    Unquoted(Rc<str>),
    Hole {
        splits: bool,
    },
}

impl Walker {
    pub(super) fn arguments(&mut self, words: &[Word], state: &mut State) -> Vec<Arg> {
        let (mut args, mut weight) = (Vec::new(), 0);
        for word in words {
            let variants = self.variants(word, state);
            let mut fields = Vec::new();
            variants.iter().for_each(|atoms| split(atoms, &mut fields));
            let before = weight / WORDS_PER_COMMAND;
            weight += fields.iter().map(|field| 1 + field.text.len() / 64).sum::<usize>();
            if !self.spend(weight / WORDS_PER_COMMAND - before) && !args.is_empty() {
                args.push(Arg::anything());
                break;
            }
            for field in fields {
                self.glob(field, &word.source, state, &mut args);
            }
        }
        args
    }

    /// The word as it is assigned or compared: neither split nor globbed.
    pub(super) fn value(&mut self, word: &Word, state: &mut State) -> Value {
        let mut pieces = word.pieces.iter().filter(|piece| !is_empty(piece));
        if let (Some(Piece::Expansion { expansion, .. }), None) = (pieces.next(), pieces.next()) {
            return self.evaluate(expansion, state);
        }
        let text = self.text(word, state);
        if text.contains(HOLE) { Value::Unknown } else { Value::Text(text.into()) }
    }

    /// Like [`Self::value`], with holes.
    pub(super) fn text(&mut self, word: &Word, state: &mut State) -> String {
        let atoms = self.atoms(word, state);
        let mut text = String::new();
        for atom in with_home(atoms, state) {
            match atom {
                Atom::Bare('~') if text.ends_with(':') => text.push(HOLE),
                Atom::Bare(c) => text.push(c),
                Atom::Quoted(more) | Atom::Unquoted(more) => text.push_str(&more),
                Atom::Hole { .. } => text.push(HOLE),
            }
        }
        self.spend(text.len() / 512);
        text
    }

    fn variants(&mut self, word: &Word, state: &mut State) -> Vec<Vec<Atom>> {
        let atoms = self.atoms(word, state);
        if !has_braces(&atoms) {
            return vec![with_home(atoms, state)];
        }
        // Braces come first, so they can assemble another variable's name, or a whole new expansion.
        if atoms.contains(&Atom::Bare('$')) {
            self.opaque(&word.source, "its braces may assemble a substitution");
        }
        let renames = word.pieces.windows(2).any(|pair| match pair {
            [Piece::Expansion { expansion: Expansion::Variable(_), quoted: false }, Piece::Bare(next)] => {
                next.starts_with(['{', ',', '}'])
            }
            _ => false,
        });
        match expand_braces(&atoms).filter(|_| !renames) {
            Some(variants) => variants.into_iter().map(|atoms| with_home(atoms, state)).collect(),
            None => vec![vec![Atom::Hole { splits: true }]],
        }
    }

    fn atoms(&mut self, word: &Word, state: &mut State) -> Vec<Atom> {
        let mut atoms = Vec::new();
        for piece in &word.pieces {
            match piece {
                Piece::Bare(text) => atoms.extend(text.chars().map(Atom::Bare)),
                Piece::Quoted(text) => atoms.push(Atom::Quoted(text.as_str().into())),
                Piece::Expansion { expansion, quoted } => {
                    let is_list = match expansion {
                        Expansion::Variable(name) => name == "@",
                        Expansion::Parameter(_) => word.source.contains('@'),
                        _ => false,
                    };
                    atoms.push(match self.evaluate(expansion, state) {
                        Value::Text(text) if !self.spend(text.len() / 512) => Atom::Hole { splits: true },
                        Value::Text(text) if *quoted => Atom::Quoted(text),
                        Value::Text(text) if !state.altered && !text.contains('\\') => Atom::Unquoted(text),
                        Value::Number if !state.altered => Atom::Hole { splits: false },
                        _ => Atom::Hole { splits: !quoted || is_list },
                    });
                }
            }
        }
        atoms
    }

    fn glob(&mut self, field: Field, source: &Rc<str>, state: &State, args: &mut Vec<Arg>) {
        let arg = Arg { text: field.text, source: source.clone(), splits: field.splits, glob: None };
        if !field.globs || field.pattern.split('/').all(|name| NamePattern::new(name).literal().is_some()) {
            return args.push(arg);
        }
        if !arg.is_known() {
            return args.push(Arg { splits: true, ..arg });
        }
        let found = expand_glob(&field.pattern, state.directory(), &mut self.glob_budget);
        let glob = Some(Rc::from(arg.text.as_str()));
        match found.filter(|_| !state.altered) {
            None => args.push(Arg { text: HOLE.into(), splits: true, glob, ..arg }),
            Some(paths) if paths.is_empty() => args.push(Arg { glob, ..arg }),
            Some(paths) => {
                args.extend(paths.into_iter().map(|text| Arg { text, glob: glob.clone(), ..arg.clone() }))
            }
        }
    }
}

fn is_empty(piece: &Piece) -> bool {
    matches!(piece, Piece::Bare(text) | Piece::Quoted(text) if text.is_empty())
}

fn with_home(mut atoms: Vec<Atom>, state: &State) -> Vec<Atom> {
    if atoms.first() == Some(&Atom::Bare('~')) {
        let end = atoms.iter().position(|atom| *atom == Atom::Bare('/')).unwrap_or(atoms.len());
        match state.get("HOME") {
            Value::Text(home) if end == 1 => atoms[0] = Atom::Quoted(home),
            _ if atoms[..end].iter().all(|atom| matches!(atom, Atom::Bare(_))) => {
                atoms.splice(..end, [Atom::Hole { splits: false }]);
            }
            _ => atoms[0] = Atom::Hole { splits: false },
        }
    }
    atoms
}

#[derive(Default)]
struct Field {
    text: String,
    /// The text with its quoted wildcards escaped.
    pattern: String,
    globs: bool,
    splits: bool,
}

impl Field {
    fn push_bare(&mut self, c: char) {
        self.globs |= matches!(c, '*' | '?' | '[');
        self.text.push(c);
        self.pattern.push(c);
    }

    fn push_quoted(&mut self, text: &str) {
        self.text.push_str(text);
        for c in text.chars() {
            self.pattern.extend("*?[]\\!^-".contains(c).then_some('\\'));
            self.pattern.push(c);
        }
    }
}

fn split(atoms: &[Atom], fields: &mut Vec<Field>) {
    let mut field: Option<Field> = None;
    for atom in atoms {
        match atom {
            Atom::Bare(c) => field.get_or_insert_default().push_bare(*c),
            Atom::Quoted(text) => field.get_or_insert_default().push_quoted(text),
            Atom::Unquoted(text) => text.chars().for_each(|c| match c {
                ' ' | '\t' | '\n' => fields.extend(field.take()),
                _ => field.get_or_insert_default().push_bare(c),
            }),
            Atom::Hole { splits } => {
                let field = field.get_or_insert_default();
                field.text.push(HOLE);
                field.splits |= splits;
            }
        }
    }
    fields.extend(field);
}
