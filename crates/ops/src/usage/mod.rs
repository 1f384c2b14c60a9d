//! Tokens, cost and cache hits by day, project and model, added up from the session logs.

mod count;

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::{ToSpan, Zoned};
use nibiru_protocol::words::{tokens, visible};
use serde_json::{Value, json};

/// How far back a report goes unless the user says.
pub const USUAL_DAYS: u16 = 30;

/// Which requests count.
#[derive(Debug, Clone, Copy)]
pub struct Scope {
    /// The first day, in local time. `None` for all.
    pub since: Option<Date>,
    pub this_project_only: bool,
}

impl Scope {
    /// Today is one of them.
    pub fn last_days(days: u16) -> Self {
        let today = Zoned::now().date();
        Self { since: Some(today.saturating_sub((i32::from(days) - 1).days())), this_project_only: false }
    }
}

#[derive(Debug, Default)]
pub struct Usage {
    since: Option<Date>,
    rows: BTreeMap<(Date, PathBuf, String), Sum>,
    /// The logs and lines that could not be read, and so are left out.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    requests: u64,
    tokens: nibiru_model::Usage,
    cost_usd: f64,
}

impl Usage {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// "since 2026-11-26" or "in all".
    pub fn period(&self) -> String {
        self.since.map_or("in all".into(), |day| format!("since {day}"))
    }

    /// The tables by day, project and model, and the total. Each starts with its header. A name that is longer
    /// than `name_width` loses its start.
    pub fn tables(&self, home: &Path, name_width: usize) -> Vec<Vec<String>> {
        let fit = |name: &str| {
            let name = visible(name);
            match name.chars().count().saturating_sub(name_width) {
                0 => name,
                over => ['…'].into_iter().chain(name.chars().skip(over + 1)).collect(),
            }
        };
        let short = |path: &str| nibiru_host::file::shown_briefly(Path::new(path), None, home);
        let [mut days, projects, models] = self.groups();
        days.push(("Total".into(), self.total()));
        let projects = projects.into_iter().map(|(path, sum)| (short(&path), sum)).collect();
        let tables = [("Day", days), ("Project", projects), ("Model", models)];
        let names = tables.iter().flat_map(|(_, rows)| rows).map(|(name, _)| fit(name).chars().count());
        let width = names.max().unwrap_or(0).max("Project".len());
        let line = |name: &str, [requests, input, hits, output, cost]: [&str; 5]| {
            format!("{name:width$} {requests:>9} {input:>9} {hits:>7} {output:>9} {cost:>10}")
        };
        let table = |(title, rows): (&str, Vec<(String, Sum)>)| {
            let header = line(title, ["Requests", "Input", "Cached", "Output", "Cost"]);
            let rows =
                rows.iter().map(|(name, sum)| line(&fit(name), sum.cells().each_ref().map(|it| &**it)));
            [header].into_iter().chain(rows).collect()
        };
        tables.into_iter().map(table).collect()
    }

    pub fn to_json(&self) -> Value {
        let [days, projects, models] = self.groups();
        let list = |key: &str, rows: Vec<(String, Sum)>| -> Value {
            rows.into_iter().map(|(name, sum)| sum.to_json(json!({key: name}))).collect()
        };
        let rows = self.rows.iter().map(|((day, project, model), sum)| {
            sum.to_json(json!({"day": day.to_string(), "project": project.to_string_lossy(), "model": model}))
        });
        json!({
            "since": self.since.map(|day| day.to_string()),
            "total": self.total().to_json(json!({})),
            "days": list("day", days),
            "projects": list("project", projects),
            "models": list("model", models),
            "rows": rows.collect::<Value>(),
        })
    }

    fn total(&self) -> Sum {
        let mut total = Sum::default();
        self.rows.values().for_each(|sum| total += *sum);
        total
    }

    /// By day in order, then by project and by model with the dearest first.
    fn groups(&self) -> [Vec<(String, Sum)>; 3] {
        let mut groups: [BTreeMap<String, Sum>; 3] = Default::default();
        for ((day, project, model), sum) in &self.rows {
            let names = [day.to_string(), project.to_string_lossy().into(), model.clone()];
            groups.iter_mut().zip(names).for_each(|(group, name)| *group.entry(name).or_default() += *sum);
        }
        let mut groups = groups.map(Vec::from_iter);
        for group in &mut groups[1..] {
            group.sort_by(|(_, a), (_, b)| b.cost_usd.total_cmp(&a.cost_usd));
        }
        groups
    }
}

impl Sum {
    /// The share of the input that came from the provider's cache.
    fn hit_rate(&self) -> Option<f64> {
        let input = self.tokens.prompt();
        (input > 0).then(|| self.tokens.cache_read as f64 / input as f64)
    }

    fn cells(&self) -> [String; 5] {
        let cost = match self.cost_usd {
            0.0 => "-".to_owned(),
            ..0.005 => "<$0.01".to_owned(),
            usd => format!("${usd:.2}"),
        };
        let hits = self.hit_rate().map_or("-".into(), |rate| format!("{:.0}%", rate * 100.0));
        [self.requests.to_string(), tokens(self.tokens.prompt()), hits, tokens(self.tokens.output), cost]
    }

    fn to_json(self, mut row: Value) -> Value {
        row["requests"] = self.requests.into();
        row["input_tokens"] = self.tokens.input.into();
        row["cache_read_tokens"] = self.tokens.cache_read.into();
        row["cache_write_tokens"] = self.tokens.cache_write.into();
        row["output_tokens"] = self.tokens.output.into();
        row["cache_hit_rate"] = self.hit_rate().into();
        row["cost_usd"] = self.cost_usd.into();
        row
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.tokens += other.tokens;
        self.cost_usd += other.cost_usd;
    }
}
