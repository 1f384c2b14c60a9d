//! One skill or command: its frontmatter at the start, and its body on use.

use std::io::Read;
use std::path::Path;

use nibiru_host::file;
use nibiru_policy::Rule;

use super::template::{Segment, Template, next_command};
use crate::frontmatter::{self, Frontmatter};
use crate::problem::shortened;
use crate::settings::types::effort_named;
use crate::trust::Fields;
use crate::{Config, Globs, HeldBack, Hook, Layer, Plugin, Problem, Shell, SkillOverride, Source};
use crate::{disk, markdown, variables};

const HEAD_BYTES: usize = 2048;
const MAX_FIRST_PARAGRAPH_CHARS: usize = 300;
const FIELDS: [&str; 21] = [
    "name",
    "description",
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "allowed-tools",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "shell",
    "license",
    "compatibility",
    "metadata",
    "version",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SkillKind {
    /// `skills/<name>/SKILL.md`, or a built-in.
    Skill,
    /// `commands/<name>.md`
    Command,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    /// From the folder or file, as in `ship`, `db:seed` or `plugin:greet`.
    pub name: String,
    /// The frontmatter's `name`, where it differs. It invokes the skill too.
    pub alias: Option<String>,
    pub kind: SkillKind,
    /// As written, else the body's first paragraph.
    pub description: String,
    pub when_to_use: Option<String>,
    pub argument_hint: Option<String>,
    pub model_invocable: bool,
    pub user_invocable: bool,
    /// The model's listing shows no description.
    pub name_only: bool,
    /// Granted until the user's next message.
    pub allowed_tools: Vec<Rule>,
    pub disallowed_tools: Vec<Rule>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// `context: fork`: the body is the task of a subagent, of type `agent`.
    pub fork: bool,
    pub agent: Option<String>,
    pub background: Option<bool>,
    /// In force from its invocation to the session's end.
    pub hooks: Vec<Hook>,
    /// If there are any, the model is offered the skill only once a matching file is touched.
    pub paths: Globs,
    /// For its inline commands.
    pub shell: Shell,
    pub source: Source,
    pub(super) waits_for_paths: bool,
    pub(super) built_in: Option<&'static str>,
    argument_names: Vec<String>,
    variables: Vec<(String, String)>,
    runs_commands: bool,
}

/// Where a skill was found, and under what name.
pub(super) struct Location<'a> {
    pub(super) name: String,
    pub(super) kind: SkillKind,
    pub(super) source: Source,
    pub(super) plugin: Option<&'a Plugin>,
}

impl Skill {
    /// The folder with its scripts and references. A built-in has none.
    pub fn directory(&self) -> Option<&Path> {
        self.source.path.parent().filter(|_| self.built_in.is_none())
    }

    /// The text after the frontmatter, as the file is now.
    pub fn body(&self) -> Result<String, Problem> {
        let path = &self.source.path;
        let text = match self.built_in {
            Some(text) => text.to_owned(),
            None => markdown::read(path)?.ok_or_else(|| Problem::new(path, "has been removed"))?,
        };
        Ok(frontmatter::split(&text).map_or(text.as_str(), |(_, body)| body).trim().to_owned())
    }

    /// The commands in its body, as written.
    pub fn inline_commands(&self) -> Vec<String> {
        let body = self.body().unwrap_or_default();
        let found = std::iter::successors(next_command(&body), |(_, _, rest)| next_command(rest));
        found.map(|(_, command, _)| command.trim().to_owned()).collect()
    }

