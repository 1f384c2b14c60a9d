//! Reads a line that must not show on the terminal.

use std::io::{self, IsTerminal, Read};

const MAX_PIPED_BYTES: u64 = 64 << 10;
pub(crate) const CTRL_C: u8 = 3;

/// All that is piped in, or one line that is typed. On a terminal, `prompt` is called once typing no longer shows, and Ctrl+C gives `None`.
pub fn read_secret(prompt: impl FnOnce()) -> io::Result<Option<String>> {
    let stdin = io::stdin();
    if !stdin.is_terminal() {
        let mut bytes = Vec::new();
        stdin.lock().take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_PIPED_BYTES {
            return Err(io::Error::other("stdin holds over 64 KiB; pipe in the key alone"));
        }
        return Ok(Some(crate::file::decode(&bytes).trim().into()));
    }
    let line = crate::terminal::read_unseen(prompt)?;
    Ok((!line.contains(&CTRL_C)).then(|| String::from_utf8_lossy(&line).trim().into()))
}
