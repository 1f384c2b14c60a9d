//! The terminal itself: what comes from it, what is drawn on it, and giving it back intact.

mod decode;
mod keyboard;
mod modes;
mod renderer;
mod source;

use std::io;
use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;
pub use modes::reset_sequence;
use nibiru_host::Env;
use nibiru_host::signals::Signal;

use crate::text::Line;
use crate::view::View;
pub(crate) use decode::Reply;
use renderer::Renderer;
pub(crate) use renderer::Size;
use source::Source;

/// The background colour, the keyboard protocol, and the terminal's name and kind. No frame waits for the answers.
const QUERIES: &str = "\x1b]11;?\x1b\\\x1b[?u\x1b[>0q\x1b[c";
/// By then the answers have come, even over a slow link.
const ANSWER_TIME: Duration = Duration::from_millis(500);
/// Variables that only terminals set which rewrap their rows on a resize.
const REWRAPPING: [&str; 8] = [
    "TMUX",
    "STY",
    "TERM_PROGRAM",
    "LC_TERMINAL",
    "VTE_VERSION",
    "KONSOLE_VERSION",
    "WT_SESSION",
    "ALACRITTY_WINDOW_ID",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Input {
    Key(KeyEvent),
    Paste(String),
    Focus(bool),
    Reply(Reply),
    /// The size changed, or the process was continued.
    Repaint,
    /// The process was told to end.
    End(Signal),
}

pub(crate) struct Terminal {
    source: Source,
    size: Size,
    inline: Renderer,
    /// The size at which `inline` was last drawn.
    inline_size: Size,
    full_screen: Option<(Renderer, Size)>,
    /// When in doubt it is false: a stale row may then stay after a resize, but no history is erased.
    rewraps: bool,
    /// Goes out behind the next frame.
    postscript: String,
    title: String,
    /// Until when answers to the queries may still come.
    answers_due: Option<Instant>,
}

impl Terminal {
    pub(crate) fn open(env: &Env) -> io::Result<Self> {
        let size = measure();
        let is_dumb = env.get("TERM") == Some("dumb");
        let terminal = Self {
            source: Source::open()?,
            size,
            inline: Renderer::default(),
            inline_size: size,
            full_screen: None,
            title: String::new(),
            rewraps: REWRAPPING.iter().any(|name| env.get(name).is_some()),
            postscript: if is_dumb { "" } else { QUERIES }.to_owned(),
            answers_due: (!is_dumb).then(|| Instant::now() + ANSWER_TIME),
        };
        modes::enter()?;
        if !is_dumb {
            modes::turn_on(modes::BRACKETED_PASTE)?;
            modes::turn_on(modes::FOCUS_REPORTS)?;
        }
        Ok(terminal)
    }

    /// Cancel-safe.
    pub(crate) async fn next(&mut self) -> io::Result<Input> {
        let input = self.source.next().await?;
        match &input {
            // A shell resets the line settings of a job that it has stopped.
            Input::Repaint => modes::enter()?,
            Input::Reply(Reply::Last) => self.answers_due = None,
            Input::Reply(Reply::KittyKeys) => modes::turn_on(modes::KITTY_KEYS)?,
            Input::Reply(Reply::Name(name)) => {
                self.rewraps = !name.starts_with("XTerm");
                modes::turn_on(modes::XTERM_KEYS)?;
            }
            _ => {}
        }
        Ok(input)
    }

    /// Whether [`Self::next`] would return at once, so that a frame can wait for a run of keys to end.
    pub(crate) fn has_input(&self) -> bool {
        self.source.has_input()
    }

    pub(crate) fn size(&self) -> Size {
        self.size
    }

    /// Call it before laying out a frame: a resize may be ahead of its signal.
    pub(crate) fn measure(&mut self) -> Size {
        self.size = measure();
        self.size
    }

    /// Prints `settled` for good, and puts `live` below it in place of the last `live`.
    pub(crate) fn draw(&mut self, settled: Vec<Line>, live: View) -> io::Result<()> {
        let mut frame = self.return_inline()?;
        frame += &self.inline.draw(settled, live, self.size);
        self.send(frame)
    }

    /// Draws on the alternate screen, until the next [`Self::draw`].
    pub(crate) fn draw_full_screen(&mut self, view: View) -> io::Result<()> {
        modes::turn_on(modes::ALTERNATE_SCREEN)?;
        let mut frame = String::new();
        if self.full_screen.take_if(|(_, size)| *size != self.size).is_some() {
            frame.push_str("\x1b[H");
        }
        let (renderer, _) = self.full_screen.get_or_insert_with(|| (Renderer::default(), self.size));
        frame += &renderer.draw(Vec::new(), view, self.size);
        self.send(frame)
    }

    /// Sends a sequence that draws nothing, such as a bell, with the next frame.
    pub(crate) fn signal(&mut self, sequence: &str) {
        self.postscript.push_str(sequence);
    }

    /// It goes out with the next frame. It must hold no control character.
    pub(crate) fn set_title(&mut self, title: Option<String>) -> io::Result<()> {
        let Some(title) = title.filter(|title| *title != self.title) else { return Ok(()) };
        self.signal(&format!("\x1b]2;{title}\x1b\\"));
        self.title = title;
        modes::turn_on(modes::OWN_TITLE)
    }

    /// Erases the live rows, so that the next frame draws them afresh.
    pub(crate) fn erase(&mut self) -> io::Result<()> {
        let frame = self.return_inline()? + &self.inline.erase(None);
        self.inline.forget_cursor();
        modes::write(&frame)
    }

    /// Call it before a quick exit, or the shell would get the answers to the queries as typing.
    pub(crate) async fn await_answers(&mut self) {
        while let Some(due) = self.answers_due.filter(|due| Instant::now() < *due) {
            let _ = tokio::time::timeout_at(due.into(), self.next()).await;
        }
    }

    /// Lends the terminal to another program, such as an editor, while `job` runs.
    pub(crate) async fn lend<T>(&mut self, job: impl Future<Output = T>) -> io::Result<T> {
        self.erase()?;
        modes::leave();
        let outcome = job.await;
        self.title.clear();
        self.source.forget_interrupts()?;
        modes::enter()?;
        Ok(outcome)
    }

    /// Stops the job as Ctrl+Z does in a shell, and returns after `fg`.
    pub(crate) async fn suspend(&mut self) -> io::Result<()> {
        self.lend(async { nibiru_host::terminal::suspend() }).await?
    }

    fn return_inline(&mut self) -> io::Result<String> {
        if !modes::is_entered() {
            // A task has panicked, and its report is on the screen. The session goes on below that.
            modes::enter()?;
            self.inline = Renderer::default();
        }
        if self.full_screen.take().is_some() {
            modes::turn_off(modes::ALTERNATE_SCREEN)?;
            self.inline.forget_cursor();
        }
        let resized = std::mem::replace(&mut self.inline_size, self.size) != self.size;
        Ok(if resized { self.inline.erase(self.rewraps.then_some(self.size.columns)) } else { String::new() })
    }

    fn send(&mut self, frame: String) -> io::Result<()> {
        modes::write(&(frame + &std::mem::take(&mut self.postscript)))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if modes::is_entered() {
            let _ = self.erase();
        }
        modes::leave();
    }
}

fn measure() -> Size {
    let (columns, rows) = nibiru_host::terminal::size().unwrap_or((80, 24));
    Size { columns, rows }
}
