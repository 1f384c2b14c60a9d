use std::process::Command;

use nibiru_config::{Segment, Template};
use proptest::prelude::*;

use crate::world::seeded;

fn expand(body: &str, arguments: &str) -> Result<Vec<Segment>, String> {
    let variables = [("CLAUDE_SKILL_DIR".to_owned(), "/my skills".to_owned())];
    let argument_names = ["first".to_owned(), "first-name".to_owned()];
    Template { body, argument_names: &argument_names, variables: &variables, ..Template::default() }
        .expand(arguments)
}

fn command(template: &str, arguments: &str) -> Option<String> {
    match expand(&format!("```!\n{template}\n```"), arguments).ok()?.remove(0) {
        Segment::Command(command) => Some(command),
        other => panic!("{other:?}"),
    }
}

#[test]
fn placeholders_become_arguments() {
    let cases = [
        ("<$ARGUMENTS> <$1> <$ARGUMENTS[0]>", "one \"two words\"", "<one \"two words\"> <two words> <one>"),
        ("$0 $1 $2 $ARGUMENTS[7]", "#12 don't", "#12 don't $2 $ARGUMENTS[7]"),
        ("$first/$first-name/$firstly", "a", "a//$firstly"),
        ("\\$0 costs \\$x", "a", "$0 costs \\$x\n\nARGUMENTS: a"),
        ("${CLAUDE_SKILL_DIR} ${HOME} $", "", "/my skills ${HOME} $"),
        ("$0 $1", "$1 ${CLAUDE_SKILL_DIR}", "$1 ${CLAUDE_SKILL_DIR}"),
        ("Do: $ARGUMENTS", "!`date` @.env", "Do: !`date` @.env"),
        ("Say `go !` or `ok`", "", "Say `go !` or `ok`"),
        ("Write `` !`date` `` there", "", "Write `` !`date` `` there"),
        ("Wow!`not a command` `@not/a/file` me@host", "", "Wow!`not a command` `@not/a/file` me@host"),
    ];
    for (body, arguments, expected) in cases {
        assert_eq!(expand(body, arguments).unwrap(), [Segment::Text(expected.into())], "{body}");
    }
}

#[test]
fn a_command_runs_beside_code_spans_and_stray_backticks() {
    for before in ["`go !` and ", "a stray `\n\n", "an escaped \\` ", "```sh\nls\n```\n"] {
        let segments = expand(&format!("{before}!`date`"), "").unwrap();
        assert_eq!(segments[..2], [Segment::Text(before.into()), Segment::Command("date".into())]);
    }
}

#[test]
fn commands_and_mentions_become_segments() {
    use Segment::{Command, File, Text};
    let segments = expand("Says !`echo live` of @README.md, @$0.\n```!\na\nb\n```", "x.rs").unwrap();
    let texts = [Text("Says ".into()), Command("echo live".into()), Text(" of @README.md, @x.rs.\n".into())];
    assert_eq!(
        segments,
        [&texts[..], &[Command("a\nb".into()), File("README.md".into()), File("x.rs".into())]].concat()
    );
}

#[test]
fn arguments_are_quoted_for_where_they_stand() {
    assert_eq!(command("git log $ARGUMENTS", "-n 5").unwrap(), "git log -n 5");
    assert_eq!(command("git log $ARGUMENTS", "a; rm 'b c'").unwrap(), "git log 'a;' rm 'b c'");
    assert_eq!(command("${CLAUDE_SKILL_DIR}/run \"$0\"", "$(x)").unwrap(), r#"'/my skills'/run ""'$(x)'"""#);
    assert_eq!(command("cat <<END\n$ARGUMENTS\nEND", "two words").unwrap(), "cat <<END\ntwo words\nEND");
    assert_eq!(command("cat <<END\n$ARGUMENTS\nEND", "$(x)"), None);
}

#[test]
fn an_expansion_has_a_limit() {
    assert!(expand(&"$ARGUMENTS ".repeat(10_000), &"x".repeat(10_000)).unwrap_err().contains("bytes"));
}

/// These print their argument exactly.
const EXACT: [&str; 6] = [
    "printf %s \"$ARGUMENTS\"",
    "printf %s '$ARGUMENTS'",
    "# it's a note on $ARGUMENTS\nprintf %s \"${UNSET:-}$ARGUMENTS\"",
    "printf %s \"$(printf %s \"$ARGUMENTS\")\"",
    "(printf %s \\\n  \"\"'$ARGUMENTS')",
    "[[ -n a ]] && : \\' \"\\\"\" && printf %s \"$ARGUMENTS\"",
];
const OTHERS: [&str; 11] = [
    "echo $ARGUMENTS",
    "echo $0x $1",
    "echo `echo $ARGUMENTS`",
    "cat <<E\n$ARGUMENTS\nE",
    "echo $(( $0 ))",
    "echo $$0 $'$0'",
    "echo \"${UNSET:-$0}\"",
    "[[ $0 -eq 1 ]]",
    "a[$0]=1",
    "a=([$0]=1)",
    "echo \"$(case a in a) echo $0;; esac)\"",
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn bash_never_runs_an_argument(
        index in 0..EXACT.len() + OTHERS.len(),
        argument in r#"x?(\$\(>ran\)|`>ran`|;>ran;|"a\[\$\(>ran\)\]"|\n>ran\n|['"\\ #)}$*E]){1,5}x?"#,
    ) {
        let template = EXACT.iter().chain(&OTHERS).nth(index).unwrap();
        let Some(command) = command(template, &argument) else {
            prop_assert!(index >= EXACT.len() || argument.contains('['), "refused in {template}");
            return Ok(());
        };
        let folder = tempfile::tempdir().unwrap();
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&folder);
        let output = bash.args(["--norc", "-c", &command]).output().unwrap();
        prop_assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{}", command);
        if index < EXACT.len() {
            prop_assert_eq!(String::from_utf8_lossy(&output.stdout), argument.trim(), "{}", command);
        }
    }
}
