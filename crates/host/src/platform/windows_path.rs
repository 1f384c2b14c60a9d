//! The many spellings of a Windows path. Nothing here looks at a disk, so it is tested on every system.

/// In any folder, and with any extension, these names are devices.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

const PREFIXES: [&str; 3] = [r"\\?\", r"\??\", r"\\.\"];

/// One spelling for all that Windows or Git Bash would take for the same file, but for case, short names and links.
/// The drive's letter is a capital. Prefixes such as `\\?\` are gone, with streams and the dots and spaces that end a name.
pub fn canonical(path: &str) -> String {
    let path = match path.as_bytes() {
        [b'/', letter] | [b'/', letter, b'/', ..] if letter.is_ascii_alphabetic() => {
            format!("{}:/{}", &path[1..2], &path[2..])
        }
        _ => path.into(),
    };
    let path = path.replace('/', r"\");
    let bare = PREFIXES.iter().find_map(|prefix| path.strip_prefix(prefix));
    let (root, rest) = match bare {
        Some(rest) if rest.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(r"UNC\")) => {
            (r"\\".into(), &rest[4..])
        }
        Some(rest) if drive_of(rest).is_none() || !rest[2..].starts_with('\\') => {
            return format!(r"\\.\{rest}");
        }
        _ => root_of(bare.unwrap_or(&path)),
    };
    let names = rest.split('\\').map(|name| match name.split(':').next().unwrap_or_default() {
        dots @ ("." | "..") => dots,
        name => name.trim_end_matches(['.', ' ']),
    });
    let path = root + &names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(r"\");
    // Tidying can make a prefix where there was none. No file has such a path, so it counts as a device's.
    match PREFIXES.iter().any(|prefix| path.starts_with(prefix)) {
        true => format!(r"\\.\{}", path.trim_start_matches('\\')),
        false => path,
    }
}

/// Why the path must not be touched unasked, if so.
pub fn hazard(path: &str) -> Option<&'static str> {
    let path = canonical(path);
    match drive_of(&path) {
        _ if path.starts_with(r"\\.\") || path.rsplit('\\').next().is_some_and(is_device) => {
            Some("it names a device")
        }
        Some(_) if !path[2..].starts_with('\\') => Some("it depends on another drive's current folder"),
        None if path.starts_with(r"\\") => {
            Some("it is on another machine, and opening it can send your credentials there")
        }
        _ => None,
    }
}

/// A rule's pattern in the form that rules are read in, where `C:\x` is `//c/x`.
pub fn rule_pattern(pattern: &str) -> String {
    let pattern = pattern.replace('\\', "/");
    match drive_of(&pattern) {
        Some(letter) => format!("//{}/{}", letter.to_ascii_lowercase(), pattern[2..].trim_start_matches('/')),
        None => pattern,
    }
}

/// The drives that a pattern which starts with `//` speaks of, and what it says of each.
pub fn rule_roots(pattern: &str) -> (Vec<String>, &str) {
    let pattern = pattern.trim_start_matches('/');
    let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let all = || ('A'..='Z').map(|letter| format!(r"{letter}:\")).collect();
    match first.trim_end_matches(':').as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => {
            (vec![format!(r"{}:\", char::from(letter.to_ascii_uppercase()))], rest)
        }
        b"*" => (all(), rest),
        _ => (all(), pattern),
    }
}

/// In Git Bash, `2>nul` makes a file of that name, which hardly any program can delete.
pub fn without_nul_files(command: &str) -> String {
    let mut pieces = command.split('>');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |line, piece| {
        let target = piece.trim_start_matches(' ');
        let is_in_quotes = ['"', '\''].iter().any(|quote| line.matches(*quote).count() % 2 == 1);
        let is_nul = target.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("nul"))
            && target[3..].chars().next().is_none_or(|next| " \n;&|)".contains(next));
        if is_nul && !is_in_quotes && !line.contains("<<") {
            format!("{line}>/dev/null{}", &target[3..])
        } else {
            format!("{line}>{piece}")
        }
    })
}

fn root_of(path: &str) -> (String, &str) {
    match drive_of(path) {
        Some(letter) if path[2..].starts_with('\\') => (format!(r"{letter}:\"), &path[2..]),
        Some(letter) => (format!("{letter}:"), &path[2..]),
        None => (r"\".repeat(path.bytes().take(2).take_while(|byte| *byte == b'\\').count()), path),
    }
}

fn drive_of(path: &str) -> Option<char> {
    match path.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase().into()),
        _ => None,
    }
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_lowercase();
    let number = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    DEVICES.contains(&&*stem)
        || number.is_some_and(|it| it.chars().count() == 1 && "123456789¹²³".contains(it))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn tidying_a_path_never_makes_a_prefix() {
        for odd in [r"\\\\?\UNC\a", r"\??. \c:\a", r"\\?\UNC\.\a"] {
            assert_eq!(canonical(&canonical(odd)), canonical(odd));
            assert_eq!(hazard(odd), Some("it names a device"));
        }
    }

    #[test]
    fn every_spelling_of_a_file_becomes_one() {
        for spelling in [
            r"c:\Users\unicorn\.env",
            "C:/Users//unicorn/.env",
            "/c/Users/unicorn/.env",
            r"\\?\C:\Users\unicorn\.env",
            r"\??\c:\Users\unicorn\.env",
            r"//./C:/Users/unicorn/.env",
            r"C:\Users.\unicorn\.env. .",
            r"C:\Users\unicorn\.env::$DATA",
            r"C:\Users\unicorn::$INDEX_ALLOCATION\.env:hidden",
        ] {
            assert_eq!(
                (canonical(spelling).as_str(), hazard(spelling)),
                (r"C:\Users\unicorn\.env", None),
                "{spelling}"
            );
        }
        assert_eq!(["/c", "../a/./b.", "/src/a", "."].map(canonical), [r"C:\", r"..\a\.\b", r"\src\a", "."]);
    }

    #[test]
    fn other_machines_and_devices_are_hazards_in_every_spelling() {
        for path in
            [r"\\host\share\a", "//host/share", r"\/host\share", r"\\?\UNC\host\share", r"\??\unc\host\share"]
        {
            assert!(hazard(path).unwrap().contains("another machine"), "{path}");
        }
        for path in [
            "nul",
            r"C:\a\CON.txt",
            r"C:\a\com1 .log",
            "LPT²",
            r"\\.\pipe\x",
            r"\\.\C:",
            r"\??\GLOBALROOT\Device\Mup\host",
        ] {
            assert_eq!(hazard(path), Some("it names a device"), "{path}");
        }
        assert!(hazard("D:notes").is_some());
        assert_eq!([r"C:\a\console.txt", r"C:\a\com10", "null"].map(hazard), [None; 3]);
    }

    #[test]
    fn only_a_redirection_to_nul_is_changed() {
        assert_eq!(without_nul_files("ls 2>nul && make > NUL"), "ls 2>/dev/null && make >/dev/null");
        for kept in ["echo '2>nul '", "ls >null", "cat <<E >a.bat\ndir 2>nul\nE"] {
            assert_eq!(without_nul_files(kept), kept);
        }
    }

    #[test]
    fn a_rule_names_one_drive_or_all() {
        assert_eq!([r"C:\keys\**", r".\secrets\*.pem"].map(rule_pattern), ["//c/keys/**", "./secrets/*.pem"]);
        assert_eq!(rule_roots("//c/**/.env"), (vec![r"C:\".into()], "**/.env"));
        let (drives, rest) = rule_roots("//**/.env");
        assert_eq!((drives.len(), rest), (26, "**/.env"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_canonical_form_is_settled_and_keeps_its_hazard(path in r"(\\|/|\?|\.|:| |c|é|UNC|nul){0,12}") {
            let once = canonical(&path);
            prop_assert_eq!(canonical(&once), once.clone());
            prop_assert_eq!(hazard(&once), hazard(&path));
        }
    }
}
