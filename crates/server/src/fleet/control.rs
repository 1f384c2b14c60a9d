//! What the user does to a job: send, answer, stop, restart and remove.

use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_host::socket;
use nibiru_host::worktree::{Checkout, Maker, Work, Worktree};
use nibiru_protocol::request::{Respond, Submit};
use nibiru_protocol::{
    Answer, Ask, Capabilities, Client, Consent, Delivery, Job, JobAction, JobState, Message, Pick, Prompt,
    Update, View,
};
use nibiru_session::{Reader, SessionPaths};

use super::Fleet;

use super::work::base_reference;

/// Hooks and commands get this long to end.
const STOPPING: Duration = Duration::from_secs(15);
const GO_ON: &str =
    "This session was restarted in the middle of your work. See what state things are in, and go on.";

impl Fleet {
    pub async fn act(&self, id: &str, action: JobAction) -> Result<()> {
        match action {
            JobAction::Send(text) => self.send(id, text).await,
            JobAction::Answer { allow, note, question } => self.answer(id, allow, &note, question).await,
            JobAction::Stop => self.stop(id).await,
            JobAction::Remove { discard } => self.remove(id, discard).await,
            JobAction::HandBack => self.hand_back(id).await,
        }
    }

    /// What it has said and done. Reading that brings no session back into memory.
    pub async fn transcript(&self, id: &str) -> Result<nibiru_protocol::Transcript> {
        if self.is_alive(id) {
            return Ok(self.open(id).await?.1.chat);
        }
        let mut view = View::default();
        if let Some(log) = self.read(id)?.transcript.filter(|log| log.exists()) {
            let history = nibiru_agent::history_of(&Reader::open(&SessionPaths::of_log(log))?);
            let updates = crate::translate::plain(history).map(|event| Update {
                sequence: 0,
                time: jiff::Timestamp::now(),
                event,
            });
            updates.into_iter().for_each(|update| view.apply(&update));
        }
        Ok(view.chat)
    }

    /// Restarts it on this binary. One that was at work is told to go on.
    pub async fn respawn(&self, id: &str) -> Result<()> {
        let job = self.job(id).context("the session has ended")?;
        ensure!(job.is_background, "{id} belongs to a terminal; /bg there sends it to the background");
        self.stop(id).await?;
        let was_at_work = matches!(job.state, JobState::Working | JobState::Blocked) || job.was_killed();
        if was_at_work && self.read(id)?.prompt.is_none() {
            self.send(id, GO_ON.into()).await
        } else {
            self.open(id).await.map(drop)
        }
    }

    pub(super) async fn send(&self, id: &str, text: String) -> Result<()> {
        ensure!(!text.trim().is_empty(), "the message is empty");
        let (mut client, _) = self.open(id).await?;
        client.call(Submit { prompt: Prompt::new(text), shown: None, delivery: Delivery::NextStep }).await?;
        self.await_record(id, client).await;
        Ok(())
    }

    async fn answer(&self, id: &str, allow: bool, note: &str, seen: Option<String>) -> Result<()> {
        let nothing_open = || format!("{id} is not waiting for an answer");
        ensure!(self.is_alive(id), nothing_open());
        let (mut client, view) = self.open(id).await?;
        let question = view.questions.first().with_context(nothing_open)?;
        ensure!(seen.is_none_or(|seen| seen == question.ask.summary().1), "that question is no longer open");
        let answer = match (&question.ask, question.menu.first()) {
            (Ask::Form(_) | Ask::Login(_) | Ask::Pause(_), _) if !allow => Answer::Dismiss,
            // Nobody is there to say what to do instead, so the model goes on without it.
            _ if !allow => Answer::Consent(Consent::Refuse {
                note: (!note.is_empty()).then(|| note.into()),
                interrupt: false,
            }),
            (Ask::Interview(interview), _) if !note.is_empty() => {
                Answer::Choices(vec![note.into(); interview.questions.len()])
            }
            (Ask::Interview(_), _) => bail!("it asks for a choice; give that after `allow`, or attach"),
            (Ask::Plan(_), Some((pick, _))) => Answer::pick(*pick, ""),
            (_, Some(_)) => Answer::pick(Pick::Once, note),
            (_, None) => bail!("this question needs a screen; `nibiru attach {id}` shows it"),
        };
        client.call(Respond { id: question.id, answer }).await?;
        self.await_record(id, client).await;
        Ok(())
    }

