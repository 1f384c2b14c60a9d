//! After a batch of calls, tells the model which errors are new.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nibiru_code::lsp::Error;
use nibiru_code::{Fault, Revision, changed_names, files_mentioning, new_syntax_errors};
use nibiru_host::lock;
use nibiru_session::Source;
use nibiru_tools::files::SeenFiles;
use nibiru_tools::shell::Shell;

use super::servers::Chosen;
use super::{LanguageServers, Originals};
use crate::access::Access;
use crate::base::Base;
use crate::blocking::blocking;
use crate::events::Events;
use crate::journal::Journal;
use crate::{Ending, prompts};

const MAX_PER_FILE: usize = 8;
const MAX_LINES: usize = 24;
/// Besides the files that use a changed name, this many of those that the model has read are checked.
const MAX_SEEN_FILES: usize = 10;

type Faults = BTreeMap<PathBuf, Vec<Fault>>;

pub(crate) struct Feedback {
    events: Events,
    journal: Arc<Journal>,
    access: Arc<Access>,
    shell: Shell,
    seen: Arc<SeenFiles>,
    originals: Arc<Originals>,
    servers: Arc<LanguageServers>,
    /// The troubles with servers that have been reported.
    told: Mutex<HashSet<String>>,
}

impl Feedback {
    pub(crate) fn new(base: &Base, servers: Arc<LanguageServers>) -> Self {
        Self {
            events: base.events.clone(),
            journal: base.journal.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            seen: base.seen.clone(),
            originals: base.originals.clone(),
            servers,
            told: Mutex::default(),
        }
    }

    pub(crate) async fn tell(&self) -> Result<(), Ending> {
        if self.originals.is_empty() {
            return Ok(());
        }
        let (originals, policy) = (self.originals.clone(), self.access.policy());
        let (revisions, changed, mut syntax) = blocking(move || {
            let (mut revisions, changed) = originals.take();
            revisions.retain(|it| !policy.hides(&it.path));
            let check = |it: &Revision| {
                Some((it.path.clone(), new_syntax_errors(&it.path, it.before.as_deref(), it.after.as_ref()?)))
            };
            let syntax: Faults =
                revisions.iter().filter_map(check).filter(|(_, faults)| !faults.is_empty()).collect();
            (revisions, changed, syntax)
        })
        .await;
        self.servers.running.files_changed(&changed).await;
        let (mut types, troubles) = self.ask_servers(revisions).await;
        // A server knows the language better than a grammar does. Where both object, the syntax comes first.
        syntax.retain(|path, _| types.get(path).is_none_or(|faults| !faults.is_empty()));
        types.retain(|path, _| !syntax.contains_key(path));
        let sections =
            [self.section(prompts::SYNTAX_ERRORS, &syntax), self.section(prompts::NEW_ERRORS, &types)];
        match sections.into_iter().flatten().chain(troubles).collect::<Vec<_>>().join("\n").as_str() {
            "" => Ok(()),
            text => self.journal.remind(Source::Reminder("new errors".into()), text),
        }
    }

    async fn ask_servers(&self, mut revisions: Vec<Revision>) -> (Faults, Vec<String>) {
        let (mut faults, mut troubles, root) = (Faults::new(), Vec::new(), self.shell.root());
        revisions.retain(|it| it.path.starts_with(&root));
        while let Some(path) = revisions.first().map(|first| first.path.clone()) {
            let Some(server) = self.servers.choose(&path).await.ok().filter(|it| it.definition.diagnostics)
            else {
                revisions.retain(|it| it.path.extension() != path.extension());
                continue;
            };
            let served: Vec<_> =
                revisions.extract_if(.., |it| server.definition.language_of(&it.path).is_some()).collect();
            let others = self.files_at_risk(&server, served.clone()).await;
            match self.servers.running.new_errors(&server.launch(), &served, &others).await {
                Ok(found) => faults.extend(found),
                Err(error) => troubles.extend(self.report(&server, &error)),
            }
        }
        (faults, troubles)
    }

    /// The unchanged files that `revisions` may have broken.
    async fn files_at_risk(&self, server: &Chosen, revisions: Vec<Revision>) -> Vec<PathBuf> {
        let (definition, root, policy, seen) =
            (server.definition.clone(), server.root.clone(), self.access.policy(), self.seen.paths());
        blocking(move || {
            let is_wanted = |path: &Path| {
                definition.language_of(path).is_some()
                    && path.starts_with(&root)
                    && revisions.iter().all(|it| it.path != path)
                    && !policy.hides(path)
            };
            let names = |it: &Revision| {
                changed_names(
                    &it.path,
                    it.before.as_deref().unwrap_or_default(),
                    it.after.as_deref().unwrap_or_default(),
                )
            };
            let mut files =
                files_mentioning(&revisions.iter().flat_map(names).collect::<Vec<_>>(), &root, is_wanted);
            let seen: Vec<_> =
                seen.into_iter().filter(|path| is_wanted(path) && !files.contains(path)).collect();
            files.extend(seen.into_iter().take(MAX_SEEN_FILES));
            files
        })
        .await
    }

    /// Each trouble is told once, so that silence is not taken for a clean result.
    fn report(&self, server: &Chosen, error: &Error) -> Option<String> {
        let trouble =
            Some(server.explain(error)).filter(|trouble| lock(&self.told).insert(trouble.clone()))?;
        if *error != Error::Loading {
            self.events.warn(&trouble);
        }
        Some(format!("{trouble} It has not checked these changes."))
    }

    fn section(&self, heading: &str, faults: &Faults) -> Option<String> {
        let (root, total) = (&self.shell.root(), faults.values().map(Vec::len).sum::<usize>());
        let lines = faults.iter().flat_map(|(path, faults)| {
            let name = path.strip_prefix(root).unwrap_or(path).display();
            faults.iter().take(MAX_PER_FILE).map(move |fault| format!("\n{name}:{fault}"))
        });
        let lines: Vec<_> = lines.take(MAX_LINES).collect();
        let more =
            if total > lines.len() { format!("\nand {} more", total - lines.len()) } else { String::new() };
        (total > 0).then(|| format!("{heading}{}{more}", lines.concat()))
    }
}
