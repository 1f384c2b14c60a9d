//! Rows that reach a picker after it has opened.

use std::cell::Cell;
use std::rc::Rc;

use nibiru_protocol::{Row, TypedRequest};

use crate::screen::Picker;
use crate::ui::Ui;

pub(super) struct Feed<T>(Rc<Cell<Option<Vec<Row<T>>>>>);

impl<T: 'static> Feed<T> {
    pub(super) fn new() -> Self {
        Self(Rc::default())
    }

    /// They replace the picker's rows at its next frame.
    pub(super) fn send(&self, rows: Vec<Row<T>>) {
        self.0.set(Some(rows));
    }

    /// Asks the server for the list again, and shows it as `rows` has it.
    pub(super) fn reload<R: TypedRequest>(
        &self,
        ui: &mut Ui,
        request: R,
        rows: fn(R::Response) -> Vec<Row<T>>,
    ) {
        let feed = self.clone();
        ui.request(request, move |_, listed| feed.send(rows(listed)));
    }

    pub(super) fn into_picker(self, picker: Picker<T>) -> Picker<T> {
        picker.refresh(move |_, list| self.0.take().into_iter().for_each(|rows| list.set_rows(rows)))
    }
}

impl<T> Clone for Feed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
