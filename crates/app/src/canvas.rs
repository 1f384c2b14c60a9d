//! Remembers what a browser shows, so that only the parts that have changed are sent.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use maud::Markup;
use serde::Serialize;

/// New contents for the element with this id. If there is none, one is added to `parent`.
#[derive(Serialize)]
pub(crate) struct Stroke {
    id: String,
    html: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'static str>,
}

#[derive(Default)]
pub(crate) struct Canvas {
    shown: HashMap<String, u64>,
    strokes: Vec<Stroke>,
}

impl Canvas {
    /// The page's frame, with empty places for its parts. Gives whether it is new, and so has emptied them.
    pub(crate) fn frame(&mut self, markup: Markup) -> bool {
        let is_new = self.set("main", markup);
        self.shown.retain(|id, _| !is_new || id == "main" || id == "side");
        is_new
    }

    /// Gives whether that has changed anything.
    pub(crate) fn set(&mut self, id: &str, markup: Markup) -> bool {
        self.stroke(id.into(), None, markup)
    }

    pub(crate) fn set_in(&mut self, parent: &'static str, id: String, markup: Markup) {
        self.stroke(id, Some(parent), markup);
    }

    /// Sends it even if it is the same, for a part that the script may have emptied.
    pub(crate) fn force(&mut self, id: &str, markup: Markup) {
        self.shown.remove(id);
        self.set(id, markup);
    }

    pub(crate) fn take(&mut self) -> Vec<Stroke> {
        std::mem::take(&mut self.strokes)
    }

    fn stroke(&mut self, id: String, parent: Option<&'static str>, markup: Markup) -> bool {
        let (html, mut hasher) = (markup.into_string(), DefaultHasher::new());
        html.hash(&mut hasher);
        let is_new = self.shown.insert(id.clone(), hasher.finish()) != Some(hasher.finish());
        self.strokes.extend(is_new.then_some(Stroke { id, html, parent }));
        is_new
    }
}
