//! Masks an export: the user's known secrets, and all that looks like one. An export is shared and never edited,
//! so this masks more than the model's view does.

use std::borrow::Cow;

use nibiru_config::Config;
use nibiru_secrets::{Secrets, masks_in};
use regex::{Captures, Regex};
use serde_json::Value;

const MASK: &str = "[masked]";

/// Secret by their shape alone. The lengths are low, since a tool may have cut one short.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|\z)",
    r"(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|whsec|npm|hf|gsk|dop_v1|shpat)_[A-Za-z0-9][A-Za-z0-9_]*[A-Za-z0-9]{15,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{12,}",
    r"(?:glpat-|xox[abeprs]-|AIza|ya29\.|GOCSPX-|AGE-SECRET-KEY-)[\w-]{16,}",
    r"SG\.[\w-]{16,}\.[\w-]*",
    r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?",
    r"hooks\.slack\.com/services/[\w/]+",
];

/// Secret by what stands before them, which is kept. The groups are that lead, and the value.
const AFTER_A_LEAD: &[&str] = &[
    // These also end ordinary words, as in `task-`. Inside JSON or a URL, an escape may stand before one.
    r"(\b|\\[nrt]|%[0-9A-F]{2})((?:sk|xai|pypi|xapp)-[\w-]{16,})",
    r"(://[^\s:/@]*:)([^\s/@]+)@",
    r"(?i)(\b(?:bearer|authorization\W{1,4}(?:basic|token)) +)([\w.~+/=-]{12,})",
    // A variable as in `.env`, whose value may hold anything but white space.
    r#"(\b(?:[A-Z0-9_]*(?:SECRET|TOKEN|PASSW(?:OR)?D|PASSPHRASE|[A-Z0-9]_(?:KEY|PASS|PWD)))=)("[^"\n]+"|'[^'\n]+'|[^\s"']\S*)"#,
    r#"(\bcurl\b[^\n]* (?:-u ?|--user[ =])["']?[^\s:]+:)([^\s"']+)"#,
    r#"(?i)(\b(?:set-)?cookie: *)([\w.-]+=[^\n"']+)"#,
    r"(\blogin\s+\S+\s+password\s+)(\S+)",
    r#"("auth"\s*:\s*")([A-Za-z0-9+/=]{8,})"#,
];

/// `NAME=value`, `"name": "value"` or `--name value`, with the value quoted or bare.
const NAMED: &str = r#"(?i)((?:secret|token|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|account|auth)[_-]?key)(?:[_-](?:key|base))?\\?["']?[ \t]*(?::=|=>|[:=])[ \t]*|--(?:password|token|api-key) +)(\\?"[^"\n]{4,}"|'[^'\n]{4,}'|[^\s"'`,;&(){}<>\[\]]{6,}\(?)"#;

pub struct Masker {
    shapes: Regex,
    leads: Vec<Regex>,
    named: Regex,
    known: Secrets,
    pub count: usize,
}

impl Masker {
    pub fn new(config: &Config) -> Result<Self, regex::Error> {
        Self::knowing(nibiru_agent::known_secrets(config))
    }

    fn knowing(known: Secrets) -> Result<Self, regex::Error> {
        // Unicode's word boundaries are many times slower on text that is not ASCII.
        let compile =
            |pattern: &str| Regex::new(&pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[:word:]"));
        let leads = AFTER_A_LEAD.iter().map(|pattern| compile(pattern)).collect::<Result<_, _>>()?;
        Ok(Self { shapes: compile(&SHAPES.join("|"))?, leads, named: compile(NAMED)?, known, count: 0 })
    }

    pub fn mask_all(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_all(field)),
            _ => {}
        }
    }

    pub fn mask(&mut self, text: &mut String) {
        // One kind of mask, for the patterns below to step around.
        let known = self.known.mask(text).into_owned();
        let mut rest = known.as_str();
        text.clear();
        for mask in masks_in(&known) {
            let Some((before, after)) = rest.split_once(mask) else { break };
            text.extend([before, MASK]);
            rest = after;
            self.count += 1;
        }
        text.push_str(rest);
        let mut replace = |pattern: &Regex, group: usize, is_secret: fn(&str, &str) -> bool| {
            let masked = pattern.replace_all(text, |found: &Captures<'_>| {
                let (whole, value) = (found.get_match(), found.get(group).unwrap_or(found.get_match()));
                let lead = &text[whole.start()..value.start()];
                if value.as_str().contains(MASK) || !is_secret(lead, value.as_str()) {
                    return whole.as_str().to_owned();
                }
                self.count += 1;
                [lead, MASK, &text[value.end()..whole.end()]].concat()
            });
            if let Cow::Owned(masked) = masked {
                *text = masked;
            }
        };
        replace(&self.shapes, 0, |_, _| true);
        self.leads.iter().for_each(|lead| replace(lead, 2, |_, value| !is_a_placeholder(value)));
        replace(&self.named, 2, is_a_value);
    }
}

