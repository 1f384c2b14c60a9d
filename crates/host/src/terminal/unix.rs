//! The terminal that is standard output: its keyboard, its size and its line settings.

use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitStatus;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, kill_current_process_group};
use rustix::stdio::stdout;
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::Env;

/// It is left blocking, since the shell and an editor share it: a read follows a successful poll.
pub struct Keys(AsyncFd<File>);

impl Keys {
    pub fn open() -> io::Result<Self> {
        let file = readable()?;
        // SAFETY: the file owns its descriptor, and nothing replaces the file while it is registered.
        #[allow(unsafe_code)]
        Ok(Self(unsafe { AsyncFd::register_with_interest(file, Interest::READABLE) }?))
    }

    /// `None` if nothing has been typed.
    pub fn try_read(&self, buffer: &mut [u8]) -> Option<io::Result<usize>> {
        let mut file = self.0.get_ref();
        let ready = poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec::default()));
        ready.is_ok_and(|ready| ready > 0).then(|| file.read(buffer))
    }

    /// Returns when [`Self::try_read`] is worth another try.
    pub async fn wait(&self) -> io::Result<()> {
        self.0.readable().await.map(|mut ready| ready.clear_ready())
    }
}

/// The line settings as they were found.
#[derive(Clone)]
pub struct LineSettings(Termios);

impl LineSettings {
    pub fn current() -> io::Result<Self> {
        Ok(Self(termios::tcgetattr(stdout())?))
    }

    pub fn enter_raw_mode(&self) -> io::Result<()> {
        let mut raw = self.clone();
        raw.0.make_raw();
        raw.restore()
    }

    pub fn restore(&self) -> io::Result<()> {
        Ok(termios::tcsetattr(stdout(), OptionalActions::Now, &self.0)?)
    }
}

/// The columns and the rows, if the terminal knows them.
pub fn size() -> Option<(usize, usize)> {
    let size = termios::tcgetwinsize(stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

/// Stops the job as Ctrl+Z does in a shell, and returns after `fg`.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}

/// The controlling terminal, wherever the standard streams lead.
pub fn open_controlling() -> io::Result<File> {
    File::open("/dev/tty")
}

/// Runs an editor on the terminal. `editor` may hold arguments, as `code --wait` does, so a shell reads it.
pub async fn edit(editor: &str, path: &Path, env: &Env) -> io::Result<ExitStatus> {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(path).env_clear().envs(env.iter());
    command.stdin(readable()?).status().await
}

/// One line that is typed without showing, with any Ctrl+C in it.
pub(crate) fn read_unseen(prompt: impl FnOnce()) -> io::Result<Vec<u8>> {
    let stdin = io::stdin();
    let usual = termios::tcgetattr(&stdin)?;
    let mut hidden = usual.clone();
    // Ctrl+C ends the line instead of the process, so that the echo is always switched back on.
    hidden.local_modes -= LocalModes::ECHO | LocalModes::ISIG;
    hidden.local_modes |= LocalModes::ECHONL;
    hidden.special_codes[SpecialCodeIndex::VEOL] = crate::secret_input::CTRL_C;
    termios::tcsetattr(&stdin, OptionalActions::Now, &hidden)?;
    prompt();
    let line = stdin.lock().fill_buf().map(<[u8]>::to_vec);
    termios::tcsetattr(&stdin, OptionalActions::Now, &usual)?;
    line
}

/// Standard input may be a pipe that held the prompt. The terminal is open for reading on output too.
fn readable() -> io::Result<File> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let terminal = if stdin.is_terminal() { stdin.as_fd() } else { stdout.as_fd() };
    Ok(File::from(terminal.try_clone_to_owned()?))
}
