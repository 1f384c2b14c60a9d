//! The instructions that the model is given, and the notes that it keeps.

use std::path::Path;

use nibiru_config::{Instructions, Layer, Memory, Scope, SettingsFile};
use nibiru_protocol::request::{ListMemory, SaveSetting, SwitchMemory};
use nibiru_protocol::{MemoryItem, Row};

use super::{Context, Outcome, failed, settings};

const EXCLUDES: &str = "claudeMdExcludes";

pub(crate) fn list(_: ListMemory, Context { config, folders, .. }: &Context) -> Outcome<ListMemory> {
    let (places, show) = (&config.places, |path: &Path| folders.show(path));
    let (instructions, memory) = (Instructions::load(config, &|_| false), Memory::load(config, &|_| false));
    let file = |path: &Path, detail: String| {
        Row::new(MemoryItem::Instructions(path.to_owned()), show(path)).detail(detail)
    };
    let sources = || instructions.files.iter().map(|it| &it.source);
    let mut rows: Vec<_> =
        sources().map(|it| file(&it.path, format!("{} instructions", it.layer.name()))).collect();
    rows.extend(
        instructions.waiting_rules().map(|(it, globs)| file(&it.path, format!("for {}", globs.join(", ")))),
    );
    for (layer, folder) in [(Layer::Project, &places.start), (Layer::User, &places.nibiru_home)] {
        let path = folder.join("CLAUDE.md");
        if !path.exists() && !sources().any(|source| source.layer == layer) {
            rows.push(file(&path, format!("{} instructions, not written yet", layer.name())));
        }
    }
    let excludes = config.settings.claude_md_excludes.iter();
    rows.extend(
        excludes
            .map(|glob| Row::new(MemoryItem::Excluded(glob.clone()), show(Path::new(glob))).detail("off")),
    );
    let state = if memory.enabled { "on" } else { "off" };
    rows.push(Row::new(MemoryItem::KeepNotes(memory.enabled), "The model keeps notes").detail(state));
    rows.extend(memory.notes().into_iter().map(|path| {
        let detail = if path.starts_with(&memory.folder) { "note" } else { "Claude Code's note" };
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Row::new(MemoryItem::Note(path), name).detail(detail)
    }));
    Ok(rows)
}

pub(crate) fn switch(request: SwitchMemory, context: &Context) -> Outcome<SwitchMemory> {
    let file = |scope| SettingsFile::of(&context.config.places, scope);
    match request.item {
        MemoryItem::KeepNotes(on) => {
            return settings::save(
                SaveSetting { key: "autoMemoryEnabled".into(), text: (!on).to_string() },
                context,
            );
        }
        MemoryItem::Note(_) => {
            return Err(failed("Notes are switched off together. To drop this one, edit it."));
        }
        MemoryItem::Instructions(path) => {
            file(Scope::Local).add_item(EXCLUDES, path.to_string_lossy().into()).map_err(failed)?
        }
        MemoryItem::Excluded(glob) => {
            let mut is_removed = false;
            for scope in Scope::ALL {
                is_removed |= file(scope).remove_item(EXCLUDES, &glob).map_err(failed)?;
            }
            if !is_removed {
                return Err(failed(format!(
                    "That is in a file that nibiru does not write. /config {EXCLUDES} names it."
                )));
            }
        }
    }
    Ok(Vec::new())
}