fn is_a_placeholder(value: &str) -> bool {
    value.trim_start_matches('"').starts_with(['$', '{', '<'])
}

/// Code gives such names to variables too: `token = next_token()`, `password: String`.
fn is_a_value(lead: &str, value: &str) -> bool {
    let inside = value.trim_start_matches(['\\', '"', '\'']);
    let is_quoted = inside.len() < value.len();
    let is_a_name = value.chars().all(|c| c.is_ascii_alphabetic() || "_.:".contains(c));
    let is_for_a_shell = lead.ends_with('=') && !lead.contains(char::is_lowercase) || lead.starts_with("--");
    let is_a_type = !value.chars().all(|c| c.is_ascii_lowercase()) || value == "string";
    let is_yaml = lead.trim_end().ends_with(':') && !is_a_type;
    let is_code = value.ends_with('(') || is_a_name && !is_for_a_shell && !is_yaml;
    !inside.starts_with(['$', '{', '<', '=']) && (is_quoted || !is_code)
}

#[cfg(test)]
mod tests {
    use super::Masker;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        let known = nibiru_secrets::Secrets::default();
        known.add_keys(["my own odd key".into(), "short".into()]);
        Masker::knowing(known).expect("valid patterns").mask(&mut text);
        text
    }

    #[test]
    fn secrets_go_and_their_surroundings_stay() {
        let filler = "aB3dE5gH7jK9mN1pQ2sT";
        for prefix in
            ["sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_11_", "xoxb-", "sk_live_", "AIza", "hf_"]
        {
            assert_eq!(masked(&format!("é use {prefix}{filler} here")), "é use [masked] here");
            assert_eq!(masked(&format!(r#""a\n{prefix}{filler}""#)), r#""a\n[masked]""#);
        }
        for (text, wanted) in [
            (format!("id AKIA{}", "A1".repeat(8)), "id [masked]"),
            (format!("eyJ{filler}.{filler}.{filler}!"), "[masked]!"),
            (format!("-H 'Authorization: Bearer {filler}'"), "-H 'Authorization: Bearer [masked]'"),
            (format!("AWS_SECRET_ACCESS_KEY={filler}\nA=1"), "AWS_SECRET_ACCESS_KEY=[masked]\nA=1"),
            (format!("OPENAI_API_KEY=sk-{filler}"), "OPENAI_API_KEY=[masked]"),
            (
                format!("a\n-----BEGIN RSA PRIVATE KEY-----\n+{filler}\n+-----END RSA PRIVATE KEY-----\nb"),
                "a\n[masked]\nb",
            ),
            (format!("-----BEGIN PRIVATE KEY-----\n{filler}"), "[masked]"),
            ("postgres://me:hunter2@db/shop".into(), "postgres://me:[masked]@db/shop"),
            (r#"{"password": "two words", "a": 1}"#.into(), r#"{"password": [masked], "a": 1}"#),
            ("  password: swordfish".into(), "  password: [masked]"),
            ("DB_PASSWORD=swordfish".into(), "DB_PASSWORD=[masked]"),
            ("DB_PASS=p4&(x);y\nPGPASSWORD=ab".into(), "DB_PASS=[masked]\nPGPASSWORD=[masked]"),
            ("export STRIPE_KEY='a b' # live".into(), "export STRIPE_KEY=[masked] # live"),
            ("curl -s -u me:pw localhost".into(), "curl -s -u me:[masked] localhost"),
            ("Cookie: id=1; b=2\nA: b".into(), "Cookie: [masked]\nA: b"),
            ("machine a login me password pw".into(), "machine a login me password [masked]"),
            (r#"{"auth": "bWU6cHc9PQ=="}"#.into(), r#"{"auth": "[masked]"}"#),
            ("login --token abc123xyz now".into(), "login --token [masked] now"),
            ("it is my own odd key".into(), "it is [masked]"),
        ] {
            assert_eq!(masked(&text), wanted);
        }
    }

    #[test]
    fn code_and_prose_stay() {
        for text in [
            "let token = lexer.next_token2();",
            "password: String,",
            "max_tokens: 128000",
            "TOKEN=$GITHUB_TOKEN",
            "PWD=/home/me MAX_TOKENS=4000",
            "if token == expected1 {",
            "a short task-runner-with-a-long-name and npm_config_registry_address",
            "https://example.com:8080/a@b",
            "commit 459bd4bf5ceb7d08214e6122d686770d574ed7be",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
