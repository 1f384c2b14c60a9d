//! The parts of `/permissions` that go by recorded calls: suggested rules, and a replay of this session.

use nibiru_protocol::SuggestedRule;
use nibiru_protocol::request::{ReplayCalls, SuggestRules};

use super::facts::facts;
use crate::screen::{Flow, List, Pager, Picker};
use crate::text::Style;
use crate::ui::Ui;
use crate::view::Area;

/// `chosen` gets the rule that the user picks.
pub(super) fn suggest(ui: &mut Ui, chosen: impl Fn(&mut Ui, SuggestedRule) + 'static) {
    ui.request(SuggestRules, move |ui, (about, rows)| {
        let picker = Picker::new("Suggested rules", List::menu(rows), move |ui, proposal| {
            chosen(ui, proposal.clone());
            Flow::Close
        });
        let examples = |it: &SuggestedRule, area: &Area| {
            facts(&[("Such as", &it.examples.join("; ")), ("Still asks", &it.asks.join(", "))], area)
        };
        ui.open(picker.about(about).preview(examples));
    });
}

pub(super) fn replay(ui: &mut Ui) {
    ui.request(ReplayCalls, |ui, (summary, sections)| {
        ui.open(Pager::new("Replay", move |area: &Area| {
            [area.paragraph(2, &summary, Style::PLAIN), super::doctor::lines(&sections, area)].concat()
        }));
    });
}
