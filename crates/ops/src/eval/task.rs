//! A task is a folder: `prompt.md`, `files/`, a check, and perhaps `solution.sh` and `tags`.

use nibiru_host::platform;
use nibiru_host::platform::Canonical;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nibiru_host::file;

use super::plain_name;

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
const PROMPT: &str = "prompt.md";
pub(super) const PYTHON_CHECK: &str = "check.py";
pub(super) const SHELL_CHECK: &str = "check.sh";
pub(super) const SOLUTION: &str = "solution.sh";

#[derive(Clone, Default)]
pub struct Task {
    pub name: String,
    /// `None` for a built-in one.
    pub(super) folder: Option<PathBuf>,
    files: BTreeMap<PathBuf, TaskFile>,
}

#[derive(Clone)]
struct TaskFile {
    bytes: Vec<u8>,
    is_executable: bool,
}

/// Each name is a task's folder, a folder of tasks, or a built-in task. With no names, all built-in ones.
/// `built_in` holds their files by path, as `NAME/prompt.md`. With tags, a task needs one of them.
pub fn choose_tasks(
    names: &[String],
    tags: &[String],
    start: &Path,
    built_in: &[(&str, &str)],
) -> Result<Vec<Task>> {
    let mut shipped: BTreeMap<&str, Task> = BTreeMap::new();
    for (path, text) in built_in {
        let Some((name, path)) = path.split_once('/') else { continue };
        let task = shipped.entry(name).or_insert_with(|| Task { name: name.into(), ..Task::default() });
        task.files.insert(path.into(), TaskFile { bytes: text.as_bytes().into(), is_executable: false });
    }
    let mut tasks: Vec<_> = shipped.values().filter(|_| names.is_empty()).cloned().collect();
    for name in names {
        match shipped.get(name.as_str()) {
            Some(task) => tasks.push(task.clone()),
            None if start.join(name).is_dir() => tasks.extend(Task::read_all(&start.join(name))?),
            None => bail!("{name} is neither a folder nor a built-in task; `nibiru eval list` names those"),
        }
    }
    tasks.retain(|task| tags.is_empty() || task.tags().iter().any(|tag| tags.contains(tag)));
    ensure!(!tasks.is_empty(), "no task has the tag {}", tags.join(" or "));
    tasks.sort_by(|left, right| left.name.cmp(&right.name));
    if let Some(pair) = tasks.windows(2).find(|pair| pair[0].name == pair[1].name) {
        bail!("two tasks are named {}", pair[0].name);
    }
    Ok(tasks)
}

impl Task {
    pub fn prompt(&self) -> String {
        self.text(PROMPT)
    }

    pub fn tags(&self) -> Vec<String> {
        self.text("tags").split_whitespace().map(String::from).collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.files.contains_key(Path::new(name))
    }

    pub(super) fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let is_task =
            |folder: &Path| [PROMPT, PYTHON_CHECK, SHELL_CHECK].iter().any(|it| folder.join(it).exists());
        let folder = folder.canonical().with_context(|| format!("cannot read {}", folder.display()))?;
        let mut folders = if is_task(&folder) { vec![folder.clone()] } else { entries(&folder)? };
        folders.retain(|folder| is_task(folder));
        ensure!(!folders.is_empty(), "{} holds no task: no folder in it has a {PROMPT}", folder.display());
        let read =
            |folder: &PathBuf| Self::read(folder).with_context(|| format!("the task {}", folder.display()));
        folders.iter().map(read).collect()
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        self.write_part("", folder)
    }

    pub(super) fn write_starting_files(&self, folder: &Path) -> Result<()> {
        self.write_part("files", folder)
    }

    fn read(folder: &Path) -> Result<Self> {
        let name = plain_name(&folder.file_name().unwrap_or_default().to_string_lossy());
        let name = name.map_err(|why| anyhow!("its name {why}"))?;
        let mut task = Self { name, folder: Some(folder.canonical()?), files: BTreeMap::new() };
        let (mut waiting, mut size) = (entries(folder)?, 0);
        while let Some(path) = waiting.pop() {
            let about = path.symlink_metadata()?;
            if about.is_dir() {
                waiting.extend(entries(&path)?);
                continue;
            }
            size += about.len();
            ensure!(about.is_file(), "{} is a symlink or a device; a task holds plain files", path.display());
            ensure!(task.files.len() < MAX_FILES, "it has more than {MAX_FILES} files");
            ensure!(size <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
            let bytes =
                file::read(&path, MAX_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
            let is_executable = platform::mode(&about) & 0o111 != 0;
            task.files.insert(path.strip_prefix(folder)?.to_owned(), TaskFile { bytes, is_executable });
        }
        ensure!(!task.prompt().is_empty(), "it needs a {PROMPT} that says what to do");
        ensure!(
            task.has(PYTHON_CHECK) != task.has(SHELL_CHECK),
            "it needs one of {PYTHON_CHECK} and {SHELL_CHECK}"
        );
        Ok(task)
    }

    fn text(&self, name: &str) -> String {
        self.files
            .get(Path::new(name))
            .map(|it| file::decode(&it.bytes).trim().to_owned())
            .unwrap_or_default()
    }

    fn write_part(&self, part: &str, folder: &Path) -> Result<()> {
        file::create_private_dir(folder)?;
        for (name, TaskFile { bytes, is_executable }) in &self.files {
            let Ok(name) = name.strip_prefix(part) else { continue };
            let (path, mode) = (folder.join(name), if *is_executable { 0o700 } else { 0o600 });
            file::create_private_dir(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, bytes))
                .and_then(|()| platform::set_mode(&path, mode))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}
