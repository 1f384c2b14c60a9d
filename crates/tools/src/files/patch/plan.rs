//! Works out every file's new bytes before any is touched, then changes all of them or none.

use nibiru_host::platform;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use nibiru_host::file::{self, FileChange};

use super::hunks;
use super::parse::{Action, Hunk, Section};
use crate::Failure;
use crate::files::rewrite::Current;
use crate::files::{SeenFiles, path};

pub(super) struct Plan<'a> {
    cwd: &'a Path,
    seen: &'a SeenFiles,
    files: Vec<Planned>,
    /// A sentence for each section.
    account: Vec<String>,
}

struct Planned {
    /// Two names for one file must not give it two futures.
    real_path: PathBuf,
    old: Current,
    old_mode: Option<u32>,
    /// `None` is no file.
    new: Option<Vec<u8>>,
    /// The model has seen all of `new`.
    is_known: bool,
    /// A section has deleted the file's old text, where a move would have kept it.
    is_deleted: bool,
    /// For a file that has moved here.
    new_mode: Option<u32>,
    /// Deepest first.
    missing_folders: Vec<PathBuf>,
}

/// What a section puts at a path that is free.
struct NewFile {
    bytes: Vec<u8>,
    mode: Option<u32>,
    is_known: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(sections: &[Section], cwd: &'a Path, seen: &'a SeenFiles) -> Result<Self, Failure> {
        let mut plan = Self { cwd, seen, files: Vec::new(), account: Vec::new() };
        for Section { path: name, action } in sections {
            let sentence = match action {
                Action::Add(content) => {
                    let added = NewFile { bytes: content.clone().into(), mode: None, is_known: true };
                    plan.create(name, added).map(|()| format!("Created {name}."))
                }
                Action::Delete => plan.remove(name).map(|_| format!("Deleted {name}.")),
                Action::Update { move_to, hunks } => plan.update(name, hunks, *move_to),
            }?;
            plan.account.push(sentence);
        }
        Ok(plan)
    }

    pub(super) fn changes(&self) -> Vec<FileChange> {
        let change =
            |it: &Planned| FileChange::between(&it.old.path, it.old.bytes.as_deref(), it.new.as_deref());
        self.changed().map(change).collect()
    }

    /// Returns what to tell the model.
    pub(super) fn carry_out(&self) -> Result<String, Failure> {
        // Removals come last, so that a crash during a move leaves two copies rather than none.
        let mut order: Vec<_> = self.changed().collect();
        order.sort_by_key(|planned| planned.new.is_none());
        for (index, planned) in order.iter().enumerate() {
            let Err(error) = put(&planned.old.path, &planned.new, &planned.new_mode) else { continue };
            let stuck = order[..=index].iter().rev().filter(|done| done.restore().is_err());
            let stuck: Vec<_> = stuck.map(|done| done.old.path.to_string_lossy()).collect();
            let outcome = match &stuck[..] {
                [] => "No file was changed".to_owned(),
                stuck => format!("These were changed and could not be put back: {}", stuck.join(", ")),
            };
            return Err(format!("Cannot change {}: {error}. {outcome}.", planned.old.path.display()).into());
        }
        let mut account = self.account.clone();
        for Planned { old, new, is_known, .. } in order {
            if old.is_stale {
                account.push(format!("{} had also changed since you last read it.", old.path.display()));
            }
            match new {
                Some(bytes) if !old.is_stale => self.seen.wrote(&old.path, bytes, *is_known),
                _ => self.seen.edited_stale(&old.path),
            }
        }
        Ok(account.join("\n"))
    }

    fn changed(&self) -> impl Iterator<Item = &Planned> {
        self.files.iter().filter(|planned| planned.old.bytes != planned.new)
    }

    fn create(&mut self, name: &str, file: NewFile) -> Result<(), Failure> {
        let planned = self.file(name)?;
        if planned.new.is_some() {
            return Err(
                format!("{name} already exists. Update it, or delete it earlier in the patch.").into()
            );
        }
        if planned.is_deleted {
            planned.old.require_known("replacing it")?;
        }
        planned.new = Some(file.bytes);
        planned.new_mode = file.mode;
        planned.is_known = file.is_known;
        Ok(())
    }

