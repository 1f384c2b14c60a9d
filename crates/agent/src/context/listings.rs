//! The lists of skills and subagents. Each has a budget, however many there are.

use std::path::PathBuf;

use nibiru_config::Skill;
use nibiru_host::lock;
use nibiru_protocol::Ending;
use nibiru_session::Source;

use super::Context;
use crate::text::bytes_in;
use crate::tool_names::{AGENT, SKILL};

const BUDGET_BYTES: std::ops::RangeInclusive<usize> = 4000..=16_000;
const DESCRIPTION_CHARS: [usize; 5] = [1536, 400, 200, 100, 50];

impl Context {
    pub(super) fn tell_listings(&self, touched: &[PathBuf]) -> Result<(), Ending> {
        let loaded = self.config.loaded();
        let mut skills = lock(&loaded.skills);
        let found_more = touched.iter().filter(|path| skills.touch(&loaded.config, path)).count() > 0;
        let listed: Vec<_> = skills
            .offered()
            .filter(|skill| self.access.may_use_skill(&skill.name))
            .map(|skill| (skill.name.clone(), purpose(skill)))
            .collect();
        drop(skills);
        if found_more {
            self.events.session_changed();
        }
        self.tell_list(
            SKILL,
            "skills",
            &listed,
            "Call Skill with some words in place of a name to search them all.",
        )?;
        let agents = loaded.agents.all.iter().filter(|agent| self.access.may_start(&agent.name));
        let listed: Vec<_> = agents.map(|agent| (agent.name.clone(), agent.description.clone())).collect();
        self.tell_list(AGENT, "subagents", &listed, "")
    }

    fn tell_list(
        &self,
        tool: &str,
        what: &str,
        items: &[(String, String)],
        way_to_search: &str,
    ) -> Result<(), Ending> {
        let source = Source::Listing(what.into());
        let has_tool = self.journal.view().request().tools.iter().any(|spec| spec.name == tool)
            || self.toolbox.deferred_built_ins().iter().any(|deferred| deferred.name() == tool);
        if items.is_empty() || !has_tool {
            return self.journal.withdraw(source, what, &format!("There are no {what} any more."));
        }
        let budget = bytes_in(self.model.window() / 100).clamp(*BUDGET_BYTES.start(), *BUDGET_BYTES.end());
        let list = fit(items, budget, way_to_search);
        self.journal.tell(source, what, &format!("The {what} for the {tool} tool:\n{list}")).map(drop)
    }
}

pub(crate) fn purpose(skill: &Skill) -> String {
    let parts = [Some(&skill.description), skill.when_to_use.as_ref()].into_iter().flatten();
    parts.filter(|_| !skill.name_only).map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// Descriptions shrink first, then go; then names go.
fn fit(items: &[(String, String)], budget: usize, way_to_search: &str) -> String {
    let line = |(name, description): &(String, String), most: usize| {
        let short: String = description.chars().take(most).map(|c| if c == '\n' { ' ' } else { c }).collect();
        format!("- {name}: {}\n", short.trim_end())
    };
    let whole = |most: usize| {
        items.iter().try_fold(String::new(), |list, item| {
            Some(list + &line(item, most)).filter(|list| list.len() <= budget)
        })
    };
    DESCRIPTION_CHARS.into_iter().find_map(whole).unwrap_or_else(|| {
        let mut size = 0;
        let fitting = items.iter().map(|(name, _)| name.as_str()).take_while(|name| {
            size += name.len() + 2;
            size <= budget
        });
        let names: Vec<_> = fitting.collect();
        let rest = if names.len() < items.len() {
            format!(", and {} more", items.len() - names.len())
        } else {
            String::new()
        };
        format!("{}{rest}.\n{way_to_search}", names.join(", "))
    })
}
