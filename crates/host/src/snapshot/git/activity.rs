//! What happened in a repository while a step was open, whoever did it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use super::change::{GitChange, Pair};
use super::is_null;
use super::state::{Index, RepositoryState};
use crate::Env;

/// How reflog messages read for a move of HEAD that makes no commit.
const NOT_MAKING: &[&str] = &["checkout:", "reset:", "clone:", "(start)", "(finish)", "(abort)", "(reset)"];

pub(in crate::snapshot) struct Activity {
    pub(in crate::snapshot) change: GitChange,
    pub(super) moves: Vec<Move>,
}

/// One move of HEAD.
pub(super) struct Move {
    pub(super) from: Option<String>,
    pub(super) to: String,
    /// In seconds since 1970, if the reflog has it.
    time: Option<u64>,
    message: String,
}

impl Activity {
    pub(in crate::snapshot) fn between(
        before: &[Arc<RepositoryState>],
        after: &[Arc<RepositoryState>],
        env: &Env,
    ) -> Vec<Self> {
        let of = |after: &Arc<RepositoryState>| {
            let before = before.iter().find(|before| before.repository == after.repository)?;
            Self::of(before, after, env).filter(|activity| !activity.change.is_empty())
        };
        after.iter().filter_map(of).collect()
    }

    fn of(before: &RepositoryState, after: &RepositoryState, env: &Env) -> Option<Self> {
        let mut index = Pair::<Index>::default();
        if before.index_stamp != after.index_stamp {
            index = Pair { before: before.list_index(env).ok()?, after: after.list_index(env).ok()? };
        } else if before.refs == after.refs {
            return None;
        }
        let refs = Pair { before: &*before.refs, after: &*after.refs };
        let mut change = GitChange::between(
            &after.repository.root,
            refs,
            Pair { before: &index.before, after: &index.after },
        );
        let mut moves = read_moves(after, before.reflog_length).unwrap_or_default();
        let Pair { before: from, after: to } = &change.head;
        // Without a reflog, git may have written any file that differs.
        if let Some(to) = to.commit.clone().filter(|_| moves.is_empty() && from.commit != to.commit) {
            moves.push(Move { from: from.commit.clone(), to, time: None, message: String::new() });
        }
        change.made = moves.iter().filter(|it| it.makes_commit()).map(|it| it.to.clone()).collect();
        Some(Self { change, moves })
    }

    /// Whether HEAD moved in the middle of a long step, where the user's own commit is as likely as the step's.
    pub(in crate::snapshot) fn has_moves_far_from(&self, times: [u64; 2], distance: Duration) -> bool {
        let is_far =
            |time: u64| times.iter().all(|edge| (edge / 1_000_000).abs_diff(time) > distance.as_secs() + 1);
        self.moves.iter().filter_map(|it| it.time).any(is_far)
    }
}

impl Move {
    /// A commit takes the files as they are.
    pub(super) fn writes_files(&self) -> bool {
        !self.message.starts_with("commit") && self.from.as_ref() != Some(&self.to)
    }

    fn makes_commit(&self) -> bool {
        let (action, rest) = self.message.split_at(self.message.find(':').map_or(0, |colon| colon + 1));
        !NOT_MAKING.iter().any(|sign| action.contains(sign))
            && !rest.trim().eq_ignore_ascii_case("fast-forward")
    }

    /// `OLD NEW NAME <EMAIL> TIME ZONE`, a tab, and the message.
    fn parse(line: &str) -> Option<Self> {
        let (head, message) = line.split_once('\t').unwrap_or((line, ""));
        let mut words = head.split(' ');
        let (from, to) = (words.next()?, words.next().filter(|id| !is_null(id))?);
        let time = words.nth_back(1)?.parse().ok();
        Some(Self {
            from: (!is_null(from)).then(|| from.into()),
            to: to.into(),
            time,
            message: message.into(),
        })
    }
}

fn read_moves(state: &RepositoryState, offset: u64) -> Option<Vec<Move>> {
    let (mut log, mut bytes) = (File::open(state.repository.git_dir.join("logs/HEAD")).ok()?, Vec::new());
    log.seek(SeekFrom::Start(offset)).ok()?;
    log.take(state.reflog_length.checked_sub(offset)?).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().filter_map(Move::parse).collect())
}