    /// Reads the body and fills it in. `session` gives `CLAUDE_SESSION_ID`, `CLAUDE_EFFORT` and the like.
    pub fn expand(&self, arguments: &str, session: &[(&str, &str)]) -> Result<Vec<Segment>, Problem> {
        let mut variables = self.variables.clone();
        variables.extend(session.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
        let body = self.body()?;
        let template = Template {
            body: &body,
            argument_names: &self.argument_names,
            variables: &variables,
            shell: self.shell,
        };
        let segments = template.expand(arguments).map_err(|error| Problem::new(&self.source.path, error))?;
        let allowed = |segment| match segment {
            Segment::Command(_) if !self.runs_commands => {
                Segment::Text("[not run: disableSkillShellExecution is set]".into())
            }
            other => other,
        };
        Ok(segments.into_iter().map(allowed).collect())
    }

    /// `text` need hold only the start of the file.
    pub(super) fn parse(config: &Config, at: Location<'_>, text: &str, problems: &mut Vec<Problem>) -> Self {
        let Location { name, kind, source, plugin } = at;
        let (mut front, body) = Frontmatter::parse(&source.path, text);
        let mut variables = config.text_variables(plugin);
        variables.extend(
            source.path.parent().map(|dir| ("CLAUDE_SKILL_DIR".into(), dir.to_string_lossy().into_owned())),
        );
        let prefix = plugin.map(|plugin| format!("{}:", plugin.name)).unwrap_or_default();
        let qualified =
            |name: String| if name.starts_with(&prefix) { name } else { format!("{prefix}{name}") };
        let name = format!("{prefix}{name}");
        let visibility = config.settings.skill_overrides.get(&name).copied().unwrap_or(SkillOverride::On);
        let is_hidden_from_model =
            matches!(visibility, SkillOverride::UserInvocableOnly | SkillOverride::Off);
        let first_paragraph = || shortened(&markdown::first_paragraph(body), MAX_FIRST_PARAGRAPH_CHARS);
        let paths = front.globs("paths");
        let skill = Self {
            alias: front.text("name").map(qualified).filter(|alias| *alias != name),
            name,
            kind,
            description: front.text("description").unwrap_or_else(first_paragraph),
            when_to_use: front.text("when_to_use"),
            argument_hint: front.text("argument-hint"),
            argument_names: front.words("arguments"),
            model_invocable: front.flag("disable-model-invocation") != Some(true) && !is_hidden_from_model,
            user_invocable: front.flag("user-invocable") != Some(false) && visibility != SkillOverride::Off,
            name_only: visibility == SkillOverride::NameOnly,
            allowed_tools: front
                .rules("allowed-tools", |rule| variables::fill(rule, &variables))
                .unwrap_or_default(),
            disallowed_tools: front
                .rules("disallowed-tools", |rule| variables::fill(rule, &variables))
                .unwrap_or_default(),
            model: front.text("model").filter(|model| model != "inherit"),
            effort: front.parsed("effort", effort_named),
            fork: front.one_of("context", &[("fork", true), ("inline", false)]).unwrap_or(false),
            agent: front.text("agent"),
            background: front.flag("background"),
            hooks: config.frontmatter_hooks(&mut front, &source, plugin),
            waits_for_paths: !paths.patterns().is_empty(),
            paths,
            shell: front
                .one_of("shell", &[("bash", Shell::Bash), ("powershell", Shell::PowerShell)])
                .unwrap_or_default(),
            runs_commands: !config.settings.disable_skill_shell_execution
                || matches!(source.layer, Layer::Managed | Layer::BuiltIn),
            built_in: None,
            variables,
            source,
        };
        front.note_unknown(&FIELDS);
        problems.append(&mut front.problems);
        skill
    }

    /// Takes away all that is more than text or a restriction, where it does not count, and says what trust would add.
    pub(super) fn restrict(&mut self, config: &Config) -> Vec<HeldBack> {
        let managed_only = config.settings.allow_managed_permission_rules_only;
        if managed_only && !matches!(self.source.layer, Layer::Managed | Layer::BuiltIn) {
            self.allowed_tools.clear();
        }
        let mut held = config.hold_back_hooks(&mut self.hooks);
        let mut fields = Fields { config, source: &self.source, name: &self.name, held: &mut held };
        self.allowed_tools.retain(|rule| !fields.holds_back("allowed-tools", rule.to_string()));
        self.model.take_if(|model| fields.holds_back("model", model.clone()));
        self.effort.take_if(|effort| !self.source.trusted && fields.holds_back("effort", effort.clone()));
        held
    }
}

/// Enough of a file for its frontmatter and first paragraph: its first two kilobytes, if that does it.
pub(super) fn read_head(path: &Path) -> Result<Option<String>, Problem> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    match file::open(path).and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head)) {
        Err(error) if disk::is_absent(&error) => return Ok(None),
        Err(error) => return Err(disk::unreadable(path, &error)),
        Ok(_) => {}
    }
    let is_whole = head.len() < HEAD_BYTES;
    if !is_whole {
        head.truncate(head.iter().rposition(|byte| *byte == b'\n').unwrap_or(0));
    }
    // Any other encoding is told from the whole file.
    let Some(text) = String::from_utf8(head).ok().filter(|text| !text.contains('\0')) else {
        return markdown::read(path);
    };
    let text = nibiru_host::file::with_plain_line_ends(text.trim_start_matches('\u{feff}').to_owned());
    let body =
        frontmatter::split(&text).map(|(_, body)| body).or((!text.starts_with("---")).then_some(&text));
    if is_whole || body.is_some_and(|body| body.trim().chars().count() > MAX_FIRST_PARAGRAPH_CHARS) {
        return Ok(Some(text));
    }
    markdown::read(path)
}
