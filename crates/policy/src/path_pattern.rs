//! The path patterns of `Read(...)` and `Edit(...)`: gitignore syntax after an anchor.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use nibiru_host::platform::windows_path;

use crate::paths::{Resolved, both_names, normalize};
use crate::wildcard::NamePattern;
use crate::{Behavior, Setup};

#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    /// The folders that `segments` start from: the anchor with the pattern's leading plain names.
    pub bases: Vec<PathBuf>,
    segments: Vec<Segment>,
    /// A deny or ask rule, which is read widely and in any case where an allow rule is read narrowly.
    restricts: bool,
}

#[derive(Debug, Clone)]
enum Segment {
    Name(NamePattern),
    AnyDepth,
}

impl PathPattern {
    pub(crate) fn new(pattern: &str, anchor: &Path, behavior: Behavior, setup: &Setup) -> Self {
        let pattern = &if cfg!(windows) { windows_path::rule_pattern(pattern) } else { pattern.into() };
        let restricts = behavior != Behavior::Allow;
        let (drives, on_a_drive) = if cfg!(windows) && pattern.starts_with("//") {
            windows_path::rule_roots(pattern)
        } else {
            Default::default()
        };
        let (anchor, rest, may_float) = match pattern.as_str() {
            _ if let [first, ..] = &drives[..] => (Path::new(first), on_a_drive, false),
            "~" => (&*setup.places.home, "", false),
            _ if pattern.starts_with("~/") => (&*setup.places.home, &pattern[2..], false),
            _ if pattern.starts_with("//") => (Path::new("/"), &**pattern, false),
            _ if pattern.starts_with('/') => (anchor, &**pattern, false),
            _ => (&*setup.places.start, &**pattern, restricts || !pattern.starts_with("./")),
        };
        let mut parts: Vec<&str> = rest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let floats = match parts.as_slice() {
            [".."] | ["..", _] => false,
            [_] => may_float,
            [_, "**"] => may_float && restricts,
            _ => false,
        };
        if floats {
            parts.insert(0, "**");
        }
        if !restricts && rest.ends_with('/') {
            parts.push("**");
        }
        parts.dedup_by(|a, b| *a == "**" && *b == "**");
        let plain: Vec<String> = parts.iter().map_while(|part| NamePattern::new(part).literal()).collect();
        let extend =
            |anchor: &Path| normalize(&plain.iter().fold(anchor.to_owned(), |path, name| path.join(name)));
        let mut bases: Vec<PathBuf> = both_names(anchor).iter().map(|anchor| extend(anchor)).collect();
        // A link above the last plain name is the system's business, as `/tmp` is on macOS.
        let resolved = Resolved::new(&extend(anchor));
        bases.push(if restricts || anchor.parent().is_none() { resolved.real } else { extend(anchor) });
        if restricts && may_float && parts.first() == Some(&"**") {
            bases.extend(setup.working_directories.iter().flat_map(|folder| both_names(folder)));
        }
        bases.extend(drives.iter().map(|drive| extend(drive.as_ref())));
        bases.sort();
        bases.dedup();
        let segment = |part: &&str| {
            if *part == "**" { Segment::AnyDepth } else { Segment::Name(NamePattern::new(part)) }
        };
        Self { bases, segments: parts[plain.len()..].iter().map(segment).collect(), restricts }
    }

    /// Whether the pattern covers the path. A deny needs one of its names to match; an allow needs link and target.
    pub(crate) fn covers(&self, path: &Resolved) -> bool {
        match self.restricts {
            true => path.names.iter().any(|name| self.matches(name)),
            false => self.matches(&path.entry) && self.matches(&path.real),
        }
    }

    /// Whether the pattern matches this name, or a folder above it.
    pub(crate) fn matches(&self, path: &Path) -> bool {
        let is_plain = |segment: &Segment| matches!(segment, Segment::Name(name) if name.literal().is_some());
        self.bases.iter().filter_map(|base| self.below(base, path)).any(|names| {
            let mut reached = self.start();
            for name in names {
                if reached[self.segments.len()]
                    && (self.restricts || self.segments.last().is_none_or(is_plain))
                {
                    return true;
                }
                reached = self.advance(&reached, name);
            }
            reached[self.segments.len()]
        })
    }

    /// Whether the pattern could match something inside this folder.
    pub(crate) fn reaches_into(&self, folder: &Path) -> bool {
        self.bases.iter().any(|base| match self.below(base, folder) {
            None => self.below(folder, base).is_some(),
            Some(names) => {
                names.fold(self.start(), |reached, name| self.advance(&reached, name)).contains(&true)
            }
        })
    }

    /// Whether each base is itself all that the pattern matches.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.segments.as_slice(), [] | [Segment::AnyDepth])
    }

    fn below<'a>(&self, base: &Path, path: &'a Path) -> Option<std::path::Iter<'a>> {
        let mut names = path.iter();
        let same = |a: &OsStr, b: &OsStr| a == b || self.restricts && is_same_in_any_case(a, b);
        base.iter().all(|own| names.next().is_some_and(|name| same(own, name))).then_some(names)
    }

    /// For each count of segments, whether that many can match the names so far.
    fn start(&self) -> Vec<bool> {
        let mut reached = vec![false; self.segments.len() + 1];
        reached[0] = true;
        self.skip_empty(reached)
    }

    fn advance(&self, reached: &[bool], name: &OsStr) -> Vec<bool> {
        let (name, mut next) = (name.to_string_lossy(), vec![false; reached.len()]);
        for (at, segment) in self.segments.iter().enumerate().filter(|(at, _)| reached[*at]) {
            match segment {
                Segment::AnyDepth => next[at] = true,
                Segment::Name(pattern) => next[at + 1] |= pattern.matches(&name, self.restricts),
            }
        }
        self.skip_empty(next)
    }

    fn skip_empty(&self, mut reached: Vec<bool>) -> Vec<bool> {
        for (at, segment) in self.segments.iter().enumerate() {
            reached[at + 1] |= reached[at] && matches!(segment, Segment::AnyDepth);
        }
        reached
    }
}

pub(crate) fn is_same_in_any_case(a: &OsStr, b: &OsStr) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_string_lossy().to_lowercase() == b.to_string_lossy().to_lowercase()
}
