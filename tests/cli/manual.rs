//! Keeps the manual true: its limits come from the code, and its links lead somewhere.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The source of a module that is named as `CRATE/PATH`, or as `src/PATH` in the binary.
fn source_of(module: &str) -> String {
    let path = match module.split_once('/').unwrap() {
        ("src", _) => module.to_owned(),
        (name, path) => format!("crates/{name}/src/{path}"),
    };
    let read = |end| read_to_string(in_repository(&format!("{path}{end}")));
    read(".rs").or_else(|_| read("/mod.rs")).unwrap_or_else(|_| panic!("there is no module {module}"))
}

/// Takes what limits are written with: numbers, `*` and `<<`.
fn evaluate(expression: &str) -> u64 {
    match (expression.split_once("<<"), expression.split_once('*')) {
        (Some((number, bits)), _) => evaluate(number) << evaluate(bits),
        (_, Some((left, right))) => evaluate(left) * evaluate(right),
        _ => {
            expression.trim().replace('_', "").parse().unwrap_or_else(|_| panic!("cannot read {expression}"))
        }
    }
}

fn with_commas(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", with_commas(number / 1000), number % 1000)
    }
}

fn size(bytes: u64) -> String {
    let unit = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)]
        .into_iter()
        .find(|(_, it)| bytes.is_multiple_of(*it));
    let (name, size) = unit.unwrap_or(("bytes", 1));
    format!("{} {name}", with_commas(bytes / size))
}

fn time(milliseconds: u64) -> String {
    let units = [("days", 86_400_000), ("minutes", 60_000)];
    match units.into_iter().find(|(_, unit)| milliseconds > *unit && milliseconds.is_multiple_of(*unit)) {
        Some((name, unit)) => format!("{} {name}", milliseconds / unit),
        None => format!("{} s", milliseconds as f64 / 1000.0),
    }
}

/// The value of a constant, or of a field's default, in words. `name` may end in `:bytes`, for a size whose name does not say so.
fn value_of(name: &str, source: &str) -> String {
    let constant = name.trim_end_matches(":bytes");
    let of_constant = || source.split_once(&format!("const {constant}:"))?.1.split(['=', ';']).nth(1);
    let of_field =
        || source.split_once("fn default()")?.1.split_once(&format!(" {constant}:"))?.1.split(',').next();
    let expression = of_constant().or_else(of_field).unwrap_or_else(|| panic!("{constant} is gone"));
    let argument_of = |call| Some(evaluate(expression.split_once(call)?.1.trim_end_matches(')')));
    match (argument_of("from_secs("), argument_of("from_millis(")) {
        (Some(seconds), _) => time(1000 * seconds),
        (_, Some(milliseconds)) => time(milliseconds),
        _ if name.ends_with("_MS") => time(evaluate(expression)),
        _ if name.to_lowercase().contains("bytes") => size(evaluate(expression)),
        _ => with_commas(evaluate(expression)),
    }
}

/// In `data/limits.md`, `{MODULE NAME}` stands for a constant, and `{NAME}` for another of the same module.
#[test]
fn the_page_of_limits_is_current() {
    let mut parts = include_str!("data/limits.md").split('{');
    let (mut page, mut source) = (parts.next().unwrap().to_owned(), String::new());
    for part in parts {
        let (mut name, text) = part.split_once('}').unwrap();
        if let Some((module, constant)) = name.split_once(' ') {
            (source, name) = (source_of(module), constant);
        }
        page += &(value_of(name, &source) + text);
    }
    nibiru_testkit::assert_is_current("docs/reference/limits.md", &page);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let reference = in_repository("docs/reference").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in
        reference.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/guide.md"].map(in_repository))
    {
        let text = read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !heading.is_empty() && !read_to_string(&target).is_ok_and(has_heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
