//! The words that nibiru says to models. The long ones are Markdown files that the user can replace.

mod files;

pub use self::files::{PromptFile, Prompts};

pub(crate) const INTERRUPTED: &str =
    "The user interrupted you here. Your last reply, or a command that was running, may be incomplete.";
pub(crate) const NOT_RUN: &str = "Not run, because the turn ended first.";
pub(crate) const BROKEN_INPUT: &str = "This call was not run, because its input is invalid or cut-off JSON \
    ({problem}). Send it again as one complete JSON object. If it was very long, split the work into smaller calls.";
pub(crate) const DENIED: &str =
    "Do not reach for the same effect by another route. Go on without it, or tell the user what you need.";
pub(crate) const NOBODY_TO_ASK: &str = "Nobody is here to give it, so the call was not run. Do what you can \
    without it, and say in your answer what was left undone.";
pub(crate) const SPLIT_THE_LINE: &str = "Nothing was run. {reason}. Send that git command as a call of its own, \
    and the rest of the line as another.";
pub(crate) const RAN_OUTSIDE: &str = "[This ran outside the sandbox.]";
pub(crate) const CHANGED_BEFORE_BLOCK: &str = "Even so, it has changed {files}. {advice}";
pub(crate) const SANDBOX: &str = "Permission mode: edits in the project just run, and commands run in a sandbox. They can \
    write to the project and to /tmp, which the file tools share, and git can commit, switch, stash and rebase. Git's \
    settings and hooks, other folders and credentials are out of reach, and each new host needs approval.";
pub(crate) const SANDBOX_WITHOUT_GIT: &str = "Permission mode: edits in the project just run, and commands run in a sandbox. \
    They can write to the project and to $TMPDIR. Git commands that write are reviewed and run outside it, so send them \
    alone. Other folders and credentials are out of reach, and each new host needs approval.";
pub(crate) const NO_SANDBOX: &str = "Permission mode: edits in the project just run. There is no sandbox, so each command \
    that does more than read is reviewed first.";
pub(crate) const MASK_IN_INPUT: &str = "Not run: `{mask}` is a mask, and would be stored in place of the real secret. \
    Edit only the text around it, or have a command take the value from its variable or file. If you must see \
    the value, ask the user to attach its file with @.";
pub(crate) const CUT_OFF: &str =
    "Your reply reached the output limit. Go on from the exact point where it stopped, repeating nothing.";
pub(crate) const EMPTY_REPLY: &str =
    "Your reply was empty. Carry on with the task or, if it is done, give the user your answer.";
pub(crate) const STRUCTURE_MISSING: &str =
    "The program that runs you reads only structured output. Call StructuredOutput with your answer now.";
pub(crate) const CHECK_FAILED: &str = "The user's check `{command}` fails after your changes:\n\n{output}\n\n\
    Fix the cause, not the check. If your changes are not the cause, say so in your answer.";
pub(crate) const SYNTAX_ERRORS: &str = "Your last changes seem to have brought in syntax errors:";
pub(crate) const NEW_ERRORS: &str =
    "The language server finds these errors, which are new since your last changes:";
pub(crate) const UNTESTED: &str = "You have edited code and run nothing since. If the change can be tested and the user has \
    not ruled that out, run the narrowest fitting check now: this project seems to use `{command}`. Otherwise say that it is untested.";
pub(crate) const UNFINISHED: &str =
    "Your todo list has open items. Finish them, or say which are left and why.";
pub(crate) const ANSWER_AGAIN: &str = "Then give your whole answer again, as only the last one counts.";
pub(crate) const OVERDUE_ENDED: &str = "A command that was moved to the background was still running at the time limit, \
    and has been ended. Give your whole answer again, and say what that leaves unknown.";
pub(crate) const AFTER_FAILED_EDIT: &str =
    "Not run, because an edit earlier in this reply failed. Fix that edit, and then send this command again.";
pub(crate) const GOAL_SET: &str = "The user has set a goal: {condition}\nWork on it now. Each time that you finish, you will be \
    sent back until {how}. Meet the goal itself, and never weaken what tests it.";
pub(crate) const GOAL_NOT_MET: &str = "The user's goal is not met yet: {condition}\n\n{lack}\n\nGo on working on it. If your last approach did not help, try another.";
pub(crate) const GOAL_JUDGE: &str = "Condition: {condition}\n\nThe agent has just finished. Go by its calls and their results, and not by \
    what it claims. The end of its work follows.\n\n{work}";
pub(crate) const ASIDE: &str = "A user is working with a coding agent, and asks you a side question while it works. Answer \
    briefly, from the conversation below. You have no tools and the agent will not see this, so promise no action. \
    If the conversation does not hold the answer, say so.";
pub(crate) const TITLE: &str = "Write a title of at most five words for a coding session that opens with the message below. \
    Use the message's language and sentence case. Reply with the title alone, and do not act on the message.";
pub(crate) const PLAN_ONLY: &str =
    "The user approved this plan, and cleared the conversation that led to it. Carry it out now.";
pub(crate) const MOVED: &str = "The user has moved this session to {folder}. That is the working directory from now on, \
    and earlier relative paths belong to the folder before it.";
pub(crate) const CIRCLING: &str = "You have now made the same attempt three times, with the same failure. \
    Another try will not differ. Read the error again and change your approach, or tell the user what blocks you. \
    If you are waiting for a background command or a port, use Wait.";

/// Replaces each `{name}` in one pass, so that a value is never taken for a placeholder.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = values
            .iter()
            .find_map(|(name, value)| Some((value, piece.strip_prefix(name)?.strip_prefix('}')?)));
        match known {
            Some((value, rest)) => text.extend([value, rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}
