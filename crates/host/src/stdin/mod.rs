//! Reads what is piped into nibiru.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

pub use system::Stdin;

use crate::file;

/// How long a silent stdin is given before it is looked into.
const PATIENCE: Duration = Duration::from_secs(3);

/// `None` for a terminal. A slow command in a pipeline is waited for. But programs often start a child with
/// a pipe that they never write to or close, so where the input `is_optional`, such a pipe is given up on.
pub fn read_piped(limit: u64, is_optional: bool, tell: &dyn Fn(&str)) -> io::Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    if is_optional && system::is_silent_for(PATIENCE) {
        if !system::is_in_a_pipeline()? {
            tell(
                "nibiru: going on without stdin, which has been silent for 3 s. Add </dev/null to skip this wait.",
            );
            return Ok(None);
        }
        tell("nibiru: waiting for the input on stdin. If there is none, add </dev/null.");
    }
    let mut bytes = Vec::new();
    Stdin.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let fix = format!("it is over {} MB; save it in a file and name that in the prompt", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, fix));
    }
    Ok(Some(file::decode(&bytes).into()))
}
