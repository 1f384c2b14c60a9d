//! The spellings of a Windows path.

use std::path::Path;

use nibiru_host::platform::windows_path::{canonical, hazard, rule_pattern, rule_roots, without_nul_files};

use crate::{Check, Target, seeds};

pub const TARGETS: &[Target] = &[Target {
    name: "windows-path",
    sources: &["host/src/platform/windows_path.rs"],
    seeds: || seeds([r"\\?\UNC\a\b", r"\??\c:\a. \b::$DATA", "/c/a/../NUL.txt", "c:a", r"\\.\pipe\a", "a 2>nul"]),
    prepare,
}];

fn prepare(_: &Path) -> Check {
    Box::new(|input| {
        let text = String::from_utf8_lossy(input);
        let path = canonical(&text);
        // A path is judged in this form, and may be put into it again on its way to the disk.
        assert_eq!(canonical(&path), path, "{text:?} has two canonical forms");
        hazard(&text);
        rule_roots(&rule_pattern(&text));
        without_nul_files(&text);
    })
}
