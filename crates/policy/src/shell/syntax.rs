//! The tree of a command line, reduced to what decides which programs start and which files they get.

use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Debug)]
pub(super) enum Node {
    Simple(Simple),
    Sequence(Vec<Node>),
    /// `a && b || c`
    Chain(Box<Node>, Vec<(Link, Node)>),
    Not(Box<Node>),
    Pipeline {
        stages: Vec<Node>,
        source: String,
    },
    /// Runs in a copy of the shell, as `( )` and `&` do.
    Subshell(Box<Node>),
    /// May or may not run, as an arm of `case` does.
    Maybe(Box<Node>),
    If {
        arms: Vec<(Node, Node)>,
        otherwise: Box<Node>,
    },
    Loop {
        condition: Box<Node>,
        body: Box<Node>,
    },
    /// Without words, it loops over the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected {
        body: Box<Node>,
        redirects: Vec<Redirect>,
        source: String,
    },
    /// Words that are expanded and compared, in `[[ ]]` and `case`.
    Test(Vec<Word>),
    Arithmetic(Word),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Link {
    And,
    Or,
}

#[derive(Debug, Default)]
pub(super) struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    pub source: String,
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub name: String,
    pub appends: bool,
    /// Its source is the whole assignment.
    pub value: Word,
}

#[derive(Debug)]
pub(super) enum Redirect {
    Read(Word),
    Write(Word),
    Append(Word),
    /// A here-document or here-string. A document's text comes after the line that names it.
    Text(Rc<OnceCell<Word>>),
    /// Copies or closes a descriptor. `usual` means among standard output and standard error only.
    Descriptor {
        usual: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Word {
    pub pieces: Vec<Piece>,
    pub source: Rc<str>,
}

#[derive(Debug)]
pub(super) enum Piece {
    /// Subject to brace, tilde and glob expansion.
    Bare(String),
    Quoted(String),
    Expansion {
        expansion: Expansion,
        quoted: bool,
    },
}

#[derive(Debug)]
pub(super) enum Expansion {
    Variable(String),
    /// A `${ }` with an operator or a subscript.
    Parameter(Box<Parameter>),
    Command(Node),
    Process(Node),
    Arithmetic(Word),
    Array(Vec<Word>),
}

#[derive(Debug, Default)]
pub(super) struct Parameter {
    pub name: String,
    /// `${#x}`
    pub counts: bool,
    /// `${x:=y}`
    pub assigns: bool,
    pub operand: Word,
    /// Subscripts and offsets, which are evaluated as arithmetic.
    pub numbers: Vec<Word>,
}

impl Word {
    /// The text, if no part of it is quoted or substituted.
    pub(super) fn bare(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Bare(text)] => Some(text),
            _ => None,
        }
    }

    pub(super) fn push_bare(&mut self, c: char) {
        match self.pieces.last_mut() {
            Some(Piece::Bare(text)) => text.push(c),
            _ => self.pieces.push(Piece::Bare(c.into())),
        }
    }

    pub(super) fn push_quoted(&mut self, more: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Quoted(text)) => text.push_str(more),
            _ => self.pieces.push(Piece::Quoted(more.into())),
        }
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
