//! What the sandbox stopped, in words for the model.

use crate::lock;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

const KEPT: usize = 200;
const SHOWN: usize = 6;
pub const HOW_TO_ASK: &str = "If the task needs that, repeat the call with `dangerouslyDisableSandbox: true`, which \
    asks for approval. Do not look for a way around the sandbox.";

/// How refusals read in a command's output. The kernel makes some without the sandbox hearing of them.
const SIGNS: &[&str] =
    &["Read-only file system", "read-only file system", "EROFS", "Device or resource busy"];
const WEAK_SIGNS: &[&str] = &["ermission denied", "peration not permitted", "EACCES", "EPERM", "unreachable"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Blocked {
    /// A path outside the writable folders.
    Write(String),
    Protected(String),
    /// Something that no checkpoint covers, and of which no copy could be kept.
    LastCopy(String),
    Socket(String),
    /// A connection or a name look-up that did not use the proxy.
    Direct(String),
    /// A host or port, and why it was refused.
    Host(String, String),
    /// The rest are not refusals, but surprises that the model should know of.
    PortTaken(u16),
    Leftovers,
    Discarded,
    /// The backend cannot say what it refuses.
    Unwatched,
}

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<Blocked>>>);

impl Log {
    pub(super) fn note(&self, blocked: Blocked) {
        let mut log = lock(&self.0);
        // Python tries to cache each library that it imports, and does not mind failing.
        let is_noise = matches!(&blocked, Blocked::Write(path) if path.contains("__pycache__"));
        if !is_noise && !log.contains(&blocked) {
            if log.len() == KEPT {
                log.remove(KEPT / 2);
            }
            log.push(blocked);
        }
    }

    /// Those that the model should hear of.
    pub(super) fn refusals(&self, output: &str, failed: bool) -> Vec<String> {
        let log = lock(&self.0);
        let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        // Programs try many things that they can do without; those are not worth the model's attention.
        let mattered = failed || shows(SIGNS) || shows(WEAK_SIGNS);
        let always_matters = |blocked: &Blocked| match blocked {
            // `git diff` refreshes the index if it can.
            Blocked::Protected(path) => !path.ends_with("/index.lock"),
            other => matches!(other, Blocked::Host(..) | Blocked::LastCopy(_)),
        };
        let refusals = log.iter().filter(|blocked| mattered || always_matters(blocked));
        let mut refusals: Vec<String> = refusals.filter_map(Blocked::refusal).collect();
        if refusals.len() > SHOWN {
            let left_out = refusals.len() - SHOWN;
            refusals.splice(SHOWN / 2..SHOWN / 2 + left_out, [format!("{left_out} more")]);
        }
        if refusals.is_empty() && (shows(SIGNS) || shows(WEAK_SIGNS) && log.contains(&Blocked::Unwatched)) {
            refusals
                .push("probably what failed above: it limits writes, denied files and the network".into());
        }
        refusals
    }

    pub(super) fn explain(&self, output: &str, failed: bool) -> Option<String> {
        let refusals = self.refusals(output, failed);
        let mut notes: Vec<String> = lock(&self.0).iter().filter_map(Blocked::remark).collect();
        if !refusals.is_empty() {
            notes.insert(0, format!("The sandbox blocked:\n- {}\n{HOW_TO_ASK}", refusals.join("\n- ")));
        } else if failed && output.contains("/tmp/") && output.contains("No such file") {
            notes.push("In the sandbox, a file that another program left in /tmp shows only once a command names it.".into());
        } else if failed && output.contains("No such process") {
            notes.push(
                "A sandboxed command sees only its own processes. Use TaskStop for a background task.".into(),
            );
        }
        (!notes.is_empty()).then(|| notes.join("\n"))
    }
}

impl Blocked {
    fn refusal(&self) -> Option<String> {
        let text = match self {
            Self::Write(path) => format!("writing {path}, which is read-only here ($TMPDIR is writable)"),
            Self::Protected(path) => {
                format!("changing {path}, which is protected or holds something that is")
            }
            Self::LastCopy(path) => format!("destroying {path}, as no copy of it could be kept for a rewind"),
            Self::Socket(path) => format!("the socket {path}"),
            Self::Direct(what) => format!("{what}: only programs that honour HTTPS_PROXY reach the network"),
            Self::Host(host, why) => format!("connecting to {host}: {why}"),
            Self::PortTaken(_) | Self::Leftovers | Self::Discarded | Self::Unwatched => return None,
        };
        Some(text.replace(char::is_control, "?"))
    }

    fn remark(&self) -> Option<String> {
        match self {
            Self::PortTaken(port) => {
                Some(format!("Port {port} is in use outside the sandbox, so the user cannot open this server on it."))
            }
            Self::Discarded => Some("In plan mode, what this command wrote in the project was thrown away.".into()),
Self::Leftovers => Some(
                "Processes are still running in this command's sandbox. Later commands can reach their ports, but \
                 cannot see or kill them; `run_in_background` gives a task that you can stop."
                    .into(),
            ),
            _ => None,
        }
    }
}
