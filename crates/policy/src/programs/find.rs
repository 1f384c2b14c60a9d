//! `find`, which is read-only until an action says otherwise.

use super::{Arg, Conduct, Kind, Started, Usage};
use crate::wildcard::{HOLE, listed};

const VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type \
    -xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -mtime -mmin -atime -amin -ctime -cmin \
    -newer -newermt -samefile -fstype -printf";
const PLAIN: &str = "( ) ! , -a -o -and -or -not -print -print0 -ls -prune -quit -empty -true -false -depth -xdev -mount \
    -executable -readable -writable -daystart -nouser -nogroup -noleaf";
/// An expression of these alone selects every file.
const UNSELECTIVE: &str = "-delete -depth -mindepth -maxdepth -print -xdev -type";

pub(super) fn conduct(args: &[Arg]) -> Conduct {
    let leading = args.iter().take_while(|arg| listed("-H -L -P -E", &arg.text)).count();
    let args = &args[leading..];
    let is_root = |arg: &&Arg| !arg.text.starts_with('-') && !listed("( !", &arg.text);
    let (roots, expression) = args.split_at(args.iter().take_while(is_root).count());
    let here = [Arg::literal(".")];
    let roots = if roots.is_empty() { &here } else { roots };
    let mut conduct = Conduct { has_risky_options: true, ..Conduct::new(Kind::ReadOnly) };
    conduct.add(roots, Usage::List);
    let mut is_unsure =
        args.iter().any(|arg| arg.splits) || roots.iter().any(|arg| arg.text.starts_with(HOLE));
    let mut acts = false;
    let mut rest = expression.iter();
    while let Some(arg) = rest.next() {
        match arg.text.as_str() {
            word if listed(PLAIN, word) => {}
            word if listed(VALUED, word) => drop(rest.next()),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                acts = true;
                let command = command(&mut rest);
                let program = command.first().map(Arg::name).unwrap_or_default();
                let usage = if listed("rm mv sed", program) { Usage::Rewrite } else { Usage::Search };
                conduct.add(roots, usage);
                conduct.discards |= usage == Usage::Rewrite;
                conduct.starts.push(Started::Command(command));
            }
            "-delete" => {
                (acts, conduct.discards) = (true, true);
                let is_total =
                    expression.iter().all(|arg| !arg.text.starts_with('-') || listed(UNSELECTIVE, &arg.text));
                conduct.add(roots, if is_total { Usage::Remove } else { Usage::Rewrite });
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                acts = true;
                conduct.add(rest.next(), Usage::Write);
            }
            _ => is_unsure = true,
        }
    }
    if acts {
        conduct.kind = Kind::Unclear("this `find` deletes, writes or runs commands");
    } else if is_unsure {
        conduct.kind = Kind::Unclear("this `find` may have an action that is not known to be harmless");
    }
    conduct
}

/// The command of `-exec`, with a hole for each found path.
fn command<'a>(rest: &mut impl Iterator<Item = &'a Arg>) -> Vec<Arg> {
    let mut command: Vec<Arg> = Vec::new();
    for arg in rest {
        if arg.text == ";" || arg.text == "+" && command.last().is_some_and(|last| last.text == "\0") {
            break;
        }
        command.push(arg.with_text(arg.text.replace("{}", "\0")));
    }
    command
}
