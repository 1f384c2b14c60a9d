//! `nibiru undo` and `nibiru redo`

use std::io::{self, IsTerminal};

use anyhow::{Error, Result, ensure};
use nibiru_agent::{FilePlan, RewindChoices, RewindPreview, UndoAction, finish_interrupted_rewind};
use nibiru_config::Places;
use nibiru_host::file::ChangeKind;
use nibiru_ops::Undo;
use nibiru_session::Leftover;

use super::console::agrees;
use super::{excerpt, say};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Do not ask. A file that would be asked about stays as it is, and the exit code is then 1
    #[arg(short, long)]
    yes: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// By id or name; the default is whichever session of this folder changed files last
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct UndoOptions {
    #[command(flatten)]
    common: Options,
    /// Also take back local commits, switches, stashes and staging
    #[arg(long)]
    git: bool,
}

impl UndoOptions {
    pub(super) fn undo(self, places: &Places) -> Result<i32> {
        let mut wanted = vec![Leftover::Failures];
        wanted.extend((!self.common.yes).then_some(Leftover::Questions));
        wanted.extend(self.git.then_some(Leftover::Git));
        self.common.run(places, self.git, |session| Undo::last_turn(places, session, &wanted))
    }
}

impl Options {
    pub(super) fn redo(self, places: &Places) -> Result<i32> {
        self.run(places, false, |session| Undo::redo(places, session))
    }

    fn run(
        &self,
        places: &Places,
        git: bool,
        plan: impl FnOnce(Option<&str>) -> Result<Undo, String>,
    ) -> Result<i32> {
        // Finishing is most likely what was wanted, so it does not go on to undo one turn more.
        if !self.dry_run
            && let Some(restored) = finish_interrupted_rewind(places).map_err(Error::msg)?
        {
            say(format!("Finished a rewind that was interrupted. {restored}"))?;
            return Ok(i32::from(!restored.is_complete()));
        }
        let undo = plan(self.session.as_deref()).map_err(Error::msg)?;
        // A merge goes back whole, with its commits.
        let (git, merge, is_redo) = (git || undo.merge.is_some(), undo.merge.clone(), undo.prompt.is_none());
        let preview = undo.preview.with_git.as_deref().filter(|_| git).unwrap_or(&undo.preview);
        let title = undo.prompt.as_ref().map(|prompt| format!("Back to before: {}", excerpt(prompt)));
        show(title.as_deref().unwrap_or("Taking back the last rewind"), preview, places)?;
        if preview.with_git.is_some() && (self.yes || self.dry_run) {
            say("`nibiru undo --git` takes back what was done in git too.")?;
        }
        if self.dry_run {
            return Ok(0);
        }

        let mut choices = RewindChoices { overwrite: None, git };
        if !self.yes {
            ensure!(
                io::stdin().is_terminal(),
                "nothing was changed, as there is no terminal to ask on; add --yes"
            );
            let Some(answers) = ask(preview, git, places)? else { return Ok(1) };
            choices = answers;
        }
        let restored = undo.apply(&choices).map_err(Error::msg)?;
        if let Some(merge) = merge {
            nibiru_server::fleet::Fleet::new(places).note_undo(&merge, !is_redo)?;
        }
        say(restored.to_string())?;
        Ok(i32::from(!restored.failed.is_empty() || self.yes && !restored.kept.is_empty()))
    }
}

/// What stays comes first, so that a long list of files cannot hide it.
fn show(title: &str, preview: &RewindPreview, places: &Places) -> Result<()> {
    let mut lines = Vec::from_iter(preview.warning.clone());
    lines.push(title.into());
    lines.extend(preview.not_undone.iter().map(|thing| format!("  Not undone: {thing}")));
    lines.extend(preview.git.iter().map(|thing| format!("  Taken back: {thing}")));
    lines.extend(preview.files.iter().map(|file| format!("  {}  {}", name(file, places), describe(file))));
    Ok(lines.into_iter().try_for_each(say)?)
}

/// `None` if the user calls it off.
fn ask(mut preview: &RewindPreview, mut git: bool, places: &Places) -> Result<Option<RewindChoices>> {
    let out = &mut io::stdout();
    if let Some(with_git) = &preview.with_git
        && agrees(out, "Take back what was done in git too?")?
    {
        (preview, git) = (with_git, true);
        show("With git:", preview, places)?;
    }
    if !agrees(out, "Go ahead?")? {
        return Ok(None);
    }
    let mut overwrite = Vec::new();
    for file in preview.files.iter().filter(|file| file.action == UndoAction::Conflict) {
        file.change.hunks.iter().try_for_each(|hunk| say(hunk.to_string()))?;
        let verb = if file.change.kind == ChangeKind::Deleted { "Delete" } else { "Restore" };
        let risk = file.doubt.as_deref().unwrap_or("you changed it too");
        if agrees(out, &format!("{verb} {}, though {risk}?", name(file, places)))? {
            overwrite.push(file.change.path.clone());
        }
    }
    Ok(Some(RewindChoices { overwrite: Some(overwrite), git }))
}

fn name(file: &FilePlan, places: &Places) -> String {
    nibiru_host::file::shown(&file.change.path, &places.start).replace('\n', "\\n")
}

fn describe(FilePlan { change, action, doubt }: &FilePlan) -> String {
    let kind = match change.kind {
        ChangeKind::Created => "  comes back",
        ChangeKind::Deleted => "  is deleted",
        ChangeKind::Modified => "",
    };
    let note = match (action, doubt) {
        (UndoAction::Restore, _) => String::new(),
        (UndoAction::Merge, _) => "  your later changes stay".into(),
        (UndoAction::Conflict, None) => "  conflicts with your change".into(),
        (UndoAction::Conflict, Some(doubt)) => format!("  only if you say so: {doubt}"),
    };
    format!("+{} -{}{kind}{note}", change.added, change.removed)
}
