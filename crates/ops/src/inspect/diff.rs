//! What one request added and lost.

use anyhow::Result;
use serde_json::{Value, json};

use super::listing::{head, part_row};
use super::report::{Inspection, Part, Request};
use nibiru_protocol::styled::{Row, Tone};

impl Inspection {
    /// What the main agent's request of this number lost and added, the latter in full.
    pub fn diff(&self, number: usize) -> Result<Vec<Row>> {
        let (parts, request) = (&self.main().parts, self.request(number)?);
        let mut rows = vec![head(request)];
        for part in request.removed.iter().map(|&index| &parts[index]) {
            rows.push(
                part_row("-", Tone::Bad, part).with(Tone::Dim, format!("  {}", why_gone(part, number))),
            );
        }
        for part in request.added.iter().map(|&index| &parts[index]) {
            rows.extend([Row::default(), part_row("+", Tone::Good, part)]);
            let line = |line: &str| Row {
                hang: 4,
                ..Row::new(Tone::Plain, format!("    {}", line.replace('\t', "    ")))
            };
            rows.extend(part.text.lines().map(line));
        }
        if rows.len() == 1 {
            rows.push(Row::new(Tone::Plain, "It holds the same as the request before it."));
        }
        Ok(rows)
    }

    pub fn diff_as_json(&self, number: usize) -> Result<Value> {
        let request = self.request(number)?;
        let parts = |indexes: &[usize]| indexes.iter().map(|&it| &self.main().parts[it]).collect::<Vec<_>>();
        let (added, removed) = (parts(&request.added), parts(&request.removed));
        Ok(json!({"version": self.version, "request": number, "added": added, "removed": removed}))
    }

    fn request(&self, number: usize) -> Result<&Request> {
        let found = self.main().requests().find(|request| request.number == number);
        found.ok_or_else(|| super::no_such_request(number, self.main().totals.requests))
    }
}

fn why_gone(part: &Part, number: usize) -> &str {
    let stay = part.stays.iter().find(|stay| stay.left.is_some_and(|left| left.before_request == number));
    stay.and_then(|stay| stay.cause.as_deref()).unwrap_or_default()
}
