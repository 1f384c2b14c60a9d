//! What needs the terminal itself: lending it out, and leaving it.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use nibiru_host::process::find_program;
use nibiru_host::signals::Signal;
use nibiru_protocol::request::{Refresh, Run};
use nibiru_protocol::{CloseReason, Command, Message};

use super::App;
use crate::terminal::Input;
use crate::ui::{Effect, Ui};
use crate::view::View;
use crate::{format, sleep_until};

/// How long the session may take to end, hooks included.
const CLOSING_TIME: Duration = Duration::from_secs(60);
const NAMED_FILES: usize = 10;

impl App {
    /// Returns something once the user leaves.
    pub(super) async fn apply_effects(&mut self) -> io::Result<Option<crate::Exit>> {
        while let Some(effect) = self.ui.effects.pop_front() {
            match effect {
                Effect::Open(screen) => self.screens.push(screen),
                Effect::CloseAll => self.screens.clear(),
                Effect::Signal(sequence) => self.terminal.signal(&sequence),
                Effect::Redraw => self.terminal.erase()?,
                Effect::Suspend => self.terminal.suspend().await?,
                Effect::Edit(path, then) => match self.terminal.lend(edit(&path, &self.ui)).await? {
                    Ok(()) => then(&mut self.ui),
                    Err(problem) => self.ui.complain(problem),
                },
                Effect::Exit(outcome) => return outcome.map(Some).map_err(io::Error::other),
            }
        }
        Ok(None)
    }

    /// Leaves the conversation on the screen, with the way back to it if it has ended.
    pub(super) async fn leave(mut self, ends_session: bool) {
        self.asks.clear();
        if ends_session {
            self.end_session().await;
        } else {
            // What was just sent, such as the prompt of `/bg`, must arrive before the connection closes.
            let _ = tokio::time::timeout(Duration::from_secs(1), self.client.call(Refresh)).await;
        }
        let area = self.area();
        let settled = self.take_settled(&area);
        // The terminal may have gone.
        let _ = self.terminal.draw(settled, View::default());
        self.terminal.await_answers().await;
    }

    async fn end_session(&mut self) {
        self.ui.post(Run { command: Command::Close(CloseReason::Exit) });
        let deadline = Instant::now() + CLOSING_TIME;
        loop {
            tokio::select! {
                message = self.client.next() => match message {
                    Some(Message::Update(update)) => self.apply(&update),
                    Some(_) => {}
                    None => break,
                },
                () = sleep_until(Some(deadline)) => break,
                () = impatience(&mut self.terminal) => break,
            }
        }
        self.ui.session.chat.stop();
        farewell(&mut self.ui);
    }
}

/// Returns when the user presses Ctrl+C, or a signal asks again to end.
async fn impatience(terminal: &mut crate::terminal::Terminal) {
    use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
    // A signal to the process group comes a second time, passed on by the process that the shell waits for.
    let echoes_until = Instant::now() + Duration::from_millis(100);
    loop {
        match terminal.next().await {
            Ok(Input::Key(key)) if key == KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL) => return,
            // A terminal that has hung up says so for ever.
            Ok(Input::End(Signal::HangUp)) | Err(_) => std::future::pending().await,
            Ok(Input::End(_)) if Instant::now() > echoes_until => return,
            Ok(_) => {}
        }
    }
}

fn farewell(ui: &mut Ui) {
    let mut files: Vec<String> =
        ui.chat().turns().flat_map(|turn| &turn.changes).map(|it| ui.folders().show(&it.path)).collect();
    files.sort();
    files.dedup();
    let more = files.split_off(files.len().min(NAMED_FILES)).len();
    let mut text = Vec::new();
    if !files.is_empty() {
        let more = if more > 0 { format!(" and {}", format::count(more, "other")) } else { String::new() };
        text.push(format!("Changed {}{more}", files.join(", ")));
    }
    if let Some(id) = ui.resumable_id() {
        text.push(format!("To resume: nibiru -r {id}"));
    }
    ui.say(text.join("\n"));
}

async fn edit(path: &Path, ui: &Ui) -> Result<(), String> {
    let env = &ui.env;
    let installed = || ["nano", "vi", "notepad"].into_iter().find(|name| find_program(name, env).is_some());
    let editor =
        env.get("VISUAL").or(env.get("EDITOR")).or_else(installed).ok_or("Set EDITOR to your editor.")?;
    match nibiru_host::terminal::edit(editor, path, env).await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{editor}` failed ({status}), so its changes are not used.")),
        Err(error) => Err(format!("Cannot start `{editor}`: {error}")),
    }
}
