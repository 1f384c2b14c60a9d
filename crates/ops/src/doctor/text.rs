//! A diagnosis for people to read.

use std::path::Path;

use nibiru_config::Places;

use super::Diagnosis;
use super::items::{Definition, HookLine};
use crate::Section;

impl Diagnosis {
    /// The parts that are not empty. The problems come last, where a long listing leaves the eye.
    pub fn sections(&self, places: &Places) -> Vec<Section> {
        let show = |path: &str| short_path(path, places);
        let at = |path: &str, line: Option<usize>| {
            show(path) + &line.map(|line| format!(":{line}")).unwrap_or_default()
        };
        let hook = |it: &HookLine| {
            let text = format!("{}{}  ({})", held(it.held_back), it.command, at(&it.path, it.line));
            (format!("{} {}", it.event, it.matcher), text)
        };
        let definitions = |title: &str, all: &[Definition]| {
            let mark = |it: &Definition| if it.held_back { "[held back, but for its text] " } else { "" };
            Section::new(title, all.iter().map(|it| (&it.name, format!("{}{}", mark(it), show(&it.path)))))
        };
        let own_hooks =
            [&self.skills, &self.commands, &self.agents].into_iter().flatten().flat_map(|it| &it.hooks);
        let trust = if self.trusted { "trusted" } else { "not trusted" };
        let built_in = [
            ("commands", &self.built_in.commands),
            ("agents", &self.built_in.agents),
            ("output styles", &self.built_in.output_styles),
        ];
        let mut sections = vec![
            Section::new(
                concat!("nibiru ", env!("CARGO_PKG_VERSION")),
                [("folder", format!("{} ({trust})", self.folder))],
            ),
            Section::new(
                "Settings",
                self.settings.iter().map(|it| {
                    let files: Vec<_> = it.paths.iter().map(|path| show(path)).collect();
                    (&it.key, format!("{}  ({})", it.value, files.join(", ")))
                }),
            ),
            Section::new(
                "Rules",
                self.rule_sources.iter().map(|it| {
                    (it.behavior, format!("{}{}  ({})", held(it.held_back), it.rule, show(&it.path)))
                }),
            ),
            Section::new("Instructions", self.instructions.iter().map(|it| (show(&it.path), &it.loads))),
            definitions("Skills", &self.skills),
            definitions("Commands", &self.commands),
            definitions("Agents", &self.agents),
            definitions("Output styles", &self.output_styles),
            Section::new("Built in", built_in.map(|(kind, names)| (kind, names.join(", ")))),
            Section::new("Hooks", self.hooks.iter().map(hook)),
            Section::new("Hooks of skills and agents", own_hooks.map(hook)),
            Section::new(
                "MCP servers",
                self.mcp_servers
                    .iter()
                    .map(|it| (&it.name, format!("[{}] {}  ({})", it.state, it.target, show(&it.path)))),
            ),
            Section::new(
                "Plugins",
                self.plugins.iter().map(|it| (&it.id, format!("{}  ({})", it.state(), show(&it.path)))),
            ),
            Section::new(
                "Shadowed",
                self.shadowed.iter().map(|it| {
                    (
                        format!("{} {}", it.kind, it.name),
                        format!("{} loses to {}", show(&it.path), show(&it.by)),
                    )
                }),
            ),
            Section::new(
                "Held back until you trust this folder (--trust shows it trusted)",
                self.held_back.iter().map(|it| (&it.what, format!("{}  ({})", it.detail, show(&it.path)))),
            ),
        ];
        sections.retain(|section| !section.rows.is_empty());
        let problems =
            self.problems.iter().map(|it| (it.level, format!("{}: {}", at(&it.path, it.line), it.message)));
        sections
            .push(Section::new(if self.problems.is_empty() { "No problems" } else { "Problems" }, problems));
        sections
    }
}

fn held(is_held: bool) -> &'static str {
    if is_held { "[held back] " } else { "" }
}

fn short_path(path: &str, places: &Places) -> String {
    let project = Some(&*places.start).filter(|start| !places.home.starts_with(start));
    nibiru_host::file::shown_briefly(Path::new(path), project, &places.home)
}
