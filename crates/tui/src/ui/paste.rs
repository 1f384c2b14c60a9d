//! What a paste puts in the draft. A terminal pastes the path of a file that is dropped on it.

use std::path::PathBuf;

use super::Ui;
use crate::clipboard;
use crate::editor::Image;

const MAX_IMAGE_BYTES: u64 = 32 << 20;
/// A longer paste is not looked at for paths.
const MAX_PATHS_BYTES: usize = 8 << 10;

impl Ui {
    /// Paths of images are attached, and stay in the text so that the model can name the files.
    pub(crate) fn paste(&mut self, text: &str) {
        let Some(images) = self.image_paths(text) else { return self.editor.paste(text) };
        for (path, media_type) in images {
            match nibiru_host::file::read(&path, MAX_IMAGE_BYTES) {
                Ok(bytes) => {
                    self.editor.attach_image(Image { media_type: media_type.into(), bytes: bytes.into() })
                }
                Err(error) => self.complain(format!("Cannot attach {}: {error}", path.display())),
            }
            self.editor.insert(&format!("{} ", self.folders().show(&path)));
        }
    }

    pub(crate) fn paste_image(&mut self) {
        let env = self.env.clone();
        self.spawn(async move { clipboard::read_image(&env).await }, |ui, image| match image {
            Some(bytes) => {
                ui.editor.attach_image(Image { media_type: "image/png".into(), bytes: bytes.into() })
            }
            None => {
                ui.say("No image on the clipboard (Linux needs wl-paste or xclip). A pasted path works too.")
            }
        });
    }

    /// `None` unless the paste is nothing but paths of images: bare, quoted, escaped or as `file:` addresses.
    fn image_paths(&self, text: &str) -> Option<Vec<(PathBuf, &'static str)>> {
        if text.len() > MAX_PATHS_BYTES || text.trim().is_empty() {
            return None;
        }
        let image = |word: &str| {
            let address = url::Url::parse(word).ok().and_then(|address| address.to_file_path().ok());
            let path = address.unwrap_or_else(|| self.folders().resolve(word));
            let media_type = match path.extension()?.to_ascii_lowercase().to_str()? {
                "png" => "image/png",
                "jpg" | "jpeg" => "image/jpeg",
                "gif" => "image/gif",
                "webp" => "image/webp",
                _ => return None,
            };
            path.is_file().then_some((path, media_type))
        };
        let several = || shlex::split(text)?.iter().map(|word| image(word)).collect::<Option<Vec<_>>>();
        let images = image(text.trim()).map(|image| vec![image]).or_else(several)?;
        // After `!` a path is a command's argument.
        (!images.is_empty() && !self.editor.text().starts_with('!')).then_some(images)
    }
}
