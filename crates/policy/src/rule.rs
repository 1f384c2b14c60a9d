//! The text of permission rules, and where each one came from.

use std::fmt;
use std::path::PathBuf;

use nibiru_protocol::Behavior;

/// The longest rule, in bytes.
pub const MAX_RULE_BYTES: usize = 16 * 1024;

/// `Tool` or `Tool(specifier)`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    tool: String,
    specifier: Option<String>,
}

/// Says what is wrong with a rule and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{rule}` is not a valid rule: {fix}")]
pub struct RuleError {
    rule: String,
    fix: String,
}

impl RuleError {
    fn new(rule: &str, fix: impl Into<String>) -> Self {
        Self { rule: rule.chars().take(200).collect(), fix: fix.into() }
    }
}

impl Rule {
    /// Old tool names are replaced (`Task` by `Agent`), and `Tool(*)` is read as `Tool`.
    pub fn parse(text: &str) -> Result<Self, RuleError> {
        let text = text.trim();
        let fail = |fix: &str| Err(RuleError::new(text, fix));
        if text.len() > MAX_RULE_BYTES {
            return fail(&format!("it is over {MAX_RULE_BYTES} bytes; shorten it with `*`"));
        }
        let (tool, specifier) = match text.split_once('(') {
            None => (text, None),
            Some((tool, rest)) => match rest.strip_suffix(')') {
                Some(inside) => (tool.trim_end(), Some(unescape(inside.trim()))),
                None => return fail("end it with `)`"),
            },
        };
        if let Some((name, _)) = tool.split_once(':').filter(|(name, _)| is_tool_name(name)) {
            return fail(&format!("write `{name}` for every call, or `{name}(pattern)` for some"));
        }
        if !is_tool_name(tool) {
            return fail("start with a tool's name, as in `Read` or `Bash(npm test *)`");
        }
        if specifier.as_deref() == Some("") {
            return fail(&format!("write `{tool}` for every call, or put a pattern in the parentheses"));
        }
        // A web page puts no-break spaces between a command's words, and a deny rule would match nothing.
        let is_command = matches!(tool, "Bash" | "PowerShell");
        let specifier = specifier.map(|text| if is_command { text.replace('\u{a0}', " ") } else { text });
        let rule = Self { tool: current_name(tool).into(), specifier: specifier.filter(|text| text != "*") };
        match (rule.tool(), rule.specifier()) {
            ("WebSearch", Some(text)) if !text.contains(':') => fail("write `WebSearch`, with no pattern"),
            ("WebFetch", Some(text)) if !text.contains(':') || text.contains("://") => {
                fail("name a host, as in `WebFetch(domain:example.com)`")
            }
            _ => Ok(rule),
        }
    }

    pub(crate) fn with_specifier(tool: &str, specifier: String) -> Self {
        Self { tool: tool.into(), specifier: Some(specifier) }
    }

    /// The tool's name, or a pattern of names such as `mcp__db__*`.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// What stands in the parentheses, with its escapes removed.
    pub fn specifier(&self) -> Option<&str> {
        self.specifier.as_deref()
    }

    /// Refuses the forms that only deny and ask rules may have. A policy ignores such an allow rule.
    pub fn check_as_allow(&self) -> Result<(), RuleError> {
        let Some((literal, _)) = self.tool.split_once('*') else { return Ok(()) };
        if literal.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__")) {
            return Ok(());
        }
        Err(RuleError::new(
            &self.to_string(),
            "an allow rule must name its tool or server, as in `mcp__db__*`",
        ))
    }
}

impl std::str::FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        Self::parse(text)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.specifier {
            None => f.write_str(&self.tool),
            Some(text) => {
                let text = text.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
                write!(f, "{}({text})", self.tool)
            }
        }
    }
}

/// Splits a list such as `Bash(git log *) Edit,Read` at the commas and spaces outside parentheses.
pub fn split_rules(list: &str) -> Vec<&str> {
    let (mut depth, mut escaped) = (0usize, false);
    let separates = |c: char| {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => return depth == 0 && (c == ',' || c.is_whitespace()),
        }
        false
    };
    list.split(separates).filter(|rule| !rule.is_empty()).collect()
}

fn is_tool_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c))
}

fn current_name(tool: &str) -> &str {
    match tool {
        "Task" => "Agent",
        "KillShell" | "KillBash" => "TaskStop",
        _ => tool,
    }
}

fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        plain.push(chars.next_if(|next| c == '\\' && r"()\".contains(*next)).unwrap_or(c));
    }
    plain
}

/// A rule in force.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permission {
    pub rule: Rule,
    pub behavior: Behavior,
    pub origin: Origin,
    /// The folder that a path pattern's single leading `/` stands for.
    pub anchor: PathBuf,
}

/// Where a rule was written, for the reasons in a verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// Lines count from 1.
    File { path: PathBuf, line: Option<usize> },
    /// A flag, with its dashes.
    Flag(String),
    /// An answer, a hook or a host added it to this session.
    Session,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line: Some(line) } => write!(f, "{}:{line}", path.display()),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::Flag(flag) => f.write_str(flag),
            Self::Session => f.write_str("this session"),
        }
    }
}

/// Reads like ``the deny rule `Bash(rm *)` from settings.json:4``.
impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} rule `{}` from {}", self.behavior.name(), self.rule, self.origin)
    }
}
