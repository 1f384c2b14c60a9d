//! MessageDisplay: hooks see the model's text on its way to the screen, and may show something else.

use std::sync::{Arc, Mutex};

use nibiru_config::HookEvent;
use nibiru_host::lock;
use nibiru_model::Delta;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Hooks;
use crate::api::Event;

/// Where one reply's deltas go.
pub(crate) struct Screen {
    hooks: Arc<Hooks>,
    to_hooks: Mutex<Option<UnboundedSender<Delta>>>,
}

impl Screen {
    pub(crate) fn new(hooks: &Arc<Hooks>) -> Self {
        Self { hooks: hooks.clone(), to_hooks: Mutex::default() }
    }

    pub(crate) fn show(&self, delta: Delta) {
        let to_hooks = lock(&self.to_hooks);
        if let Some(sender) = &*to_hooks {
            let _ = sender.send(delta.clone());
        }
        if to_hooks.is_none() || !self.rewrites() {
            self.hooks.events.emit(Event::Delta(delta));
        }
    }

    /// Awaits the request that calls [`Self::show`], and then the last of the hooks.
    pub(crate) async fn during<T>(&self, request: impl Future<Output = T>) -> T {
        if !self.hooks.role.is_main() || !self.hooks.has_hooks(HookEvent::MessageDisplay) {
            return request.await;
        }
        let (sender, deltas) = unbounded_channel();
        *lock(&self.to_hooks) = Some(sender);
        let request = async {
            let reply = request.await;
            lock(&self.to_hooks).take();
            reply
        };
        tokio::join!(request, self.relay(deltas)).0
    }

    /// A rewritten reply goes out in whole lines as they come, as many at once as arrived while the hooks ran.
    async fn relay(&self, mut deltas: UnboundedReceiver<Delta>) {
        let (mut message, mut batch) = (Pending::new(), Vec::new());
        while deltas.recv_many(&mut batch, usize::MAX).await > 0 {
            for delta in batch.drain(..) {
                match &delta {
                    Delta::Text(text) => {
                        // Else a client would take an interrupted reply for unstreamed, and print it.
                        if message.is_untouched() {
                            self.draw(Delta::Text(String::new()));
                        }
                        message.text.push_str(text);
                        continue;
                    }
                    Delta::Retry { .. } => message = Pending::new(),
                    _ => self.finish(std::mem::replace(&mut message, Pending::new())).await,
                }
                self.draw(delta);
            }
            if let Some(end) = message.text.rfind('\n').filter(|_| self.rewrites()) {
                let lines: String = message.text.drain(..=end).collect();
                self.pass(&message, lines, false).await;
                message.index += 1;
            }
        }
        self.finish(message).await;
    }

    async fn finish(&self, message: Pending) {
        if !message.is_untouched() {
            self.pass(&message, message.text.clone(), true).await;
        }
    }

    async fn pass(&self, message: &Pending, text: String, is_final: bool) {
        let turn_id = lock(&self.hooks.state.prompt_id).clone().unwrap_or_default();
        let fields = || json!({"turn_id": turn_id, "message_id": message.id, "index": message.index, "final": is_final, "delta": text});
        let outcome = self.hooks.fire(HookEvent::MessageDisplay, fields).await;
        self.draw(Delta::Text(
            outcome.last("displayContent").and_then(Value::as_str).map_or(text, String::from),
        ));
    }

    /// Unless hooks rewrite it, the model's own deltas have gone out.
    fn draw(&self, delta: Delta) {
        if self.rewrites() {
            self.hooks.events.emit(Event::Delta(delta));
        }
    }

    fn rewrites(&self) -> bool {
        self.hooks.config.setup.options.hooks_rewrite_display
    }
}

/// A run of text, as far as the hooks have not seen it.
struct Pending {
    id: String,
    index: usize,
    text: String,
}

impl Pending {
    fn new() -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), index: 0, text: String::new() }
    }

    fn is_untouched(&self) -> bool {
        self.index == 0 && self.text.is_empty()
    }
}
