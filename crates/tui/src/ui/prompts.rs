//! Sending what the user has written, and taking it back while it still waits.

use base64::prelude::{BASE64_STANDARD, Engine};
use nibiru_protocol::Command;
use nibiru_protocol::request::{PrepareImages, Run, Submit};
use nibiru_protocol::{Delivery, Prompt};

use super::Ui;
use crate::commands;
use crate::editor::Image;

pub(super) struct Sent {
    id: String,
    text: String,
    images: Vec<Image>,
}

impl Ui {
    /// Acts on the draft: a command, a `!` line or a prompt.
    pub(crate) fn submit(&mut self) {
        let text = self.editor.text();
        if text.trim().is_empty() {
            return;
        }

        let draft = self.editor.take();
        self.enter(draft.text, draft.display, draft.images);
    }

    pub(crate) fn submit_after_turn(&mut self) {
        self.delivery = Delivery::AfterTurn;
        self.submit();
        self.delivery = Delivery::NextStep;
    }

    /// As [`Self::submit`], for text that is not in the editor.
    pub(crate) fn submit_text(&mut self, text: &str) {
        let images = std::mem::take(&mut self.command_images);
        self.enter(text.to_owned(), text.to_owned(), images);
    }

    /// Gives the agent text that the user did not type, with nothing in it expanded.
    pub(crate) fn submit_piped(&mut self, text: &str) {
        let prompt = Prompt { verbatim: true, ..Prompt::new(text) };
        self.sent.push(Sent { id: prompt.id.clone(), text: text.into(), images: Vec::new() });
        self.send_prompt(prompt, None, Delivery::NextStep);
    }

    /// Puts the newest waiting prompt back into the editor. Returns whether there was one.
    pub(crate) fn take_back(&mut self) -> bool {
        let Some(sent) = self.sent.pop() else { return false };
        self.post(Run { command: Command::Withdraw(sent.id.clone()) });
        self.restore(sent);
        true
    }

    /// For a prompt that the session has dropped, as on a full disk. Another client's is left to that client.
    pub(crate) fn give_back(&mut self, id: &str) {
        if let Some(sent) = self.forget(id) {
            self.add_to_draft(sent);
        }
    }

    pub(crate) fn forget_prompt(&mut self, id: &str) {
        self.forget(id);
    }

    fn forget(&mut self, id: &str) -> Option<Sent> {
        let at = self.sent.iter().position(|sent| sent.id == id)?;
        Some(self.sent.remove(at))
    }

    pub(crate) fn take_unsent(&mut self, prompts: Vec<String>) {
        if !prompts.is_empty() {
            self.say("The text below was still queued when this session ended.");
        }
        for text in prompts {
            self.add_to_draft(Sent { id: String::new(), text, images: Vec::new() });
        }
    }

    fn add_to_draft(&mut self, sent: Sent) {
        if !self.editor.is_empty() {
            self.editor.insert("\n");
        }
        self.restore(sent);
    }

    fn enter(&mut self, text: String, folded: String, images: Vec<Image>) {
        self.command_images = images;
        let was_command = commands::run(&text, self);
        let images = std::mem::take(&mut self.command_images);
        if was_command && !images.is_empty() {
            self.say("That command takes no image, so it was left out.");
        }
        if was_command {
            return;
        }
        if let Some(command) = text.strip_prefix('!').map(str::trim) {
            if command.is_empty() {
                return self.say("Type a command after the !, as in !git status.");
            }

            return self.send(Command::Shell(command.to_owned()));
        }
        self.queue(text, folded, images);
    }

    /// Gives the agent a prompt, whatever it starts with.
    pub(crate) fn queue(&mut self, text: String, folded: String, images: Vec<Image>) {
        let (prompt, delivery) = (Prompt::new(&text), self.delivery);
        let encoded: Vec<_> = images.iter().map(|image| BASE64_STANDARD.encode(&image.bytes)).collect();
        self.sent.push(Sent { id: prompt.id.clone(), text, images });
        if encoded.is_empty() {
            return self.send_prompt(prompt, Some(folded), delivery);
        }
        self.request_in_background(PrepareImages { images: encoded }, move |ui, media| match media {
            _ if ui.sent.iter().all(|sent| sent.id != prompt.id) => {}
            Ok(media) => ui.send_prompt(Prompt { media, ..prompt }, Some(folded), delivery),
            Err(problem) => {
                ui.complain(format!("Nothing was sent, because an image cannot be used: {problem}"));
                ui.give_back(&prompt.id);
            }
        });
    }

    fn send_prompt(&mut self, prompt: Prompt, shown: Option<String>, delivery: Delivery) {
        let id = prompt.id.clone();
        self.try_request(Submit { prompt, shown, delivery }, move |ui, outcome| {
            if let Err(error) = outcome {
                ui.complain(error);
                ui.give_back(&id);
            }
        });
    }

    /// Each image goes back where its chip was.
    fn restore(&mut self, sent: Sent) {
        let mut rest = sent.text.as_str();
        for image in sent.images {
            let chip = rest
                .split_once("[Image #")
                .and_then(|(before, after)| Some((before, after.split_once(']')?.1)));
            let (before, after) = chip.unwrap_or((rest, ""));
            self.editor.insert(before);
            self.editor.attach_image(image);
            rest = after;
        }
        self.editor.insert(rest);
    }
}
