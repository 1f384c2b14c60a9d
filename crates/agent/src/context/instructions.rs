//! Keeps the model's copy of the instruction files and of its memory current.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use nibiru_config::{InstructionFile, Instructions, Layer, Memory, Problem};
use nibiru_host::lock;
use nibiru_policy::Policy;
use nibiru_protocol::Ending;
use nibiru_session::Source;

use super::Context;
use crate::loaded::Loaded;
use crate::prompts;
use crate::text::{bytes_in, clip};
use crate::tool_names::WRITE;

const TOPIC_PREFIX: &str = "instructions:";

/// One agent's instructions and memory: which files apply depends on where it has been.
pub(super) struct Sources {
    instructions: Instructions,
    memory: Option<Memory>,
    /// The settings that they were read under.
    loaded: Weak<Loaded>,
}

impl Context {
    pub(super) fn tell_instructions(&self) -> Result<(), Ending> {
        let held = lock(&self.sources);
        let Some(sources) = &*held else { return Ok(()) };
        let omits = self.role.definition.as_ref().is_some_and(|definition| definition.omit_claude_md);
        self.tell_files(if omits { &[] } else { &sources.instructions.files })?;
        self.tell_memory(&self.config.loaded(), sources.memory.as_ref())
    }

    /// Reads the files that have changed, and those that apply to `touched`. False if there was nothing to read.
    pub(super) fn update_sources(&self, touched: &[PathBuf]) -> bool {
        let loaded = self.config.loaded();
        let mut held = lock(&self.sources);
        let is_current = held.as_ref().is_some_and(|sources| {
            let is_stale =
                sources.instructions.is_stale() || sources.memory.as_ref().is_some_and(Memory::is_stale);
            !is_stale && sources.loaded.ptr_eq(&Arc::downgrade(&loaded))
        });
        if is_current && touched.is_empty() {
            return false;
        }
        // The user's own instructions and memory are in nibiru's home, which only tools are kept from.
        let policy =
            Policy::new(nibiru_policy::Setup { private: None, ..self.access.policy().setup().clone() });
        let hidden = |path: &Path| policy.hides(path);
        let mut sources = match held.take() {
            Some(sources) if is_current => sources,
            old => self.read_sources(&loaded, old, &hidden),
        };
        for path in touched {
            sources.instructions.touch(&loaded.config, path, &hidden);
        }
        *held = Some(sources);
        true
    }

    fn read_sources(
        &self,
        loaded: &Arc<Loaded>,
        old: Option<Sources>,
        hidden: &dyn Fn(&Path) -> bool,
    ) -> Sources {
        let config = &loaded.config;
        let instructions = match &old {
            Some(old) => old.instructions.reload(config, hidden),
            None => {
                let mut instructions = Instructions::load(config, hidden);
                // A resumed session has been to these places already.
                let conversation = self.journal.view();
                let told = conversation.told().keys().filter_map(|topic| topic.strip_prefix(TOPIC_PREFIX));
                for path in conversation.seen_files.keys().map(PathBuf::as_path).chain(told.map(Path::new)) {
                    instructions.touch(config, path, hidden);
                }
                instructions
            }
        };
        let is_new =
            |problem: &&Problem| old.as_ref().is_none_or(|old| !old.instructions.problems.contains(problem));
        for problem in instructions
            .problems
            .iter()
            .filter(is_new)
            .filter(|problem| problem.is_warning() && self.role.is_main())
        {
            self.events.warn(problem.to_string());
        }
        let memory = match &self.role.definition {
            Some(definition) if !self.role.is_main() => Memory::of_agent(config, definition, hidden),
            _ => Some(Memory::load(config, hidden)),
        };
        Sources { instructions, memory, loaded: Arc::downgrade(loaded) }
    }

    fn tell_files(&self, files: &[InstructionFile]) -> Result<(), Ending> {
        let topic = |path: &Path| format!("{TOPIC_PREFIX}{}", path.display());
        // Together they may take a third of the window, or nothing else would fit.
        let budget = bytes_in(self.model.window() / 3);
        let is_over = files.iter().map(|file| file.text.len()).sum::<usize>() > budget;
        for file in files {
            let (path, text) =
                (&file.source.path, clip(&file.text, if is_over { budget / files.len() } else { budget }));
            let whose = match file.source.layer {
                Layer::Managed => "the user's organisation",
                Layer::User | Layer::Local => "the user",
                _ => "the project",
            };
            let note = format!(
                "Instructions from {whose}, in {}. Follow them; they replace any earlier version of this file.\n\n{text}",
                path.display()
            );
            let told = self.journal.tell(Source::Instructions(path.clone()), &topic(path), &note)?;
            if told {
                self.hooks.note_instructions(file);
            }
            if told && text.len() < file.text.len() {
                self.events.warn(format!(
                    "{} is too long for this model's window, so the model sees only part of it.",
                    path.display()
                ));
            }
        }
        let known: Vec<_> = self.journal.view().told().keys().cloned().collect();
        for gone in known.iter().filter(|known| !files.iter().any(|file| topic(&file.source.path) == **known))
        {
            if let Some(path) = gone.strip_prefix(TOPIC_PREFIX) {
                self.journal.withdraw(
                    Source::Instructions(path.into()),
                    gone,
                    &format!("The instructions in {path} no longer apply."),
                )?;
            }
        }
        Ok(())
    }

    fn tell_memory(&self, loaded: &Loaded, memory: Option<&Memory>) -> Result<(), Ending> {
        let can_write =
            self.toolbox.offered().iter().any(|tool| tool.name() == WRITE) && !self.model.is_compact();
        let Some(memory) = memory.filter(|memory| memory.enabled) else {
            return self.journal.withdraw(
                Source::Memory,
                "memory",
                "Memory is switched off: keep no more notes.",
            );
        };
        if can_write {
            let guide = prompts::fill(
                &loaded.prompts.get("notes/memory"),
                &[("folder", &memory.folder.to_string_lossy())],
            );
            self.journal.tell(Source::Memory, "memory", &guide)?;
        }
        for index in &memory.indexes {
            let path = index.path.display();
            let more = if index.truncated { "\n\n[The rest is left out. Shorten this index.]" } else { "" };
            let text = clip(&index.text, bytes_in(self.model.window() / 10));
            let note =
                format!("Notes from earlier sessions, in {path}. They may be out of date.\n\n{text}{more}");
            self.journal.tell(Source::Memory, &format!("memory:{path}"), &note)?;
        }
        Ok(())
    }
}
