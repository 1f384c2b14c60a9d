//! Keeps the two ends of a command's output in memory, and the whole of it in a file when that is needed.

use nibiru_host::platform;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::screen::{Screen, readable};

/// The largest result that can be asked for, and so how much of each end is kept.
pub(super) const MOST_INLINE: usize = 150_000;
/// A saved file holds this much of the start, and then the end.
const FILE_LIMIT: u64 = 64 << 20;
const PROGRESS_LINES: usize = 5;
const PROGRESS_BYTES: usize = 2000;

pub(super) struct Capture {
    screen: Screen,
    head: Vec<u8>,
    /// How many bytes have left the screen.
    settled: u64,
    path: PathBuf,
    file: Option<File>,
    unsaved: Option<io::Error>,
}

/// What the model gets of the output.
pub(super) struct Excerpt {
    pub(super) text: String,
    /// The file and the output's size, if the text is only a part.
    pub(super) saved: Option<(PathBuf, u64)>,
}

impl Capture {
    /// The file is made only when it is needed.
    pub(super) fn new(path: PathBuf) -> Self {
        Self { screen: Screen::default(), head: Vec::new(), settled: 0, path, file: None, unsaved: None }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.screen.feed(bytes);
        if self.screen.text.len() < 3 * MOST_INLINE {
            return;
        }
        let recent = self.screen.text.split_off(self.screen.text.len() - MOST_INLINE);
        let old = std::mem::replace(&mut self.screen.text, recent);
        if self.head.is_empty() {
            self.head = old[..MOST_INLINE].to_vec();
        }
        let (start, room) = (self.settled, FILE_LIMIT.saturating_sub(self.settled) as usize);
        if room > 0 {
            self.write(|file| platform::write_all_at(file, &old[..old.len().min(room)], start));
        }
        self.settled += old.len() as u64;
    }

    /// Brings the file up to date.
    pub(super) fn save(&mut self) {
        let mut end = match self.settled.saturating_sub(FILE_LIMIT) {
            0 => Vec::new(),
            lost => format!("\n[{lost} bytes were not kept]\n").into_bytes(),
        };
        end.extend_from_slice(&self.screen.text);
        let start = self.settled.min(FILE_LIMIT);
        self.write(|file| {
            platform::write_all_at(file, &end, start).and_then(|()| file.set_len(start + end.len() as u64))
        });
    }

    /// Saves the output under another name from now on.
    pub(super) fn save_as(&mut self, path: &Path) {
        if self.file.is_some() {
            self.unsaved = std::fs::rename(&self.path, path).err().or(self.unsaved.take());
        }
        self.path = path.to_owned();
        self.save();
    }

    /// The whole lines from the byte `from` on, as far as they are still in memory, and where they end.
    pub(super) fn lines_since(&self, from: u64, is_last: bool) -> (String, u64) {
        let text = self.screen.text.get(from.saturating_sub(self.settled) as usize..).unwrap_or_default();
        let length = if is_last { text.len() } else { memchr::memrchr(b'\n', text).map_or(0, |end| end + 1) };
        (readable(&text[..length]), self.settled + (self.screen.text.len() - text.len() + length) as u64)
    }

    pub(super) fn last_lines(&self) -> String {
        let text = self.screen.text.trim_ascii_end();
        let text = readable(&text[text.len().saturating_sub(PROGRESS_BYTES)..]);
        let start = text.rmatch_indices('\n').nth(PROGRESS_LINES - 1).map_or(0, |(end, _)| end + 1);
        text[start..].to_owned()
    }

    /// All of the output if it fits in `limit` bytes, and otherwise its two ends, in `cut_limit` bytes.
    pub(super) fn excerpt(&mut self, limit: usize, cut_limit: usize) -> Excerpt {
        let recent = readable(&self.screen.text);
        let recent = recent.trim_end();
        if self.settled == 0 && recent.len() <= limit {
            return Excerpt { text: recent.trim_start_matches('\n').to_owned(), saved: None };
        }
        self.save();
        let size = self.settled + self.screen.text.len() as u64;
        let place = match &self.unsaved {
            None if self.settled > FILE_LIMIT => {
                format!("The first {} MiB and the end are in {}", FILE_LIMIT >> 20, self.path.display())
            }
            None => format!("Read or search all of it in {}", self.path.display()),
            Some(error) => format!("It could not be saved in {}: {error}", self.path.display()),
        };
        let note = format!("[The middle is left out: the output has {size} bytes. {place} ]");
        let room = cut_limit.saturating_sub(note.len() + 4);
        let start = if self.settled == 0 { recent } else { &readable(&self.head) };
        // Errors and totals come last, so the end gets more.
        let text = format!("{}\n\n{note}\n\n{}", head(start, room / 3), tail(recent, room - room / 3));
        Excerpt { text, saved: self.unsaved.is_none().then(|| (self.path.clone(), size)) }
    }

    fn write(&mut self, write: impl FnOnce(&File) -> io::Result<()>) {
        if self.file.is_none() && self.unsaved.is_none() {
            match create_private(&self.path) {
                Ok(file) => self.file = Some(file),
                Err(error) => self.unsaved = Some(error),
            }
        }
        if let (Some(file), None) = (&self.file, &self.unsaved) {
            self.unsaved = write(file).err();
        }
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    nibiru_host::file::create_private_dir(path.parent().unwrap_or(path))?;
    platform::private_options().write(true).create_new(true).open(path)
}

/// At most `room` bytes from the start, in whole lines unless that would lose more than half.
fn head(text: &str, room: usize) -> &str {
    let text = &text[..text.floor_char_boundary(room)];
    text.rfind('\n').filter(|&end| end >= room / 2).map_or(text, |end| &text[..end])
}

pub(super) fn tail(text: &str, room: usize) -> &str {
    if text.len() <= room {
        return text;
    }
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(room))..];
    text.find('\n').filter(|&end| end <= room / 2).map_or(text, |end| &text[end + 1..])
}
