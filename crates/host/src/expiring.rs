//! A place for one thing that has been made ready ahead of its use, and that is not worth keeping for long.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use crate::lock;

/// Clones are the same place.
pub struct Expiring<T>(Arc<Mutex<Option<(T, Timer)>>>);

type Timer = AbortOnDropHandle<()>;

impl<T: Send + 'static> Expiring<T> {
    /// Replaces what is there. If nobody has taken `value` after `lifetime`, it goes to `on_expiry`. Needs a tokio runtime.
    pub fn keep(&self, value: T, lifetime: Duration, on_expiry: impl FnOnce(T) + Send + 'static) {
        let place = Arc::downgrade(&self.0);
        let timer = tokio::spawn(async move {
            tokio::time::sleep(lifetime).await;
            if let Some(value) = place.upgrade().and_then(|place| Self(place).take()) {
                on_expiry(value);
            }
        });
        *lock(&self.0) = Some((value, AbortOnDropHandle::new(timer)));
    }

    pub fn take(&self) -> Option<T> {
        lock(&self.0).take().map(|(value, _)| value)
    }

    /// `None` if the place is empty.
    pub fn with<R>(&self, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        lock(&self.0).as_mut().map(|(value, _)| visit(value))
    }
}

impl<T> Default for Expiring<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Expiring<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