    async fn stop(&self, id: &str) -> Result<()> {
        let (path, has_ended) = (self.file(id, "sock"), || (!self.is_alive(id)).then_some(()));
        let asked = async {
            // It may still be starting, and have no socket yet.
            while self.job(id).is_some_and(|job| job.pid.is_some() || job.state == JobState::Queued)
                && socket::end_listener(&path, false).await.is_err()
            {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            self.wait_until(has_ended).await;
        };
        if tokio::time::timeout(STOPPING, asked).await.is_err() {
            socket::end_listener(&path, true)
                .await
                .context("it is still being set up; try again when it has started")?;
            self.wait_until(has_ended).await;
        }
        match self.job(id) {
            Some(job) if job.was_killed() => self.update(id, |record| {
                record.job = Job { state: JobState::Stopped, detail: String::new(), ..job }
            }),
            _ => Ok(()),
        }
    }

    /// The transcript stays.
    pub(super) async fn remove(&self, id: &str, discard: bool) -> Result<()> {
        self.stop(id).await?;
        let record = match self.read(id) {
            Ok(record) => record,
            Err(error) if !discard && self.job(id).is_some() => return Err(error),
            Err(_) => {
                self.forget(id);
                return Ok(());
            }
        };
        let config = self.config_of(&record)?;
        let main = Checkout::new(config.places.project(), &config.env);
        // A worktree that the user has named is theirs to remove.
        let own = record.worktree_name.as_ref().map(|name| Worktree::named(&main.root, name));
        if let Some(worktree) = own.as_ref().filter(|it| it.exists() && it.maker == Maker::Nibiru) {
            let unused = worktree
                .unused()
                .await
                .map_err(Error::msg)?
                .context("another session is using its worktree")?;
            if !discard {
                self.require_nothing_to_lose(id, worktree).await?;
            }
            unused.remove(&config.env).await.map_err(Error::msg)?;
        }
        // Without its worktree, a branch that has moved on is the only copy of its commits.
        let branch = own.as_ref().map(|worktree| format!("refs/heads/{}", worktree.own_branch()));
        let mut references: Vec<_> =
            (0..record.bases.len()).map(|number| base_reference(id, number)).collect();
        if let Some(branch) = branch {
            let (tip, merged) =
                (main.id_of(&branch).await, record.merged.as_ref().filter(|merge| !merge.is_undone));
            let is_spare = tip.is_some_and(|tip| {
                record.bases.contains(&tip) || merged.is_some_and(|merge| merge.tip == tip)
            });
            references.extend((discard || is_spare).then_some(branch));
        }
        for reference in references {
            let _ = main.delete_reference(&reference).await;
        }
        self.forget(id);
        Ok(())
    }

    async fn require_nothing_to_lose(&self, id: &str, worktree: &Worktree) -> Result<()> {
        let plan = self.plan_merge(id).await?;
        let work = worktree.work(&self.places.env).await.map_err(Error::msg)?;
        let unmerged = plan
            .preview
            .changes
            .iter()
            .map(|change| change.path.strip_prefix(plan.root()).unwrap_or(&change.path));
        let mut lost: Vec<_> =
            unmerged.filter(|_| !plan.is_spent).map(|path| path.display().to_string()).collect();
        // The rest is what no merge would bring, such as an ignored file.
        let is_unmergeable = |work: &&Work| {
            !matches!(work, Work::Commits) && !matches!(work, Work::File(path) if plan.takes(path))
        };
        lost.extend(work.iter().filter(is_unmergeable).map(Work::to_string));
        let named = nibiru_protocol::words::first_few(lost.iter().cloned()).join(", ");
        ensure!(lost.is_empty(), "{id} has work that is not merged: {named}");
        Ok(())
    }

    async fn open(&self, id: &str) -> Result<(Client, View)> {
        let mut client = self.connect(id, Capabilities::default()).await?;
        let Some(Message::Snapshot { view, .. }) = client.next().await else {
            bail!("the session has ended")
        };
        Ok((client, *view))
    }

    /// Returns once the record shows the request that was just answered, so that `wait` sees no earlier state.
    async fn await_record(&self, id: &str, mut client: Client) {
        use nibiru_protocol::Event::{Queued, Settled};
        let mut sequence = 0;
        while let Some(message) = client.try_next() {
            if let Message::Update(update) = message
                && matches!(update.event, Queued(_) | Settled(_))
            {
                sequence = update.sequence;
            }
        }
        let is_shown = || {
            (!self.is_alive(id) || self.read(id).is_ok_and(|record| record.sequence >= sequence))
                .then_some(())
        };
        let _ = tokio::time::timeout(STOPPING, self.wait_until(is_shown)).await;
    }
}
