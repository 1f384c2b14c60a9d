//! Secrets that show by what stands around them, so that they need not be known.

use std::ops::Range;

use crate::classify::{Name, is_distinctive, is_path, is_placeholder, looks_generated};

/// Shorter ones are the `a:b@host` of documentation and tests.
const SHORTEST_PASSWORD: usize = 6;

/// The credential in one URL: its password, or a token in the place of the user.
pub(crate) struct Credential<'a> {
    pub place: Range<usize>,
    host: &'a str,
}

/// `is_end` tells the characters at which a URL ends.
pub(crate) fn credentials(text: &str, is_end: fn(char) -> bool) -> impl Iterator<Item = Credential<'_>> {
    memchr::memmem::find_iter(text.as_bytes(), "://").filter_map(move |scheme_end| {
        let start = scheme_end + 3;
        let authority = text[start..].split(|c| c == '/' || is_end(c)).next()?;
        let (login, host) = authority.rsplit_once('@')?;
        let end = start + login.len();
        let Some((user, password)) = login.split_once(':') else {
            let is_token = !login.contains(['?', '#']) && looks_generated(login);
            return is_token.then_some(Credential { place: start..end, host });
        };
        // `host:8080?to=me@example.com` has no login.
        let is_port = password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['?', '#'])
            && password.contains('=');
        let place = if looks_generated(user) && !is_distinctive(password) || password == "x-oauth-basic" {
            start..start + user.len()
        } else {
            end - password.len()..end
        };
        (!is_port && !user.contains(['?', '#'])).then_some(Credential { place, host })
    })
}

/// The passwords in the URLs of any text, apart from examples and templates.
pub(crate) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_end = |c: char| c.is_whitespace() || "\"'`<>{}[]\\,".contains(c);
    credentials(text, is_end).filter_map(|Credential { place, host }| {
        let password = &text[place.clone()];
        let is_example = host.split(['.', ':']).any(|label| label == "example") && !is_distinctive(password);
        (password.len() >= SHORTEST_PASSWORD && !is_example && !is_placeholder(password)).then_some(place)
    })
}

/// The name and the value's place of each `API_TOKEN=<generated>`, as `env` prints it in a container.
pub(crate) fn assignments(text: &str) -> Vec<(&str, Range<usize>)> {
    let (mut found, mut done) = (Vec::new(), 0);
    for sign in memchr::memchr_iter(b'=', text.as_bytes()) {
        if sign < done {
            continue;
        }
        let before = text[..sign].trim_end_matches(|c: char| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        let name = &text[before.len()..sign];
        if name.is_empty() || !matches!(Name::of(name), Name::Secret | Name::Ambiguous | Name::Related) {
            continue;
        }
        let start = sign + 1 + usize::from(text[sign + 1..].starts_with(['"', '\'']));
        let rest =
            text[start..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-+/=.~".contains(c));
        done = text.len() - rest.len();
        let value = &text[start..done];
        if looks_generated(value) && !is_path(value) && !rest.starts_with('(') {
            found.push((name, start..done));
        }
    }
    found
}