    fn remove(&mut self, name: &str) -> Result<(), Failure> {
        let planned = self.file(name)?;
        planned.old.require_fresh("deleting it")?;
        planned.is_deleted = true;
        self.take(name).map(drop)
    }

    fn take(&mut self, name: &str) -> Result<NewFile, Failure> {
        // A checkpoint follows the link, so it could not bring the link back.
        if path::resolve(name, self.cwd)?.is_symlink() {
            return Err(format!("{name} is a symlink. Delete or move it with Bash.").into());
        }
        let planned = self.file(name)?;
        let bytes = planned.new.take().ok_or_else(|| format!("{name} does not exist."))?;
        let mode = planned.new_mode.take().or(planned.old_mode);
        Ok(NewFile { bytes, mode, is_known: planned.is_known })
    }

    fn update(&mut self, name: &str, hunks: &[Hunk], move_to: Option<&str>) -> Result<String, Failure> {
        let bytes = self.file(name)?.new.as_mut().ok_or_else(|| format!("{name} does not exist."))?;
        let mut sentences = Vec::new();
        if !hunks.is_empty() {
            if file::is_binary(bytes) {
                return Err(format!("{name} is a binary file, which a patch cannot change.").into());
            }
            let lines;
            (*bytes, lines) =
                hunks::apply(bytes, hunks).map_err(|failure| format!("{name}: {}", failure.message))?;
            let lines: Vec<_> = lines.iter().map(|line| format!("line {line}")).collect();
            sentences.push(format!("Updated {name} at {}.", lines.join(", ")));
        }
        if let Some(new_name) = move_to {
            let moved = self.take(name)?;
            self.create(new_name, moved)?;
            sentences.push(format!("Moved {name} to {new_name}."));
        }
        Ok(sentences.join(" "))
    }

    /// The file as the sections so far leave it.
    fn file(&mut self, name: &str) -> Result<&mut Planned, Failure> {
        if name.ends_with('/') {
            return Err(format!("{name} names a folder. Give the path of a file.").into());
        }
        let path = path::resolve(name, self.cwd)?;
        let unreadable = |error| format!("Cannot read {name}: {error}.");
        let real_path = file::real_path(&path).map_err(unreadable)?;
        let index =
            self.files.iter().position(|known| known.real_path == real_path).unwrap_or(self.files.len());
        if index == self.files.len() {
            let missing = real_path.ancestors().skip(1).take_while(|folder| !folder.exists());
            let missing_folders = missing.map(Path::to_owned).collect();
            let old_mode = fs::metadata(&path).ok().map(|it| platform::mode(&it));
            let old = Current::load(path, self.seen).map_err(unreadable)?;
            self.files.push(Planned {
                real_path,
                new: old.bytes.clone(),
                is_known: old.is_known,
                is_deleted: false,
                old,
                old_mode,
                new_mode: None,
                missing_folders,
            });
        }
        Ok(&mut self.files[index])
    }
}

impl Planned {
    fn restore(&self) -> io::Result<()> {
        let size = self.old.bytes.iter().chain(&self.new).map(Vec::len).max().unwrap_or_default();
        if file::read(&self.real_path, size as u64).ok() != self.old.bytes {
            put(&self.real_path, &self.old.bytes, &self.old_mode)?;
        }
        // One that another new file is still in goes with that file.
        let _ = self.missing_folders.iter().try_for_each(fs::remove_dir);
        Ok(())
    }
}

fn put(path: &Path, bytes: &Option<Vec<u8>>, mode: &Option<u32>) -> io::Result<()> {
    let Some(bytes) = bytes else { return fs::remove_file(path) };
    file::write(path, bytes)?;
    mode.map_or(Ok(()), |mode| platform::set_mode(path, mode))
}
