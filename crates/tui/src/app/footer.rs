//! The row under the prompt. When it does not fit, fields are dropped by priority; it never wraps.

use nibiru_protocol::{Mode, Status, TaskState};

use crate::format;
use crate::text::{Line, Theme};
use crate::ui::Ui;
use crate::view::Area;

/// Context use from this share on is drawn as a warning.
const NEARLY_FULL: u64 = 80;

pub(super) fn line(ui: &Ui, hint: Option<&str>, area: &Area) -> Line {
    let theme = &area.theme;
    if let Some(hint) = hint {
        return Line::spaces(2).with(hint, theme.warning);
    }
    // Each field has its priority, and 0 is the last to go.
    let mut fields: Vec<(u8, Line)> = Vec::new();
    fields.extend(ui.editor.vim_mode().map(|mode| (1, Line::new(mode, theme.strong))));
    fields.extend(ui.session.status.iter().flat_map(|status| status_fields(status, theme)));
    let branch = ui.session.status.as_ref().and_then(|status| status.branch.as_ref());
    fields.extend(branch.map(|branch| (6, Line::new(branch, theme.dim).truncate(30))));
    if let running @ 1.. = ui.session.tasks.iter().filter(|task| task.state == TaskState::Running).count() {
        fields.push((3, Line::new(format!("{} (/tasks)", format::count(running, "task")), theme.accent)));
    }
    fields.extend(ui.editor.has_stash().then(|| (3, Line::new("draft set aside", theme.accent))));
    fields.push((7, Line::new("? for keys", theme.dim)));
    let separator = Line::new(area.separator(), theme.dim);
    loop {
        let joined = fields
            .iter()
            .map(|(_, field)| field.clone())
            .reduce(|all, field| all.then(&separator).then(&field));
        let line = Line::spaces(2).then(&joined.unwrap_or_default());
        match (0..fields.len()).max_by_key(|at| fields[*at].0) {
            Some(least) if line.width() > area.width && fields.len() > 1 => fields.remove(least),
            _ => return line,
        };
    }
}

fn status_fields(status: &Status, theme: &Theme) -> Vec<(u8, Line)> {
    let mode = match status.mode {
        Mode::Manual => theme.dim,
        Mode::Auto | Mode::AcceptEdits => theme.success,
        Mode::Plan => theme.accent,
        Mode::DontAsk => theme.warning,
        Mode::BypassPermissions => theme.error,
    };
    let effort = status.effort.map(|effort| format!(" ({})", effort.name())).unwrap_or_default();
    let used = format::percent(status.context_tokens, status.model.window);
    let mut fields = vec![
        (0, Line::new(status.mode.label(), mode)),
        (5, Line::new(format!("{}{effort}", status.model.id), theme.dim)),
        (
            2,
            Line::new(
                format!("{used}% context"),
                if used >= NEARLY_FULL { theme.warning } else { theme.dim },
            ),
        ),
    ];
    if status.model.prices.is_some() || status.cost_usd > 0.0 {
        fields.push((4, Line::new(format::cost(status.cost_usd), theme.dim)));
    }
    fields
}
