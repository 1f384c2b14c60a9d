//! The hooks of plugins, skills and agents.

use crate::disk::Watch;
use crate::json::{Node, or_report};
use crate::variables::{CommandText, fill, lookup};
use crate::{Config, Frontmatter, Handler, Hook, Layer, Plugin, Problem, Shell, Source, hooks};

impl Config {
    pub(crate) fn frontmatter_hooks(
        &self,
        front: &mut Frontmatter,
        source: &Source,
        plugin: Option<&Plugin>,
    ) -> Vec<Hook> {
        let hooks = front.with("hooks", |table, problems| Some(parse(table, source, plugin, problems)));
        hooks.filter(|_| self.may_hook(source.layer)).unwrap_or_default()
    }
}

impl Plugin {
    pub(crate) fn hooks(&self, watch: &mut Watch, problems: &mut Vec<Problem>) -> Vec<Hook> {
        let mut hooks = Vec::new();
        for document in self.documents("hooks", "hooks/hooks.json", watch, problems) {
            let table = document.top().get("hooks").unwrap_or(document.top());
            hooks.extend(parse(&table, &Source::trusted(Layer::Plugin, table.path), Some(self), problems));
        }
        hooks
    }

    fn with_variables(&self, mut hook: Hook) -> Result<Hook, Problem> {
        let (all, public) = (self.variables(true), self.variables(false));
        match &mut hook.handler {
            Handler::Command { command, args: None, .. } if command.contains("${user_config.") => {
                let message = "does not run: a shell would read the option as syntax; use $CLAUDE_PLUGIN_OPTION_<KEY>, or `args`";
                return Err(Problem::new(hook.source.path, message).at(hook.line));
            }
            Handler::Command { command, args: None, shell, .. } => {
                *command = fill_command(command, shell.unwrap_or_default(), &all)
            }
            Handler::Command { command, args: Some(args), .. } => {
                args.iter_mut().chain([command]).for_each(|text| *text = fill(text, &all));
            }
            Handler::Http { url, headers, .. } => {
                headers.values_mut().chain([url]).for_each(|text| *text = fill(text, &all))
            }
            Handler::Prompt { prompt, .. } | Handler::Agent { prompt, .. } => *prompt = fill(prompt, &public),
            Handler::McpTool { .. } | Handler::Callback { .. } => {}
        }
        let for_env = |(name, value): (String, String)| match name.strip_prefix("user_config.") {
            Some(key) => {
                (format!("CLAUDE_PLUGIN_OPTION_{}", key.to_uppercase().replace(['-', '.'], "_")), value)
            }
            None => (name, value),
        };
        hook.variables = all.into_iter().map(for_env).collect();
        Ok(hook)
    }
}

fn parse(
    table: &Node<'_>,
    source: &Source,
    plugin: Option<&Plugin>,
    problems: &mut Vec<Problem>,
) -> Vec<Hook> {
    let hooks = hooks::parse(table, source, problems);
    let Some(plugin) = plugin else { return hooks };
    hooks.into_iter().filter_map(|hook| or_report(plugin.with_variables(hook), problems)).collect()
}

/// Plugins write `${CLAUDE_PLUGIN_ROOT}` unquoted and inside single quotes, and expect a path either way.
/// Where it cannot be put in safely it stays, for the shell to take from the environment.
fn fill_command(template: &str, shell: Shell, variables: &[(String, String)]) -> String {
    let mut command = CommandText::new(template, shell);
    let mut parts = template.split("${");
    command.push_syntax(parts.next().unwrap_or_default());
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((lookup(variables, name)?, rest))) {
            Some((value, rest)) if command.push_value(value, &[value.to_owned()]) => {
                command.push_syntax(rest)
            }
            _ => command.push_syntax(&format!("${{{part}")),
        }
    }
    command.text
}
