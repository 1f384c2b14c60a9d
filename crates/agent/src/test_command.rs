//! Finds a project's usual command for testing or, failing that, for building. It is suggested, and never run.

use std::path::Path;

use nibiru_host::file;
use serde_json::Value;

/// A larger manifest is not read.
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// A file, what one of its lines must start with, and the command that it then stands for.
const MANIFESTS: [(&str, &str, &str); 14] = [
    ("Makefile", "test:", "make test"),
    ("Makefile", "check:", "make check"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "[tool.pytest", "pytest"),
    ("setup.cfg", "[tool:pytest]", "pytest"),
    ("conftest.py", "", "pytest"),
    ("tests/conftest.py", "", "pytest"),
    ("tox.ini", "[tox]", "tox"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "", "swift test"),
];
const LOCK_FILES: [(&str, &str); 3] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];

pub(crate) fn test_command(root: &Path) -> Option<String> {
    let fits = |name: &str, start: &str| {
        read(root, name)
            .is_some_and(|text| start.is_empty() || text.lines().any(|line| line.starts_with(start)))
    };
    let package: Value =
        read(root, "package.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let script = |name: &str| {
        // `npm init` writes a test script that only complains.
        package["scripts"][name].as_str().filter(|script| !script.contains("no test specified"))?;
        let manager = LOCK_FILES
            .iter()
            .find(|(lock, _)| root.join(lock).exists())
            .map_or("npm", |(_, manager)| manager);
        Some(format!("{manager} run {name}"))
    };
    script("test")
        .or_else(|| {
            MANIFESTS
                .iter()
                .find(|(name, start, _)| fits(name, start))
                .map(|(.., command)| command.to_string())
        })
        .or_else(|| script("build"))
}

fn read(root: &Path, name: &str) -> Option<String> {
    file::read_text(&root.join(name), MAX_MANIFEST_BYTES).ok()
}
