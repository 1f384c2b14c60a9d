//! Evals' figures as plain tables.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use nibiru_ops::eval::{Change, Comparison, Report, Summary, Task};

use crate::commands::console::table;

const HEADINGS: [&str; 11] = [
    "",
    "Passed",
    "Rate",
    "95% interval",
    "Errors",
    "Steps",
    "Failed calls",
    "Tokens in",
    "Tokens out",
    "Seconds",
    "Cost",
];

pub(super) fn tasks(tasks: &[Task]) -> String {
    let opening = |task: &Task| task.prompt().lines().next().unwrap_or_default().chars().take(70).collect();
    table(tasks.iter().map(|task| vec![task.name.clone(), task.tags().join(" "), opening(task)]))
}

pub(super) fn report(report: &Report) -> String {
    let names: BTreeSet<_> = report.arms.iter().flat_map(|summary| summary.tasks.keys()).collect();
    let row = |first: &str, cell: &dyn Fn(&Summary) -> String| -> Vec<String> {
        [first.to_owned()].into_iter().chain(report.arms.iter().map(cell)).collect()
    };
    let task_row =
        |name: &String| row(name, &|summary| summary.tasks.get(name).map_or("-".into(), ToString::to_string));
    let by_task = table(
        [row("Task", &|summary| summary.arm.to_string())].into_iter().chain(names.into_iter().map(task_row)),
    );
    let by_arm =
        table([HEADINGS.map(String::from).into()].into_iter().chain(report.arms.iter().map(figures)));
    let mut text = format!(
        "{by_task}\n\n{by_arm}\n\nCost is the total; steps, calls, tokens and seconds are for one trial."
    );
    if report.missing() > 0 {
        let (missing, planned, run) = (report.missing(), report.planned, &report.run);
        text += &format!(
            "\n{missing} of {planned} trials have no verdict. Run them with: nibiru eval --resume {run}"
        );
    }
    text
}

pub(super) fn comparison(comparison: &Comparison, before: &str, after: &str) -> String {
    let row = |name: &str, change: &Change| {
        let word = match change.gain().total_cmp(&0.0) {
            Ordering::Greater => "better",
            Ordering::Less => "worse",
            Ordering::Equal => "",
        };
        vec![name.into(), change.before.to_string(), change.after.to_string(), word.into()]
    };
    let Comparison { tasks, total, better, worse, p_value } = comparison;
    let rows = tasks.iter().map(|(name, change)| row(name, change)).chain([row("All", total)]);
    let table = table([vec!["Task".into(), before.into(), after.into()]].into_iter().chain(rows));
    format!(
        "{table}\n\nTasks: {better} better, {worse} worse. By chance alone: p = {p_value:.3} (sign test)."
    )
}

fn figures(summary: &Summary) -> Vec<String> {
    let number =
        |value: Option<f64>, digits: usize| value.map_or("-".into(), |value| format!("{value:.digits$}"));
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    vec![
        summary.arm.to_string(),
        summary.score.to_string(),
        summary.pass_rate.map_or("-".into(), percent),
        summary.interval.map_or("-".into(), |(low, high)| format!("{} to {}", percent(low), percent(high))),
        summary.errors.to_string(),
        number(summary.mean_steps, 1),
        number(summary.mean_failed_calls, 1),
        number(summary.mean_input_tokens, 0),
        number(summary.mean_output_tokens, 0),
        number(summary.mean_seconds, 1),
        format!("${:.2}", summary.total_cost_usd),
    ]
}
