//! The loop: wait for a key, a message or a job, apply it, and draw when a frame is due.

mod asks;
mod draw;
mod effects;
mod events;
mod footer;
mod input;
mod notify;
mod title;

use std::io;
use std::time::{Duration, Instant};

use crate::Exit;
use asks::Asks;
use crossterm::event::KeyEvent;
use futures_util::StreamExt;
use input::Again;
use nibiru_host::Env;
use nibiru_host::signals::Signal;
use nibiru_protocol::{Client, Message};
use notify::Attention;

use crate::screen::Screen;
use crate::terminal::{Input, Terminal};
use crate::text::Palette;
use crate::transcript::Printer;
use crate::ui::Ui;
use crate::{Options, screens, sleep_until, status_line};

/// Events are drawn no more often than this. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(33);
/// A flood of updates must leave room for keys.
const EVENTS_AT_ONCE: usize = 256;

pub(crate) struct App {
    terminal: Terminal,
    client: Client,
    ui: Ui,
    printer: Printer,
    /// The screens that the user has opened. They cover the agent's questions.
    screens: Vec<Box<dyn Screen>>,
    asks: Asks,

    attention: Attention,
    /// A key that does more if it comes again.
    again: Option<Again>,
    /// A key that waits for the paths that it picks from.
    postponed: Option<KeyEvent>,
    /// What the terminal has said of its background.
    palette: Option<Palette>,
    plain: bool,
    shows_keys: bool,
    shows_todos: bool,
    last_frame: Instant,
    next_frame: Option<Instant>,
    last_refresh: Instant,
}

impl App {
    pub(crate) async fn new(mut client: Client, env: Env, options: Options) -> io::Result<Self> {
        let (terminal, now) = (Terminal::open(&env)?, Instant::now());
        let Some(Message::Snapshot { version: nibiru_protocol::VERSION, view }) = client.next().await else {
            return Err(io::Error::other("the session has ended, or belongs to another release of nibiru"));
        };
        let mut app = Self {
            ui: Ui::new(*view, client.requests.clone(), env),
            terminal,
            client,
            printer: Printer::default(),
            screens: Vec::new(),
            asks: Asks::default(),
            attention: Attention::default(),
            again: None,
            postponed: None,
            palette: None,
            plain: options.plain,
            shows_keys: false,
            shows_todos: true,
            last_frame: now,
            next_frame: Some(now),
            last_refresh: now,
        };
        app.ui.options = options.clone();
        app.catch_up();
        screens::welcome::begin(&mut app.ui, options);
        Ok(app)
    }

    pub(crate) async fn run(mut self) -> io::Result<Exit> {
        let outcome = match self.serve().await {
            // A terminal that has hung up may fail a write before the signal comes.
            Err(error) if self.outlives_terminal() && error.raw_os_error().is_some() => Ok(Exit::Detached),
            outcome => outcome,
        };
        let ends_session = matches!(outcome, Ok(Exit::Ended(0)))
            || !self.ui.options.is_attached && !matches!(outcome, Ok(Exit::Detached | Exit::Attach(_)));
        self.leave(ends_session).await;
        outcome
    }

    /// A closed window is the user's own doing, but a dropped connection is not.
    fn outlives_terminal(&self) -> bool {
        let Options { is_attached, can_detach, .. } = self.ui.options;
        is_attached
            || can_detach && self.ui.env.get("SSH_CONNECTION").is_some() && self.ui.resumable_id().is_some()
    }

    async fn serve(&mut self) -> io::Result<Exit> {
        loop {
            if let Some(code) = self.apply_effects().await? {
                return Ok(code);
            }
            let held_until = self.ui.link.holds_keys();
            if let Some(key) = self.postponed.take_if(|_| held_until.is_none()) {
                self.key(key);
                continue;
            }
            if self.next_frame.is_some_and(|due| due <= Instant::now())
                && held_until.is_none()
                && !self.terminal.has_input()
            {
                self.draw()?;
            }
            tokio::select! {
                biased;
                input = self.terminal.next(), if held_until.is_none() => match input? {
                    Input::End(Signal::HangUp) if self.outlives_terminal() => return Ok(Exit::Detached),
                    Input::End(signal) => return Ok(Exit::Ended(u8::try_from(signal.exit_code()).unwrap_or(1))),
                    input => {
                        self.input(input);
                        self.next_frame = Some(Instant::now());
                    }
                },
                Some(then) = self.ui.jobs.next() => then(&mut self.ui),
                () = sleep_until(self.ui.status_line.due) => status_line::run(&mut self.ui, self.terminal.size()),
                () = sleep_until(held_until.or(self.next_frame)) => {}
                message = self.client.next() => match message {
                    Some(message) => self.messages(message),
                    None if self.ui.options.is_attached => {
                        self.ui.say("The session has been stopped.");
                        return Ok(Exit::Ended(0));
                    }
                    None => self.ui.fail("the session ended unexpectedly; `nibiru -c` continues it"),
                },
            }
            let soon = self.last_frame + FRAME;
            self.next_frame = Some(self.next_frame.map_or(soon, |due| due.min(soon)));
        }
    }
}
