//! Output styles: text that joins the main thread's system prompt.

use crate::catalog::{BuiltIn, Catalog, name_parts};
use crate::json::or_report;
use crate::{Config, Frontmatter, HeldBack, Layer, Plugin, Problem, Source, markdown};

const BUILT_IN: [BuiltIn; 4] = [
    ("Concise", include_str!("../styles/concise.md")),
    ("Explanatory", include_str!("../styles/explanatory.md")),
    ("Learning", include_str!("../styles/learning.md")),
    ("Proactive", include_str!("../styles/proactive.md")),
];

pub type OutputStyles = Catalog<OutputStyle>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutputStyle {
    pub name: String,
    pub description: String,
    pub text: String,
    /// If false, the built-in guidance on coding is left out of the prompt.
    pub keep_coding_instructions: bool,
    pub source: Source,
    /// Its plugin applies it, whatever `outputStyle` says.
    forced: bool,
}

impl OutputStyles {
    pub fn load(config: &Config) -> Self {
        let mut styles = Self::new();
        let mut found = Vec::new();
        for layer in [Layer::Managed, Layer::Project, Layer::User] {
            for folder in config.extension_folders(layer, false) {
                found.extend(styles.read_folder(config, &folder.join("output-styles"), None));
            }
        }
        for plugin in config.enabled_plugins() {
            for root in &plugin.output_styles {
                found.extend(styles.read_folder(config, &Source::trusted(Layer::Plugin, root), Some(plugin)));
            }
        }
        found.extend(
            BUILT_IN
                .map(|(name, text)| styles.parse(name, text, Source::trusted(Layer::BuiltIn, name), None)),
        );

        // A style can replace the prompt, so an untrusted one is not even offered.
        let held = found.extract_if(.., |style| !style.source.trusted);
        let held = held.map(|style| HeldBack::new(&style.source.path, "output style", style.name));
        styles.held_back.extend(held);
        styles.fill(found, |_| false);

        let named =
            config.settings.output_style.as_deref().filter(|name| !name.eq_ignore_ascii_case("default"));
        if let Some(name) = named.filter(|name| styles.find(name).is_none()) {
            let file =
                config.get("outputStyle").and_then(|mut entry| entry.sources.pop()).map(|source| source.path);
            let known: Vec<&str> = styles.all.iter().map(|style| style.name.as_str()).collect();
            let message =
                format!("outputStyle: found `{name}`, expected one of default, {}", known.join(", "));
            styles.problems.push(Problem::new(file.unwrap_or_default(), message));
        }
        styles
    }

    /// The style in force. `None` is the default one, which adds nothing.
    pub fn chosen(&self, config: &Config) -> Option<&OutputStyle> {
        self.all
            .iter()
            .find(|style| style.forced)
            .or_else(|| self.find(config.settings.output_style.as_ref()?))
    }

    /// By name in any case, or by the name of its file.
    pub fn find(&self, name: &str) -> Option<&OutputStyle> {
        let by_file = |style: &OutputStyle| {
            style.source.path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
        };
        self.find_by(name, &[&|style| style.name.eq_ignore_ascii_case(name), &by_file])
    }

    fn read_folder(&mut self, config: &Config, root: &Source, plugin: Option<&Plugin>) -> Vec<OutputStyle> {
        let files = self.markdown_files(config, root);
        let read = |source: Source| {
            let text = or_report(markdown::read(&source.path), &mut self.problems)??;
            Some(self.parse(&name_parts(&root.path, &source.path).join(":"), &text, source, plugin))
        };
        files.into_iter().filter_map(read).collect()
    }

    fn parse(&mut self, file_name: &str, text: &str, source: Source, plugin: Option<&Plugin>) -> OutputStyle {
        let (mut front, body) = Frontmatter::parse(&source.path, text);
        let prefix = plugin.map(|plugin| format!("{}:", plugin.name)).unwrap_or_default();
        let style = OutputStyle {
            name: prefix + front.text("name").as_deref().unwrap_or(file_name),
            description: front.text("description").unwrap_or_default(),
            text: body.trim().to_owned(),
            keep_coding_instructions: front.flag("keep-coding-instructions").unwrap_or(false),
            forced: front.flag("force-for-plugin") == Some(true) && plugin.is_some(),
            source,
        };
        self.problems.append(&mut front.problems);
        style
    }
}
