//! Names that stand for a size of model.

use crate::Host;
use crate::variables::Variables;

/// After a name, asks for a window of a million tokens.
pub(super) const WIDE: &str = "[1m]";

#[derive(Clone, Copy)]
pub(super) struct Alias {
    /// The preset to use, and the ones that stand in where a host lacks it.
    presets: &'static [&'static str],
    /// Where the user can name the Anthropic model that it means.
    variables: &'static [&'static str],
    wide: bool,
}

impl Alias {
    const SONNET: Self = Self::new(&["sonnet"], &["ANTHROPIC_DEFAULT_SONNET_MODEL"]);
    const OPUS: Self = Self::new(&["opus", "sonnet"], &["ANTHROPIC_DEFAULT_OPUS_MODEL"]);
    const FABLE: Self = Self::new(&["fable", "opus", "sonnet"], &["ANTHROPIC_DEFAULT_FABLE_MODEL"]);
    const HAIKU: Self =
        Self::new(&["haiku", "sonnet"], &["ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_SMALL_FAST_MODEL"]);
    pub(super) const ALL: [Self; 4] = [Self::SONNET, Self::OPUS, Self::FABLE, Self::HAIKU];

    const fn new(presets: &'static [&'static str], variables: &'static [&'static str]) -> Self {
        Self { presets, variables, wide: false }
    }

    pub(super) fn parse(name: &str) -> Option<Self> {
        let (name, wide) = split_wide(name);
        let alias = match name.to_ascii_lowercase().as_str() {
            "default" | "sonnet" | "opusplan" => Self::SONNET,
            "opus" => Self::OPUS,
            "fable" | "best" => Self::FABLE,
            "haiku" => Self::HAIKU,
            _ => return None,
        };
        Some(Self { wide, ..alias })
    }

    pub(super) fn chosen(self, host: &Host, variables: Variables<'_>) -> Option<String> {
        let defined = self.presets.iter().find_map(|preset| host.defined.as_ref()?.aliases.get(*preset));
        let set = variables.first(self.variables).filter(|_| host.is_claudes_home()).map(|(_, id)| id);
        // A stand-in from the settings must not hide a preset of the very size that is wanted.
        let is_exact =
            |host: &Host| host.defined.as_ref().is_some_and(|it| it.aliases.contains_key(self.presets[0]));
        let defined = defined.filter(|_| is_exact(host) || !host.aliases.contains_key(self.presets[0]));
        set.or(defined.map(String::as_str)).map(|id| self.spell(id))
    }

    pub(super) fn preset(self, host: &Host) -> Option<String> {
        self.presets.iter().find_map(|preset| host.aliases.get(*preset)).map(|id| self.spell(id))
    }

    fn spell(self, id: &str) -> String {
        if self.wide { format!("{}{WIDE}", split_wide(id).0) } else { id.into() }
    }
}

/// The name without [`WIDE`], and whether it had it.
pub(super) fn split_wide(name: &str) -> (&str, bool) {
    match name.split_at_checked(name.len().saturating_sub(WIDE.len())) {
        Some((bare, end)) if end.eq_ignore_ascii_case(WIDE) => (bare, true),
        _ => (name, false),
    }
}
