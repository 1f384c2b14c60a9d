//! Lets the servers that a command has detached on purpose outlive nibiru.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::table::{self, Process};
use super::tree::Tree;
use crate::lock;

/// The commands that have exited, each with its output if something still writes there.
static CANDIDATES: Mutex<Vec<(Arc<Tree>, Option<OwnedFd>)>> = Mutex::new(Vec::new());
/// The processes that no tree ends any more.
pub(super) static SPARED: Mutex<Vec<table::Identity>> = Mutex::new(Vec::new());

pub(super) fn consider(tree: Arc<Tree>, output: Option<OwnedFd>) {
    lock(&CANDIDATES).push((tree, output));
}

/// Call it before [`end_all`](super::end_all), on a normal exit. Returns the id and the command line of each
/// process that has a session of its own, or ignores hang-ups as under `nohup`. Their children stay too.
pub fn spare_daemons() -> Vec<(u32, String)> {
    let candidates = std::mem::take(&mut *lock(&CANDIDATES));
    if candidates.is_empty() {
        return Vec::new();
    }
    let all = Tree::of_all(candidates.iter().map(|(tree, _)| &**tree));
    let members = all.members();
    // Under `nohup nibiru`, every child inherits that.
    let hang_ups_tell = !table::ignores_hang_ups(std::process::id());
    let is_detached = |process: &&Process| {
        !all.is_led_by(process.session) || hang_ups_tell && table::ignores_hang_ups(process.identity.pid)
    };
    let mut kept: HashSet<u32> =
        members.iter().filter(is_detached).map(|process| process.identity.pid).collect();
    while let Some(child) =
        members.iter().find(|it| kept.contains(&it.parent) && !kept.contains(&it.identity.pid))
    {
        kept.insert(child.identity.pid);
    }
    let spared: Vec<_> = members.iter().filter(|process| kept.contains(&process.identity.pid)).collect();
    lock(&SPARED).extend(spared.iter().map(|process| process.identity));
    if !spared.is_empty() {
        candidates.into_iter().filter_map(|(_, output)| output).for_each(drain);
    }
    let tops = spared.into_iter().filter(|process| !kept.contains(&process.parent));
    tops.map(|process| (process.identity.pid, table::command_line(process.identity.pid))).collect()
}

/// Without a reader, a server would die at its next line of output. This one ends when the last writer does.
fn drain(output: OwnedFd) {
    let _ = rustix::io::ioctl_fionbio(&output, false);
    let mut reader = Command::new("/bin/sh");
    reader
        .args(["-c", "trap '' HUP INT; exec cat"])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/");
    let _ = reader.stdin(output).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
