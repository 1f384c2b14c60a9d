//! Who gets a key: a screen, a question, the completion list, the editor, or the app itself.

use nibiru_protocol::Command;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::PermissionUpdate;
use nibiru_protocol::request::Refresh;

use super::App;
use crate::editor::Outcome;
use crate::keys::{Action, Context, Pressed};
use crate::screen::{Flow, Screen};
use crate::terminal::{Input, Reply};
use crate::text::Palette;
use crate::ui::{Effect, Ui};
use crate::{commands, screens};

const MAX_PASTE_BYTES: usize = 10 << 20;
const SECOND_PRESS: Duration = Duration::from_millis(1500);
/// How often typing makes the app look for changed settings.
const REFRESH: Duration = Duration::from_secs(1);

pub(super) struct Again {
    /// What the footer says meanwhile.
    pub(super) hint: String,
    pub(super) until: Instant,
}

impl App {
    pub(super) fn input(&mut self, input: Input) {
        if self.last_refresh.elapsed() > REFRESH {
            self.last_refresh = Instant::now();
            self.ui.refresh();
            self.ui.post(Refresh);
        }
        self.close_finished();
        match input {
            Input::Key(key) if self.ui.completer.is_too_early(key) => {
                self.postponed = Some(key);
                self.ui.await_search();
            }
            Input::Key(key) => self.key(key),
            Input::Paste(text) if text.len() > MAX_PASTE_BYTES => self.ui.complain(format!(
                "That paste is over {} MiB. Save it to a file, and mention that with @.",
                MAX_PASTE_BYTES >> 20
            )),
            Input::Paste(text) => {
                self.again = None;
                if !self.offer(|screen, _| screen.paste(&text)) {
                    self.ui.paste(&text);
                    self.ui.complete();
                }
            }
            Input::Focus(focused) => self.attention.focused = Some(focused),
            Input::Reply(Reply::Background { light }) => {
                self.palette = Some(if light { Palette::Light } else { Palette::Dark });
            }
            Input::Reply(Reply::Name(name)) => self.attention.terminal = name,
            Input::Reply(Reply::KittyKeys | Reply::Last) | Input::Repaint | Input::End(_) => {}
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) {
        let contexts: &[Context] = match self.screens.last() {
            Some(screen) if screen.is_full_screen() => &[Context::Transcript],
            Some(_) => &[Context::Confirmation],
            None if self.asks.focused().is_some() => &[Context::Confirmation],
            None if self.ui.editor.is_searching() => &[Context::HistorySearch, Context::Chat],
            None if self.ui.completer.is_open() => &[Context::Autocomplete, Context::Chat],
            None => &[Context::Chat],
        };
        let (again, showed_keys) = (self.again.take(), std::mem::take(&mut self.shows_keys));
        match self.ui.keymap.press(contexts, key) {
            Pressed::Action(action) => self.act(action, key, again),
            Pressed::Key(key) if showed_keys && matches!(key.code, KeyCode::Esc | KeyCode::Char('?')) => {}
            Pressed::Key(key) if !self.offer(|screen, ui| screen.key(key, ui)) => self.draft_key(key, again),
            Pressed::Key(_) | Pressed::Nothing => {}
        }
        self.ui.complete();
    }

    /// Gives an input to the top screen, or to a question that has the focus. Returns whether it is used up.
    fn offer(&mut self, give: impl FnOnce(&mut dyn Screen, &mut Ui) -> Flow) -> bool {
        if let Some(screen) = self.screens.last_mut() {
            match give(&mut **screen, &mut self.ui) {
                Flow::Close => _ = self.screens.pop(),
                Flow::CloseAll => self.screens.clear(),
                Flow::Stay | Flow::Ignored => {}
            }
            self.asks.blur();
            return true;
        }
        match self.asks.focused().map(|ask| give(ask, &mut self.ui)) {
            Some(Flow::Stay) => true,
            Some(Flow::Close | Flow::CloseAll) => {
                self.asks.close_first();
                true
            }
            Some(Flow::Ignored) | None => false,
        }
    }

    fn draft_key(&mut self, key: KeyEvent, again: Option<Again>) {
        if key.code == KeyCode::Tab && !self.ui.completer.is_open() && self.asks.focus() {
            return;
        }
        self.asks.blur();
        let ui = &mut self.ui;
        if ui.editor.is_empty() && !ui.editor.is_searching() {
            if key == KeyCode::Char('?').into() {
                self.shows_keys = true;
                return;
            }
            if key == KeyCode::Left.into() {
                return screens::dashboard::open(ui, "");
            }
            if key == KeyCode::Up.into() && ui.take_back() {
                return;
            }
        }
        let outcome = match ui.completer.key(key, &mut ui.editor) {
            Outcome::Ignored => ui.editor.key(key),
            outcome => outcome,
        };
        match outcome {
            Outcome::Submit => self.submit(again),
            Outcome::Ignored if key.code == KeyCode::Esc => self.escape(again),
            Outcome::Ignored | Outcome::Handled => {}
        }
    }

    fn submit(&mut self, again: Option<Again>) {
        let is_prompt = !self.ui.editor.text().starts_with('!');
        let unresolved =
            self.ui.editor.unresolved().into_iter().find(|path| is_prompt && looks_like_a_path(path));
        let warning = unresolved.map(|path| format!("@{path} is not a file here; enter again to send"));
        if warning.is_none_or(|hint| self.is_second_press(again, hint, SECOND_PRESS * 4)) {
            self.ui.submit();
        }
    }

    fn escape(&mut self, again: Option<Again>) {
        if self.ui.session.chat.is_busy() {
            self.ui.send(Command::Interrupt);
        } else if !self.ui.editor.is_empty() {
            if self.is_second_press(again, "esc again to clear", SECOND_PRESS) {
                self.ui.editor.clear();
            }
        } else if self.ui.session.chat.has_prompts
            && self.is_second_press(again, "esc again to go back", SECOND_PRESS)
        {
            commands::run("/rewind", &mut self.ui);
        }
    }

    fn act(&mut self, action: Action, key: KeyEvent, again: Option<Again>) {
        let ui = &mut self.ui;
        match action {
            Action::Interrupt => self.interrupt(again),
            Action::Exit if !ui.editor.is_empty() => self.draft_key(key, None),
            Action::Exit => self.exit_on_second_press(again),
            Action::Suspend => ui.effects.push_back(Effect::Suspend),
            Action::Redraw => ui.effects.push_back(Effect::Redraw),
            Action::Transcript => self.toggle_transcript(),
            Action::Todos => self.shows_todos = !self.shows_todos,
            Action::Background if !ui.session.chat.running().is_empty() => ui.send(Command::Background),
            Action::Background | Action::Forward => self.draft_key(key, None),
            Action::StopAgents => screens::tasks::stop_subagents(ui),
            Action::CycleMode => cycle_mode(ui),
            Action::PickModel => _ = commands::run("/model", ui),
            Action::PickEffort => _ = commands::run("/effort", ui),
            Action::ExternalEditor => ui.edit_text(&ui.editor.text(), |ui, text| ui.editor.set_text(&text)),
            Action::Queue => ui.submit_after_turn(),
            Action::Stash => ui.editor.stash(),
            Action::PasteImage => ui.paste_image(),
        }
    }

    fn interrupt(&mut self, again: Option<Again>) {
        if self.offer(|screen, ui| screen.key(KeyCode::Esc.into(), ui)) {
            return;
        }
        if self.ui.editor.is_searching() {
            self.ui.editor.key(KeyCode::Esc.into());
        } else if self.ui.session.chat.is_busy() {
            self.ui.send(Command::Interrupt);
        } else {
            self.ui.editor.clear();
        }
        self.exit_on_second_press(again);
    }

    fn exit_on_second_press(&mut self, again: Option<Again>) {
        let tasks =
            if self.ui.options.is_attached { Vec::new() } else { screens::ending::running_tasks(&self.ui) };
        let cost =
            if tasks.is_empty() { String::new() } else { format!(", which ends: {}", tasks.join(", ")) };
        if self.is_second_press(again, format!("press it again to exit{cost}"), SECOND_PRESS) {
            self.ui.exit();
        }
    }

    /// On a first press, the footer shows `hint` for `time`.
    fn is_second_press(&mut self, last: Option<Again>, hint: impl Into<String>, time: Duration) -> bool {
        let (hint, now) = (hint.into(), Instant::now());
        let is_second = last.is_some_and(|last| last.hint == hint && now < last.until);
        self.again = (!is_second).then(|| Again { hint, until: now + time });
        is_second
    }

    fn toggle_transcript(&mut self) {
        if self.screens.pop_if(|screen| screen.is_full_screen()).is_some() {
            return;
        }
        // A screen that was cut to the terminal's height comes whole at the end.
        let area = crate::view::Area { height: usize::MAX / 2, ..self.area() };
        let screen = self.screens.last_mut().map(|screen| &mut **screen).or(self.asks.first());
        let uncut = screen.map(|screen| screen.view(&self.ui, &area).lines).unwrap_or_default();
        self.ui.open(screens::transcript::whole(uncut));
    }
}

/// A decorator, an annotation and a person's handle start with `@` too.
fn looks_like_a_path(mention: &str) -> bool {
    let has_extension = mention.rsplit_once('.').is_some_and(|(_, end)| (1..=4).contains(&end.len()));
    !mention.contains('(') && (mention.contains('/') || has_extension)
}

fn cycle_mode(ui: &mut Ui) {
    let (Some(info), Some(status)) = (&ui.session.info, &mut ui.session.status) else { return };
    let next =
        info.modes.iter().position(|mode| *mode == status.mode).map_or(0, |at| (at + 1) % info.modes.len());
    let Some(&mode) = info.modes.get(next) else { return };
    // The next press may come before the agent's answer.
    status.mode = mode;
    ui.send(Command::Permit(PermissionUpdate::SetMode(mode)));
}
