//! `nibiru undo` and `nibiru redo`

use std::io::{self, IsTerminal};

use anyhow::{Error, Result, ensure};
use nibiru_agent::{FilePlan, UndoAction, finish_interrupted_rewind};
use nibiru_config::Places;
use nibiru_host::file::ChangeKind;
use nibiru_ops::Undo;

use super::console::agrees;
use super::{excerpt, say};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Do not ask. A file in conflict stays as it is, and the exit code is then 1
    #[arg(short, long)]
    yes: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// By id or name; the default is this folder's newest session that changed files
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,
}

impl Options {
    pub(super) fn run(
        self,
        places: &Places,
        plan: fn(&Places, Option<&str>) -> Result<Undo, String>,
    ) -> Result<i32> {
        // Finishing is most likely what was wanted, so it does not go on to undo one turn more.
        if !self.dry_run
            && let Some(arrival) = finish_interrupted_rewind(places).map_err(Error::msg)?
        {
            say(format!("Finished a rewind that was interrupted. {arrival}"))?;
            return Ok(i32::from(!arrival.left.is_empty()));
        }
        let undo = plan(places, self.session.as_deref()).map_err(Error::msg)?;
        let name =
            |file: &FilePlan| nibiru_host::file::shown(&file.change.path, &places.start).replace('\n', "\\n");
        say(undo.prompt.as_ref().map_or("Taking back the last rewind".into(), |prompt| {
            format!("Back to before: {}", excerpt(prompt))
        }))?;
        undo.preview
            .files
            .iter()
            .try_for_each(|file| say(format!("  {}  {}", name(file), describe(file))))?;
        undo.preview.not_undone.iter().try_for_each(|thing| say(format!("  Not undone: {thing}")))?;
        if self.dry_run {
            return Ok(0);
        }

        let mut overwrite = Vec::new();
        if !self.yes {
            ensure!(
                io::stdin().is_terminal(),
                "nothing was changed, as there is no terminal to ask on; add --yes"
            );
            if !agrees(&mut io::stdout(), "Go ahead?")? {
                return Ok(1);
            }
            for file in undo.preview.files.iter().filter(|file| file.action == UndoAction::Conflict) {
                file.change.hunks.iter().try_for_each(|hunk| say(hunk.to_string()))?;
                let question = match file.change.kind {
                    ChangeKind::Deleted => format!("Delete {}, which may be the only copy?", name(file)),
                    _ => format!("Restore {}, at the cost of any change of yours shown above?", name(file)),
                };
                if agrees(&mut io::stdout(), &question)? {
                    overwrite.push(file.change.path.clone());
                }
            }
        }
        let arrival = undo.apply(&overwrite).map_err(Error::msg)?;
        say(arrival.to_string())?;
        Ok(i32::from(self.yes && !arrival.left.is_empty()))
    }
}

fn describe(FilePlan { change, action, uncertain }: &FilePlan) -> String {
    let kind = match change.kind {
        ChangeKind::Created => "  comes back",
        ChangeKind::Deleted => "  is deleted",
        ChangeKind::Modified => "",
    };
    let note = match (action, uncertain) {
        (UndoAction::Restore, false) => "",
        (UndoAction::Restore, true) => "  the change may be your own",
        (UndoAction::Merge, false) => "  your later changes stay",
        (UndoAction::Merge, true) => "  your later changes stay; the change may be your own",
        (UndoAction::Conflict, false) => "  conflicts with your change",
        (UndoAction::Conflict, true) => "  only if you say so: the change may be your own",
    };
    format!("+{} -{}{kind}{note}", change.added, change.removed)
}
