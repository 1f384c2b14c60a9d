//! Sending what the user has written, and taking it back while it still waits.

use nibiru_agent::{Command, Prompt};
use nibiru_model::Content;

use super::Ui;
use crate::commands;
use crate::editor::Image;

pub(crate) struct Queued {
    pub(crate) id: String,
    /// With its pastes as chips.
    pub(crate) folded: String,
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
        if let Some(name) = commands::unknown(&text, self) {
            return self.complain(commands::complaint(name));
        }
        let draft = self.editor.take();
        self.enter(draft.text, draft.display, draft.images);
    }

    /// As [`Self::submit`], for text that is not in the editor.
    pub(crate) fn submit_text(&mut self, text: &str) {
        let images = std::mem::take(&mut self.command_images);
        self.enter(text.to_owned(), text.to_owned(), images);
    }

    /// Gives the agent text that the user did not type, with nothing in it expanded.
    pub(crate) fn submit_piped(&mut self, text: &str) {
        let prompt = Prompt { verbatim: true, ..Prompt::new(text) };
        self.queued.push(Queued {
            id: prompt.id.clone(),
            folded: text.into(),
            text: text.into(),
            images: Vec::new(),
        });
        self.send(Command::Prompt(prompt));
    }

    /// Puts the newest waiting prompt back into the editor. Returns whether there was one.
    pub(crate) fn take_back(&mut self) -> bool {
        let Some(queued) = self.queued.pop() else { return false };
        self.send(Command::Withdraw(queued.id.clone()));
        self.restore(queued);
        true
    }

    /// For when the session has failed, as on a full disk, and has dropped what it had not yet saved.
    pub(crate) fn take_all_back(&mut self) {
        for queued in std::mem::take(&mut self.queued) {
            self.send(Command::Withdraw(queued.id.clone()));
            self.add_to_draft(queued);
        }
    }

    pub(crate) fn take_unsent(&mut self, prompts: Vec<String>) {
        self.say("The text below was still queued when this session ended.");
        for text in prompts {
            self.add_to_draft(Queued { id: String::new(), folded: text.clone(), text, images: Vec::new() });
        }
    }

    pub(super) fn add_to_draft(&mut self, queued: Queued) {
        if !self.editor.is_empty() {
            self.editor.insert("\n");
        }
        self.restore(queued);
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
            self.own_commands.push(command.to_owned());
            return self.send(Command::Shell(command.to_owned()));
        }
        self.queue(text, folded, images);
    }

    /// Gives the agent a prompt, whatever it starts with.
    pub(crate) fn queue(&mut self, text: String, folded: String, images: Vec<Image>) {
        let mut prompt = Prompt::new(&text);
        self.queued.push(Queued { id: prompt.id.clone(), folded, text, images: images.clone() });
        if images.is_empty() {
            return self.send(Command::Prompt(prompt));
        }
        let decode = move || -> Result<Vec<Content>, String> {
            images.iter().map(|image| nibiru_tools::files::image_content(&image.bytes)).collect()
        };
        self.spawn_blocking(decode, |ui, media| {
            let Some(at) = ui.queued.iter().position(|queued| queued.id == prompt.id) else { return };
            match media {
                Ok(media) => {
                    prompt.media = media;
                    ui.send(Command::Prompt(prompt));
                }
                Err(problem) => {
                    ui.complain(format!("Nothing was sent, because an image cannot be used: {problem}"));
                    let queued = ui.queued.remove(at);
                    ui.restore(queued);
                }
            }
        });
    }

    /// Each image goes back where its chip was.
    fn restore(&mut self, queued: Queued) {
        let mut rest = queued.text.as_str();
        for image in queued.images {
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
