//! Simple commands: assignments, words and redirects.

use std::cell::OnceCell;
use std::rc::Rc;

use super::parser::{HereDocument, Parsed, Parser, ends_word};
use super::syntax::{Assignment, Expansion, Node, Piece, Redirect, Simple, Word, is_name};

/// Longest first, so that none is taken for its own start.
const OPERATORS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">"];

impl Parser<'_> {
    pub(super) fn simple(&mut self) -> Parsed<Node> {
        self.blanks();
        let (start, mut simple) = (self.at, Simple::default());
        let mut end = start;
        loop {
            if let Some(redirect) = self.redirect()? {
                simple.redirects.push(redirect);
            } else if let Some(word) = self.word()? {
                self.add_word(word, &mut simple)?;
            } else {
                break;
            }
            end = self.at;
        }
        if end == start {
            return self.unexpected();
        }
        if let [name] = simple.words.as_slice()
            && simple.assignments.is_empty()
            && simple.redirects.is_empty()
            && self.sees("(")
        {
            return self.function(name);
        }
        simple.source = self.text[start..end].into();
        Ok(Node::Simple(simple))
    }

    fn add_word(&mut self, mut word: Word, simple: &mut Simple) -> Parsed<()> {
        if word.bare().is_some_and(|text| text.starts_with('{') && text.ends_with('}'))
            && matches!(self.peek(), Some('<' | '>'))
        {
            return Err("a named descriptor".into());
        }
        if word.bare().is_some_and(|text| text.ends_with('=')) && self.eat("(") {
            let expansion = Expansion::Array(self.array()?);
            word.pieces.push(Piece::Expansion { expansion, quoted: false });
        }
        if let (true, Some(Piece::Bare(text))) = (simple.words.is_empty(), word.pieces.first_mut()) {
            if text.split_once('[').is_some_and(|(name, _)| is_name(name)) {
                return Err("an assignment to an array's element".into());
            }
            let (target, value) = text.split_once('=').unwrap_or_default();
            let name = target.strip_suffix('+').unwrap_or(target);
            if is_name(name) {
                let (name, appends) = (name.to_owned(), target.ends_with('+'));
                *text = value.to_owned();
                simple.assignments.push(Assignment { name, appends, value: word });
                return Ok(());
            }
        }
        simple.words.push(word);
        Ok(())
    }

    fn array(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.lines()?;
        while !self.eat(")") {
            if self.sees("[") || !self.pending.is_empty() {
                return self.unexpected();
            }
            words.push(self.required_word()?);
            self.lines()?;
        }
        if self.peek().is_none_or(ends_word) { Ok(words) } else { self.unexpected() }
    }

    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        self.blanks();
        let start = self.at;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        let is_word = self.sees("<(") || self.sees(">(") || !descriptor.is_empty() && self.sees("&");
        let Some(operator) = OPERATORS.into_iter().find(|operator| !is_word && self.eat(operator)) else {
            self.at = start;
            return Ok(None);
        };
        let target = self.required_word()?;
        if descriptor.len() > 3 || target.source.starts_with('!') {
            return Err("a redirect that shells read differently".into());
        }
        let is_input = matches!(descriptor.as_str(), "" | "0");
        Ok(Some(match operator {
            "<<<" => Redirect::Text(Rc::new(OnceCell::from(target))),
            "<<" | "<<-" => self.announce(&target, operator == "<<-")?,
            "<&" | ">&" => duplicate(operator, &descriptor, target)?,
            "<" if is_input => Redirect::Read(target),
            ">>" | "&>>" => Redirect::Append(target),
            // `1<file >/dev/stdout` reopens the file for writing.
            _ => Redirect::Write(target),
        }))
    }

    fn announce(&mut self, word: &Word, strips_tabs: bool) -> Parsed<Redirect> {
        let texts = word.pieces.iter().map(|piece| match piece {
            Piece::Bare(text) | Piece::Quoted(text) if !word.source.contains(['$', '\n', '\t']) => {
                Some(&**text)
            }
            _ => None,
        });
        let delimiter = texts.collect::<Option<String>>().ok_or("a here-document's unusual delimiter")?;
        let (body, quoted) = (Rc::new(OnceCell::new()), word.bare().is_none());
        self.pending.push(HereDocument { delimiter, quoted, strips_tabs, body: body.clone() });
        Ok(Redirect::Text(body))
    }
}

fn duplicate(operator: &str, descriptor: &str, target: Word) -> Parsed<Redirect> {
    match target.bare() {
        Some("-") => Ok(Redirect::Descriptor { usual: true }),
        Some(text) if text.chars().all(|c| c.is_ascii_digit()) => {
            Ok(Redirect::Descriptor { usual: operator == ">&" && matches!(text, "1" | "2") })
        }
        // Bash expands this word twice, and splits a leading dash off it.
        Some(text)
            if operator == ">&"
                && descriptor.is_empty()
                && !text.contains(['-', '$', '*', '?', '[', '{']) =>
        {
            Ok(Redirect::Write(target))
        }
        _ => Err(format!("the target of `{operator}`")),
    }
}
