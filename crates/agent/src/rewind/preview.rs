//! A rewind as the user is shown it beforehand.

use nibiru_host::file::shown;
use nibiru_host::snapshot::{GitPlan, Outcome, PlannedFile};
use nibiru_protocol::words::first_few;
use nibiru_protocol::{FilePlan, RewindPreview, UndoAction};

use crate::{FileRewind, RewindTarget};

impl FileRewind {
    pub fn preview(&self) -> RewindPreview {
        let with_git = self.moves_git(false);
        let has_offer = !with_git && self.git.iter().any(|plan| plan.way_back.is_ok());
        RewindPreview {
            with_git: has_offer.then(|| self.preview_of(true).into()),
            ..self.preview_of(with_git)
        }
    }

    fn preview_of(&self, with_git: bool) -> RewindPreview {
        let plan = self.plan(with_git);
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for file in &plan.files {
            let action = match file.outcome {
                Outcome::Restore => UndoAction::Restore,
                Outcome::Merge => UndoAction::Merge,
                Outcome::Conflict => UndoAction::Conflict,
                Outcome::CannotRestore(_) => {
                    skipped.push(file);
                    continue;
                }
            };
            let doubt = file.doubt.map(|doubt| doubt.to_string());
            files.extend(file.preview.clone().map(|change| FilePlan { change, action, doubt }));
        }
        let (going, staying): (Vec<_>, Vec<_>) =
            self.git.iter().partition(|plan| with_git && plan.way_back.is_ok());
        skipped.sort_by_key(|file| !file.is_loss);
        let mut not_undone = first_few(skipped.into_iter().map(|file| self.with_reason(file)));
        not_undone.extend(staying.into_iter().map(|plan| self.describe_git(plan)));
        not_undone.extend(first_few(self.lasting.iter().cloned()));
        RewindPreview {
            prompt_id: if let RewindTarget::BeforePrompt(id) = &self.target {
                id.clone()
            } else {
                String::new()
            },
            files,
            not_undone,
            warning: plan
                .branches
                .map(|(then, now)| format!("You are on {now} now, and these changes were made on {then}.")),
            git: going.into_iter().map(|plan| self.describe_git(plan)).collect(),
            with_git: None,
        }
    }

    /// The name of a file that stays as it is, and why it does.
    pub(super) fn with_reason(&self, file: &PlannedFile) -> String {
        let why = match (file.outcome, file.doubt) {
            (Outcome::CannotRestore(reason), _) => reason.to_string(),
            (_, Some(doubt)) => doubt.to_string(),
            _ => "you changed it too".into(),
        };
        format!("{} ({why})", shown(&file.path, &self.places.start))
    }

    pub(super) fn describe_git(&self, plan: &GitPlan) -> String {
        let start = &self.places.start;
        let place = if start.starts_with(&plan.root) { "git".into() } else { shown(&plan.root, start) };
        let what = match self.target {
            RewindTarget::Redo => "the last rewind".into(),
            RewindTarget::BeforePrompt(_) => first_few(plan.done.iter().cloned()).join(", "),
        };
        let why = plan.way_back.as_ref().err().map(|why| format!(" ({why})"));
        format!("in {place}, {what}{}", why.unwrap_or_default())
    }
}
