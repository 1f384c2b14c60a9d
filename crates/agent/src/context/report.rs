//! `/context`: what fills the window.

use nibiru_model::{Message, Usage};
use nibiru_protocol::{Category, ContextReport};
use nibiru_session::{Origin, Source, estimate_text, estimate_tool};

use super::Context;

const CATEGORIES: [&str; 7] =
    ["System prompt", "Tools", "MCP tools", "Instructions", "Memory", "Skills", "Messages"];
const LARGEST_SHOWN: usize = 8;

impl Context {
    pub(crate) fn report(&self) -> ContextReport {
        let conversation = self.journal.view();
        let frame = conversation.frame.clone().unwrap_or_else(|| self.wanted_frame());
        let mut items = vec![("System prompt", "system prompt".to_owned(), estimate_text(&frame.system))];
        for tool in &frame.tools {
            let category = if tool.name.starts_with("mcp__") { "MCP tools" } else { "Tools" };
            items.push((category, format!("the {} tool", tool.name), estimate_tool(tool)));
        }
        for (message, origin) in conversation.messages().iter().zip(conversation.origins()) {
            let (category, name) = classify(message, origin);
            items.push((category, name, origin.tokens));
        }

        // The estimates give the shares; the provider's count, where there is one, gives the total.
        let estimated = items.iter().map(|item| item.2).sum::<u64>().max(1);
        let used = if conversation.frame.is_some() { conversation.tokens() } else { estimated };
        let scaled = |tokens: u64| (u128::from(tokens) * u128::from(used) / u128::from(estimated)) as u64;
        let total = |name: &str| scaled(items.iter().filter(|item| item.0 == name).map(|item| item.2).sum());
        let mut categories = CATEGORIES.map(|name| Category { name: name.into(), tokens: total(name) });
        let rounded_away = used - categories.iter().map(|category| category.tokens).sum::<u64>();
        categories[CATEGORIES.len() - 1].tokens += rounded_away;

        items.sort_by_key(|item| std::cmp::Reverse(item.2));
        let largest = items
            .into_iter()
            .take(LARGEST_SHOWN)
            .map(|(_, name, tokens)| Category { name, tokens: scaled(tokens) });
        let usage: Usage = conversation.usage;
        ContextReport {
            model: self.model.current().info().id.clone(),
            window: self.model.window(),
            used,
            compacts_at: self.compacts_at(),
            compacts_by_itself: self.compacts_by_itself(),
            categories: categories.into(),
            largest: largest.collect(),
            cache_hit_rate: (usage.prompt() > 0).then(|| usage.cache_read as f64 / usage.prompt() as f64),
        }
    }
}

fn classify(message: &Message, origin: &Origin) -> (&'static str, String) {
    let start = |text: &str| text.lines().next().unwrap_or_default().chars().take(50).collect::<String>();
    match (&origin.source, message) {
        (Some(Source::Instructions(path)), _) => ("Instructions", path.display().to_string()),
        (Some(Source::Memory), _) => ("Memory", "memory".into()),
        (Some(Source::Skill(name)), _) => ("Skills", format!("the skill {name}")),
        (Some(Source::Listing(what)), _) => ("Skills", format!("the list of {what}")),
        (Some(Source::Attachment(name)), _) => ("Messages", format!("@{name}")),
        (Some(Source::Summary), _) => ("Messages", "what compaction kept".into()),
        (Some(Source::Environment), _) => ("Messages", "the environment".into()),
        (Some(_), _) => ("Messages", "a reminder".into()),
        (None, Message::Result { tool, .. }) => ("Messages", format!("{tool} {}", start(&origin.subject))),
        (None, Message::Assistant { .. }) => ("Messages", "a reply".into()),
        (None, Message::User { content }) => (
            "Messages",
            format!(
                "your prompt \"{}\"",
                start(content.iter().find_map(|part| part.as_text()).unwrap_or(""))
            ),
        ),
    }
}
