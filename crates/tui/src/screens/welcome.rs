//! What comes before the first prompt: the banner and, where the folder needs it, the question of trust.

use super::trust;
use crate::text::Line;
use crate::ui::Ui;
use crate::{Options, commands};

pub(crate) fn begin(ui: &mut Ui, options: Options) {
    if options.is_dashboard {
        return super::dashboard::open(ui, "");
    }
    let folder = ui.folders().show(&ui.folders().start);
    ui.print(move |area| {
        let name = Line::new("nibiru", area.theme.accent.patch(area.theme.strong));
        let about = format!(" {}{}{folder}", env!("CARGO_PKG_VERSION"), area.separator());
        name.with(about, area.theme.dim).wrap_indented(area.width, &Line::spaces(2), &Line::spaces(2))
    });
    if ui.session.info.is_none() {
        trust::at_start(ui, move |ui| go(ui, &options));
    } else {
        send_prompt(ui, &options);
    }
}

fn go(ui: &mut Ui, options: &Options) {
    if let Some(announcement) = fastrand::choice(&ui.session.preferences.announcements).cloned() {
        ui.say(announcement);
    }
    ui.start();
    if options.pick_session {
        commands::run("/resume", ui);
    }
    send_prompt(ui, options);
}

fn send_prompt(ui: &mut Ui, options: &Options) {
    if let Some(prompt) = options.prompt.as_deref().filter(|prompt| !prompt.trim().is_empty()) {
        if options.is_piped { ui.submit_piped(prompt) } else { ui.submit_text(prompt) }
    }
}
