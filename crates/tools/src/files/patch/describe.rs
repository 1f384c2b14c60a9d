//! Writes changes as a patch that can fit in only one way.

use std::path::Path;

use nibiru_code::Revision;
use nibiru_host::diff::{DiffOp, DiffTag, diff, group_diff_ops};

const LEAST_CONTEXT: usize = 1;

/// A patch that makes these revisions of existing files. `None` if they change nothing.
pub fn describing(revisions: &[Revision], cwd: &Path) -> Option<String> {
    let section = |revision: &Revision| {
        let hunks = hunks(revision.before.as_deref()?, revision.after.as_deref()?);
        let name = revision.path.strip_prefix(cwd).unwrap_or(&revision.path).display();
        (!hunks.is_empty()).then(|| format!("*** Update File: {name}\n{hunks}"))
    };
    let sections: String = revisions.iter().filter_map(section).collect();
    (!sections.is_empty()).then(|| format!("*** Begin Patch\n{sections}*** End Patch\n"))
}

fn hunks(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let operations = diff(&old, &new, None);
    let is_unique = |group: &Vec<DiffOp>| {
        let quoted: Vec<_> =
            group.iter().flat_map(|operation| &old[operation.old_range()]).copied().collect();
        !quoted.is_empty() && old.windows(quoted.len()).filter(|lines| *lines == quoted).count() == 1
    };
    let mut context = LEAST_CONTEXT;
    let groups = loop {
        let groups = group_diff_ops(operations.clone(), context);
        if context >= old.len() || groups.iter().all(is_unique) {
            break groups;
        }
        context *= 2;
    };
    let mut text = String::new();
    for group in groups {
        text += "@@\n";
        for operation in group {
            let (mark, added) =
                if operation.tag() == DiffTag::Equal { (' ', 0..0) } else { ('-', operation.new_range()) };
            text.extend(old[operation.old_range()].iter().map(|line| format!("{mark}{line}\n")));
            text.extend(new[added].iter().map(|line| format!("+{line}\n")));
        }
    }
    text
}
