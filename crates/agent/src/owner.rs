//! How a tool holds a part that, through the toolbox, holds the tool.

use std::sync::{Arc, Weak};

use nibiru_tools::Failure;

pub(crate) struct Owner<T: ?Sized>(pub Weak<T>);

impl<T: ?Sized> Owner<T> {
    pub(crate) fn get(&self) -> Result<Arc<T>, Failure> {
        self.0.upgrade().ok_or_else(|| "The session has ended.".into())
    }
}
