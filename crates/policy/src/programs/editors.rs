//! Programs that change only the files that they name.

use std::path::Path;

use super::{Arg, Conduct, Kind, Options, Transfer, Usage};

/// The most entries of a copied folder whose destinations are checked by name.
const MAX_COPIED_ENTRIES: usize = 1000;

pub(super) fn conduct(name: &str, args: &[Arg], directory: Option<&Path>) -> Option<Conduct> {
    let (valued, plain, usage) = match name {
        "mkdir" => ("-m --mode", "-p -v --parents --verbose", Usage::Extend),
        "touch" => ("-d -t -r --date --reference", "-a -c -m", Usage::Extend),
        "tee" => ("", "-a -i --append", Usage::Write),
        "rm" => ("", "-r -R -f -v -d --recursive --force --verbose", Usage::Remove),
        "rmdir" => ("", "-v --ignore-fail-on-non-empty", Usage::Remove),
        "cp" => ("-t --target-directory", "-r -R -a -f -n -p -u -v -T --recursive --force", Usage::Rewrite),
        "mv" => ("-t --target-directory", "-f -n -u -v -T --force", Usage::Rewrite),
        "ln" | "chmod" | "truncate" | "unlink" | "shred" | "dd" => return Some(rarely_used(name, args)),
        _ => return None,
    };
    let options = Options::parse(args, valued);
    let usage = if name == "tee" && options.has("-a --append") { Usage::Extend } else { usage };
    let mut conduct = Conduct { has_risky_options: true, ..Conduct::new(Kind::Edit) };
    if usage == Usage::Rewrite {
        transfer(name, &options, directory, &mut conduct);
    } else {
        conduct.add(&options.operands, usage);
    }
    if options.is_open && options.operands.iter().all(Arg::is_known) {
        conduct.add([&Arg::anything()], usage);
    }
    if !options.only(&format!("{valued} {plain}")) {
        conduct.kind = Kind::Runs("it has, or may have, an option that is not known to be harmless".into());
    } else if name == "tee" && options.operands.iter().all(|arg| arg.is_device(usage)) {
        conduct.kind = Kind::ReadOnly;
    }
    Some(conduct)
}

/// `cp` and `mv`.
fn transfer(name: &str, options: &Options, directory: Option<&Path>, conduct: &mut Conduct) {
    let named =
        options.values("-t --target-directory").last().map(|target| (target, options.operands.as_slice()));
    let Some((target, sources)) = named.or_else(|| options.operands.split_last()) else { return };
    conduct.add([target], Usage::Write);
    conduct.add(sources, Usage::Search);
    if name == "mv" {
        conduct.add(sources, Usage::Rewrite);
    }
    let is_file = target.path_from(directory).is_some_and(|path| path.exists() && !path.is_dir());
    // An earlier command of the line may make the folder.
    let is_folder = target.path_from(directory).is_some_and(|path| path.is_dir())
        || sources.len() > 1
        || target.text.ends_with('/');
    let is_move = name == "mv";
    for source in sources {
        let name = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let inside = target.with_text(format!("{}/{}", target.text, if name == ".." { "." } else { name }));
        let to = if is_folder && !options.has("-T") { inside.clone() } else { target.clone() };
        conduct.transfers.push(Transfer { from: source.clone(), to, is_move });
        if is_file {
            continue;
        }
        let Some(entries) = source.path_from(directory).and_then(|path| path.read_dir().ok()) else {
            conduct.add([&inside], Usage::Write);
            continue;
        };
        conduct.add([&inside], Usage::Rewrite);
        if options.has("-T") {
            conduct.add([target], Usage::Rewrite);
        }
        for (index, entry) in entries.flatten().enumerate().take(MAX_COPIED_ENTRIES + 1) {
            let name = if index < MAX_COPIED_ENTRIES { entry.file_name() } else { "\0".into() };
            conduct.add([&inside.with_text(format!("{}/{}", inside.text, name.display()))], Usage::Write);
        }
    }
}

/// These need approval, but denies and protected paths hold for the files that they name.
fn rarely_used(name: &str, args: &[Arg]) -> Conduct {
    let mut conduct = Conduct::runs("it is not known to be read-only");
    conduct.mention(args);
    let options = Options::parse(args, if name == "truncate" { "-s --size" } else { "" });
    let written = match name {
        "dd" => args.iter().filter_map(|arg| Some(arg.with_text(arg.text.strip_prefix("of=")?))).collect(),
        "ln" | "chmod" => options.operands.into_iter().skip(1).collect(),
        _ => options.operands,
    };
    conduct.add(&written, if name == "chmod" { Usage::Extend } else { Usage::Write });
    conduct
}

/// The files that other common programs are told to change.
pub(super) fn targets(name: &str, args: &[Arg]) -> Vec<Arg> {
    let valued = match name {
        "install" => "-m -o -g -S -t --mode --owner --group --suffix --target-directory",
        "rsync" => {
            "-e -f -B -T --rsh --filter --exclude --include --exclude-from --include-from --files-from --link-dest \
             --compare-dest --copy-dest --password-file --log-file --chmod --chown --bwlimit --timeout --port"
        }
        "scp" => "-c -i -l -o -F -J -P -S",
        "patch" => "-d -i -o -p -r -z -B -D -F -V -Y --directory --input --output --strip --reject-file",
        "chown" | "chgrp" | "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "dos2unix"
        | "unix2dos" | "sponge" => "-S --suffix --reference",
        _ => return Vec::new(),
    };
    let options = Options::parse(args, valued);
    let (operands, last) = (&options.operands[..], options.operands.len().saturating_sub(1));
    let named = match name {
        "install" if options.has("-t --target-directory") => {
            return options.values("-t --target-directory").cloned().collect();
        }
        "install" if options.has("-d") => operands,
        "install" | "rsync" | "scp" => &operands[last..],
        "chown" | "chgrp" => operands.get(1..).unwrap_or_default(),
        "patch" => operands.get(..1).unwrap_or_default(),
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" if !options.has("-c -l -t --stdout") => {
            operands
        }
        "dos2unix" | "unix2dos" | "sponge" => operands,
        _ => &[],
    };
    named.to_vec()
}
