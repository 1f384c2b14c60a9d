//! What a variable's name and its value say about whether it is a secret.

/// These also count at the end of a longer word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str = "SECRET TOKEN PASSWORD PASSWD PASSPHRASE APIKEY CREDENTIAL CREDENTIALS";
const SECRET_WORDS: &str = "PASS PWD PW";
/// These also name harmless things, as in `CACHE_KEY`.
const AMBIGUOUS_WORDS: &str = "KEY KEYS AUTH AUTHORIZATION PAT SALT COOKIE SECRETS TOKENS";
const KINDS_OF_SECRET_KEY: &str = "API SECRET PRIVATE ACCESS MASTER SIGNING ENCRYPTION LICENSE";
/// A name that ends in one of these is about a secret, or identifies something.
const DESCRIPTIONS: &str = "ID IDS UUID SHA COMMIT REVISION HASH DIGEST CHECKSUM FINGERPRINT VERSION ARN ADDRESS \
    FILE PATH DIR SOCK NAME USER USERNAME HOST DOMAIN REGION BUCKET IMAGE MODEL TYPE ALGORITHM HEADER PREFIX TTL";
const PUBLIC_WORDS: &str = "PUBLIC PUBLISHABLE";
/// Defaults and examples are made of these. A word comes before those that it starts with.
const PLACEHOLDER_WORDS: &str = "password passwd pass pwd pw secret token key api auth access private client \
    username user name admin root guest changeme change replace example sample dummy fake test demo default \
    development dev local insecure placeholder redacted your my some super very the this here goes me in \
    production not set foo bar baz abc xyz postgresql postgres mysql mariadb redis mongo rabbit minio \
    true false none null yes required disabled enabled";
const GENERATED_RUN: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Name {
    /// `DB_PASSWORD`
    Secret,
    /// `STRIPE_KEY`, but also `CACHE_KEY`
    Ambiguous,
    /// `API_TOKEN_STAGING`, but also `PASSWORD_HASHER`
    Related,
    /// `SENTRY`
    Other,
    /// `AWS_ACCESS_KEY_ID`, `STRIPE_PUBLISHABLE_KEY`
    Harmless,
}

impl Name {
    pub(crate) fn of(name: &str) -> Self {
        let name = name.to_ascii_uppercase();
        let words: Vec<_> =
            name.split(|c: char| !c.is_ascii_alphabetic()).filter(|w| !w.is_empty()).collect();
        let Some((&last, before)) = words.split_last() else { return Self::Harmless };
        let is_secret = |word: &str| {
            listed(SECRET_WORDS, word) || SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
        };
        // `NEXT_PUBLIC_` is a framework's prefix, and is often put before a real secret.
        let is_public = words.iter().any(|word| listed(PUBLIC_WORDS, word)) && !name.contains("SECRET");
        if is_public || listed(DESCRIPTIONS, last) || name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
            Self::Harmless
        } else if is_secret(last) || last == "KEY" && before.iter().any(|w| listed(KINDS_OF_SECRET_KEY, w)) {
            Self::Secret
        } else if listed(AMBIGUOUS_WORDS, last) {
            Self::Ambiguous
        } else if before.iter().any(|word| is_secret(word) || listed(AMBIGUOUS_WORDS, word)) {
            Self::Related
        } else {
            Self::Other
        }
    }
}

/// A reference such as `${DB_PASSWORD}`, or a default that everybody knows, such as `postgres`.
pub(crate) fn is_no_secret(value: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_ascii_uppercase() || c == '_' || c == '%');
    listed(PLACEHOLDER_WORDS, &value.to_lowercase())
        || value.contains("${")
        || value.contains("$(")
        || value.contains("{{")
        || value.starts_with('<') && value.ends_with('>')
        || value.strip_prefix(['$', '%']).is_some_and(is_name)
}

/// That, or what an example would have, such as `your-api-key`, `secret123` or `xxxx`.
pub(crate) fn is_placeholder(value: &str) -> bool {
    if is_no_secret(value) {
        return true;
    }
    let lower = percent_encoding::percent_decode_str(value).decode_utf8_lossy().to_lowercase();
    let mut rest = lower.as_str();
    loop {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        match PLACEHOLDER_WORDS.split(' ').find_map(|word| rest.strip_prefix(word)) {
            Some(after) => rest = after,
            None => break,
        }
    }
    let rest = rest.trim_end_matches(|c: char| !c.is_alphanumeric());
    "1234567890".starts_with(rest) || rest.chars().all(|c| rest.starts_with(c))
}

/// Whether a password is unlikely to be in any text by chance.
pub(crate) fn is_distinctive(value: &str) -> bool {
    let is_mixed = value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit());
    if is_placeholder(value) {
        return is_mixed && value.len() >= 12;
    }
    value.len() >= 16 || value.len() >= 8 && (is_mixed || !is_words(value))
}

/// Like `user_sessions_v2`, `HS256` or `AccessToken`.
pub(crate) fn is_words(value: &str) -> bool {
    value.split(['_', '-', '.', ':', '/', ' ', ',']).all(|part| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let capitals = letters.chars().filter(|c| c.is_uppercase()).count();
        let has_plain_case = capitals == letters.len() || capitals * 3 <= letters.len() + 2;
        part.len() - letters.len() <= 4
            && letters.len() <= 24
            && letters.chars().all(char::is_alphabetic)
            && has_plain_case
    })
}

/// The long runs of letters and digits that only a random generator would write.
pub(crate) fn generated_runs(value: &str) -> impl Iterator<Item = &str> {
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    runs.filter(|run| run.len() >= GENERATED_RUN && !is_words(run) && !is_placeholder(run))
}

pub(crate) fn looks_generated(value: &str) -> bool {
    generated_runs(value).next().is_some()
}

/// A key in base64 may start with a slash too.
pub(crate) fn is_path(value: &str) -> bool {
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && (value.contains(['.', '-', '_']) || is_words(value))
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
