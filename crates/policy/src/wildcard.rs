//! Wildcard matching. It compiles nothing, so a policy with hundreds of rules is built in microseconds.

/// Stands for any text: a `*` in a rule, or a part of a command that is only known once it runs.
/// No command or path can hold this character.
pub(crate) const HOLE: char = '\0';

/// Turns each `*` into a hole. `\*` is a plain star.
pub(crate) fn with_holes(pattern: &str) -> String {
    let parts = pattern.split(r"\*").map(|part| part.replace('*', "\0"));
    parts.collect::<Vec<_>>().join("*")
}

/// Whether `text` fits `pattern`, whatever the text's own holes turn out to be.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    fits_with(HOLE, pattern, text)
}

/// Whether `text` fits `pattern`, in which `wildcard` stands for any text.
pub fn fits_with(wildcard: char, pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once(wildcard) else { return pattern == text };
    let (middle, tail) = rest.rsplit_once(wildcard).unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|text| middle.split(wildcard).try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

/// Whether some filling of the text's holes fits `pattern`.
pub(crate) fn might_fit(pattern: &str, text: &str) -> bool {
    let (Some((head, tail)), Some((text_head, text_tail))) = (ends(pattern), ends(text)) else {
        return fits(pattern, text) || fits(text, pattern);
    };
    (head.starts_with(text_head) || text_head.starts_with(head))
        && (tail.ends_with(text_tail) || text_tail.ends_with(tail))
}

fn ends(text: &str) -> Option<(&str, &str)> {
    Some((text.split_once(HOLE)?.0, text.rsplit_once(HOLE)?.1))
}

/// A pattern for one file name, with `*`, `?`, `[a-z]` and backslash escapes.
#[derive(Debug, Clone)]
pub(crate) struct NamePattern(Vec<Token>);

#[derive(Debug, Clone, PartialEq)]
enum Token {
    Char(char),
    Any,
    Star,
    Set { negated: bool, ranges: Vec<(char, char)> },
}

impl NamePattern {
    pub(crate) fn new(pattern: &str) -> Self {
        let chars: Vec<char> = pattern.chars().collect();
        let last_bracket = chars.iter().rposition(|&c| c == ']').unwrap_or(0);
        let (mut tokens, mut at) = (Vec::new(), 0);
        while let Some(&c) = chars.get(at) {
            let (token, length) = match c {
                '*' => (Token::Star, 1),
                '?' => (Token::Any, 1),
                '\\' if at + 1 < chars.len() => (Token::Char(chars[at + 1]), 2),
                '[' if at < last_bracket => set(&chars[at..]).unwrap_or((Token::Char('['), 1)),
                _ => (Token::Char(c), 1),
            };
            tokens.push(token);
            at += length;
        }
        Self(tokens)
    }

    /// The one name that matches, if the pattern has no wildcard.
    pub(crate) fn literal(&self) -> Option<String> {
        self.0.iter().map(|token| if let Token::Char(c) = token { Some(*c) } else { None }).collect()
    }

    pub(crate) fn starts_with_dot(&self) -> bool {
        self.0.first() == Some(&Token::Char('.'))
    }

    pub(crate) fn matches(&self, name: &str, ignore_case: bool) -> bool {
        let (mut at, mut rest) = (0, name.chars());
        let mut last_star = None;
        loop {
            let token = self.0.get(at);
            at += 1;
            if token == Some(&Token::Star) {
                last_star = Some((at, rest.clone()));
                continue;
            }
            match (token, rest.next()) {
                (None, None) => return true,
                (Some(token), Some(c)) if token.accepts(c, ignore_case) => continue,
                _ => {}
            }
            let Some((after_star, swallowed)) = &mut last_star else { return false };
            if swallowed.next().is_none() {
                return false;
            }
            (at, rest) = (*after_star, swallowed.clone());
        }
    }
}

impl Token {
    fn accepts(&self, c: char, ignore_case: bool) -> bool {
        match self {
            Self::Char(own) => *own == c || ignore_case && own.to_lowercase().eq(c.to_lowercase()),
            Self::Any | Self::Star => true,
            Self::Set { negated, ranges } => {
                let has = |c: char| ranges.iter().any(|&(low, high)| low <= c && c <= high) != *negated;
                has(c) || ignore_case && c.to_lowercase().chain(c.to_uppercase()).any(has)
            }
        }
    }
}

/// Reads the set that `chars` starts with, and gives its length.
fn set(chars: &[char]) -> Option<(Token, usize)> {
    let negated = matches!(chars.get(1), Some('!' | '^'));
    let mut at = 1 + usize::from(negated);
    let mut ranges = Vec::new();
    loop {
        match chars.get(at..)? {
            [']', ..] if !ranges.is_empty() => return Some((Token::Set { negated, ranges }, at + 1)),
            ['\\', c, ..] => {
                ranges.push((*c, *c));
                at += 2;
            }
            [low, '-', high, ..] if *high != ']' => {
                ranges.push((*low, *high));
                at += 3;
            }
            [c, ..] => {
                ranges.push((*c, *c));
                at += 1;
            }
            [] => return None,
        }
    }
}

/// Whether `word` is one of the space-separated words of `list`.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Like [`listed`], but an entry may start or end with `*`.
pub(crate) fn listed_loosely(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| match (entry.strip_prefix('*'), entry.strip_suffix('*')) {
        (Some(_), Some(_)) => word.contains(entry.trim_matches('*')),
        (Some(tail), None) => word.ends_with(tail),
        (None, Some(head)) => word.starts_with(head),
        (None, None) => word == entry,
    })
}
