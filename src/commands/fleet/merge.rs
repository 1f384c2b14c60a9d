//! `nibiru merge`

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use nibiru_host::file::shown;
use nibiru_protocol::{Job, JobAction, MergeOutcome};
use nibiru_server::fleet::Fleet;

use super::{Target, list};
use crate::commands::console::agrees;
use crate::commands::say;

#[derive(clap::Args)]
pub(crate) struct Merge {
    #[command(flatten)]
    pub(super) target: Target,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show what would change, line by line
    #[arg(long)]
    dry_run: bool,
    /// Do not run the checks on the result
    #[arg(long)]
    no_checks: bool,
    /// If it conflicts, ask the session to resolve that
    #[arg(long)]
    hand_back: bool,
}

impl Merge {
    /// `jobs` are one session, or the attempts at a task with the best first.
    pub(super) async fn run(&self, fleet: &Fleet, jobs: &[Job]) -> Result<i32> {
        let (id, can_ask) = (&jobs[0].id, io::stdin().is_terminal() && !self.yes);
        if jobs.len() > 1 {
            say(list::attempts(jobs))?;
            ensure!(
                jobs.iter().all(|job| !job.state.is_busy()),
                "some attempts are still at work; wait for them, or name one"
            );
            say(format!("The best is {id}. To take another, give its id."))?;
        }
        let plan = fleet.plan_merge(id).await?;
        let (preview, root) = (&plan.preview, plan.root());
        if preview.is_empty() {
            return Ok(say(format!("{id} has no changes to merge.")).map(|()| 0)?);
        }
        say(preview.describe(&|path| shown(path, root)))?;
        if self.dry_run {
            for change in &preview.changes {
                say(format!("\n{}", shown(&change.path, root)))?;
                change.hunks.iter().try_for_each(|hunk| say(hunk.to_string()))?;
            }
            return Ok(i32::from(!preview.conflicts.is_empty()));
        }
        if !preview.conflicts.is_empty() {
            let hands_back =
                self.hand_back || can_ask && agrees(&mut io::stdout(), "Hand it back to the session?")?;
            if !hands_back {
                bail!(
                    "nothing was changed. `nibiru merge {id} --hand-back` asks the session to resolve that"
                );
            }
            fleet.act(id, JobAction::HandBack).await?;
            say(format!(
                "Nothing was changed. The session is resolving it; `nibiru wait {id}`, and then merge again."
            ))?;
            return Ok(1);
        }
        ensure!(self.yes || can_ask, "nothing was changed, as there is no terminal to ask on; add --yes");
        if can_ask && !agrees(&mut io::stdout(), &format!("Merge it into {}?", root.display()))? {
            return Ok(1);
        }
        match fleet.merge(plan, !self.no_checks).await? {
            MergeOutcome::CheckFailed(run) => {
                say(&run.output)?;
                bail!(
                    "nothing was changed, as `{}` fails on the result; --no-checks merges anyway",
                    run.command
                )
            }
            MergeOutcome::Merged { checks } => {
                checks.iter().try_for_each(|run| say(format!("Passed: {}", run.command)))?;
                say(format!(
                    "Merged. `nibiru undo` takes it back, and `nibiru rm {}` removes the session.",
                    jobs[0].task_id()
                ))?;
                Ok(0)
            }
        }
    }
}
