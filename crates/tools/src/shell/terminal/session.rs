//! One program on a pseudo-terminal, with an emulator that follows its screen.

use std::io;
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nibiru_host::process::{Child, Program, Pty};
use nibiru_host::sandbox::{self, Confinement};
use nibiru_host::{file, lock};
use regex::Regex;
use tokio::time::Instant;

use crate::Context;
use crate::shell::capture::tail;
use crate::shell::running::outcome;
use crate::shell::screen::{Screen, readable};
use crate::shell::state::Launch;
use crate::shell::{TaskHandle, TaskStatus};

const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(120).unwrap();
/// How much of the output since the last keys is kept, for `until` and for what has scrolled off.
const RECENT_BYTES: usize = 256 << 10;
const SAVE_EVERY: Duration = Duration::from_millis(100);
const TYPING_LIMIT: Duration = Duration::from_secs(5);
/// Line editors ask where the cursor is, and wait for the answer.
const CURSOR_QUERY: &[u8] = b"\x1b[6n";

pub(in crate::shell) struct Terminal {
    pub(super) task_id: String,
    pub(super) confinement: Option<Confinement>,
    pty: Pty,
    state: Mutex<State>,
}

struct State {
    emulator: vt100::Parser,
    /// The output since the model last saw the screen, as plain text.
    recent: Screen,
    last_output: Option<Instant>,
    /// What the model has typed since its last Enter.
    open_line: String,
    /// How it has ended.
    ending: Option<String>,
}

impl Terminal {
    pub(super) fn start(
        launch: &Launch,
        task: TaskHandle,
        name: String,
        context: &Context,
    ) -> io::Result<Arc<Self>> {
        let (pty, stdio) = Pty::open(ROWS.get(), COLUMNS.get())?;
        let argv = launch.interpreter.argv_on_terminal(&launch.script, &launch.command);
        let program = Program { argv: &argv, cwd: &context.cwd, env: &launch.env, stdio };
        let child = sandbox::spawn(context.confinement.as_ref(), program)?;
        let emulator = vt100::Parser::new(ROWS, COLUMNS, 0);
        let state = State {
            emulator,
            recent: Screen::default(),
            last_output: None,
            open_line: String::new(),
            ending: None,
        };
        let (task_id, confinement) = (task.id.clone(), context.confinement.clone());
        let terminal = Arc::new(Self { task_id, confinement, pty, state: Mutex::new(state) });
        tokio::spawn(terminal.clone().serve(child, task, name));
        Ok(terminal)
    }

    async fn serve(self: Arc<Self>, mut child: Child, task: TaskHandle, name: String) {
        // The file holds the screen, for the user to watch.
        let save = || _ = file::write_private(&task.output_file, self.screen().as_bytes());
        let (mut buffer, mut save_at) = (vec![0; 16 << 10], Some(Instant::now()));
        let exit = async {
            loop {
                tokio::select! {
                    length = self.pty.read(&mut buffer) => {
                        if let Some(answer) = self.take(&buffer[..length]) {
                            let _ = self.press(&answer).await;
                        }
                        save_at.get_or_insert_with(|| Instant::now() + SAVE_EVERY);
                        tokio::task::yield_now().await;
                    }
                    () = tokio::time::sleep_until(save_at.unwrap_or_else(Instant::now)), if save_at.is_some() => {
                        save_at = None;
                        save();
                    }
                    code = child.wait() => return code,
                }
            }
        };
        let (status, how) = outcome(exit, &task, None).await;
        if status == TaskStatus::Killed {
            child.end().await;
        }
        for _ in 0..RECENT_BYTES / buffer.len() {
            let length = self.pty.read_now(&mut buffer);
            self.take(&buffer[..length]);
        }
        save();
        let summary = format!("The program in the terminal \"{name}\" {how}");
        lock(&self.state).ending = Some(summary.clone());
        task.finish(status, summary);
    }

    /// Gives what the terminal must answer, if anything.
    fn take(&self, output: &[u8]) -> Option<String> {
        let state = &mut *lock(&self.state);
        state.emulator.process(output);
        state.recent.feed(output);
        if state.recent.text.len() > 2 * RECENT_BYTES {
            state.recent.text.drain(..RECENT_BYTES);
        }
        state.last_output = Some(Instant::now());
        let (row, column) = state.emulator.screen().cursor_position();
        memchr::memmem::find(output, CURSOR_QUERY).map(|_| format!("\x1b[{};{}R", row + 1, column + 1))
    }

    pub(in crate::shell) async fn press(&self, keys: &str) -> Result<(), String> {
        match tokio::time::timeout(TYPING_LIMIT, self.pty.write(keys.as_bytes())).await {
            Ok(written) => written.map_err(|error| format!("The keys could not be sent: {error}.")),
            Err(_) => Err("The program does not read its input, so only some of the keys were sent.".into()),
        }
    }

    /// The lines that `keys` would complete or go on with. A line that is typed in parts is judged whole.
    pub(super) fn lines_with(&self, keys: &str) -> String {
        format!("{}{keys}", lock(&self.state).open_line).replace('\r', "\n")
    }

    pub(super) async fn type_for_model(&self, keys: &str) -> Result<(), String> {
        let lines = self.lines_with(keys);
        lock(&self.state).open_line = lines.rsplit(['\n', '\x03']).next().unwrap_or_default().into();
        lock(&self.state).last_output = None;
        self.press(keys).await
    }

    pub(super) fn screen(&self) -> String {
        let state = lock(&self.state);
        let rows: Vec<_> =
            state.emulator.screen().rows(0, COLUMNS.get()).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().into()
    }

    pub(super) fn ending(&self) -> Option<String> {
        lock(&self.state).ending.clone()
    }

    /// For how long it has printed nothing. `None` if it has not printed since the last keys.
    pub(super) fn quiet_for(&self) -> Option<Duration> {
        lock(&self.state).last_output.map(|at| at.elapsed())
    }

    pub(super) fn has_printed(&self, pattern: &Regex) -> bool {
        pattern.is_match(&readable(&lock(&self.state).recent.text))
    }

    pub(super) fn asks_for_a_secret(&self) -> bool {
        self.pty.hides_input()
    }

    /// The screen, after up to `room` bytes of what has scrolled off it since the last look.
    pub(super) fn look(&self, room: usize) -> String {
        let screen = self.screen();
        let state = &mut *lock(&self.state);
        let recent = readable(&std::mem::take(&mut state.recent.text));
        let mut rows = 0;
        let is_on_screen = |line: &&str| {
            rows += line.chars().count().div_ceil(COLUMNS.get().into()).max(1);
            rows <= ROWS.get().into()
        };
        let mut gone: Vec<_> = recent.split('\n').rev().skip_while(is_on_screen).collect();
        gone.reverse();
        if gone.is_empty() || state.emulator.screen().alternate_screen() {
            return screen;
        }
        format!("[Scrolled off the screen:]\n{}\n[The screen:]\n{screen}", tail(&gone.join("\n"), room))
    }
}
