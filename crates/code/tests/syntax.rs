//! Syntax errors and outlines, in each language.

use std::path::Path;

use nibiru_code::{changed_names, new_syntax_errors, outline};
use proptest::prelude::*;

/// A name, a sound file, and an edit that breaks its second line.
const SAMPLES: &[(&str, &str, &str, &str)] = &[
    ("a.py", "def f(a):\n    return max(a, 2)\n", "2)", "2"),
    ("a.py", "def f(a):\n    return a\n", "    return", "return"),
    ("a.py", "x = 1\ny = 2\n", "y", "  y"),
    ("a.js", "function f(a) {\n  return <b>{g(a)}</b>;\n}\n", "(a)}", "(a}"),
    ("a.ts", "function f(a: number) {\n  return <T>g(a);\n}\n", "g(a)", "g(a"),
    ("a.tsx", "const f = (a: number) =>\n  <b>{g(a)}</b>;\n", "g(a)", "g(a"),
    ("a.rs", "fn f(a: u8) {\n    let b = g(a);\n}\n", "(a);", "(a;"),
    ("a.go", "package a\nfunc f() { g(1) }\n", "(1)", "(1"),
    ("A.java", "class A {\n  int f() { return 1; }\n}\n", "1;", "1"),
    ("a.c", "int f(void) {\n  return 1;\n}\n", "1;", "1"),
    ("a.cpp", "class A {\n  int f() { return 1; }\n};\n", "1;", "1"),
    ("a.rb", "def f(a)\n  g(a, [1])\nend\n", "1]", "1"),
    ("a.php", "<?php\nfunction f() { return g(1); }\n", "(1)", "(1"),
    ("a.sh", "a=1\nif true; then b; fi\n", "; fi", ""),
    ("a.json", "{\"a\": 1,\n \"b\": 2}\n", "2}", "2,}"),
    ("a.yml", "a: 1\nb: [2, 3]\n", "3]", "3"),
    ("a.toml", "[a]\nwidth = 110\n", "width", "width = 100"),
];

#[test]
fn an_edit_that_breaks_a_file_is_caught_and_a_later_one_is_not_blamed() {
    for (name, sound, old, new) in SAMPLES {
        let (path, broken) = (Path::new(name), sound.replacen(old, new, 1));
        assert_eq!(new_syntax_errors(path, None, sound), [], "{name}");
        let faults = new_syntax_errors(path, Some(sound), &broken);
        assert!(faults.first().is_some_and(|fault| fault.line <= 3), "{broken}: {faults:?}");
        assert_eq!(new_syntax_errors(path, Some(&broken), &format!("{broken}\n\n")), [], "{name}");
        assert_eq!(new_syntax_errors(path, Some(&broken), sound), [], "{name}");
    }
}

#[test]
fn sound_files_of_unusual_form_pass() {
    for (name, text) in [
        ("a.py", "if a: b; c\nelse:\n\t# note\n\td = (1,\n2)\n\te \\\n= 3\n@f\nclass A: pass\n"),
        ("a.py", "x = 1\r\nmatch x:\r\n    case 1:\r\n        pass\r\n"),
        ("tsconfig.json", "{// note\n\"a\": 1,}"),
        ("chart.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}\n"),
        ("a.c", "EXPORT(int) f(void) NOINLINE { FOR_EACH(x) { } }"),
    ] {
        assert_eq!(new_syntax_errors(Path::new(name), None, text), [], "{text}");
    }
}

#[test]
fn an_outline_lists_declarations_and_their_members() {
    for (name, text, expected) in [
        (
            "a.py",
            "import os\n@d\nclass A:\n    def f(self):\n        def g(): pass\ndef h(): pass\n",
            "3 class A:|4  def f(self):|6 def h(): pass",
        ),
        ("a.rs", "use a;\nstruct A;\nimpl A {\n    fn f() {}\n}\n", "2 struct A;|3 impl A {|4  fn f() {}"),
        (
            "a.js",
            "export class A {\n  f() {}\n}\napp.get = function () {\n\n\n};\n",
            "1 export class A {|2  f() {}|4 app.get = function () {",
        ),
        ("a.md", "# A\n```\n# no\n```\n## B\n", "1 # A|5  ## B"),
    ] {
        let lines: Vec<_> = outline(Path::new(name), text)
            .iter()
            .map(|it| format!("{} {}{}", it.line, " ".repeat(it.depth), it.text))
            .collect();
        assert_eq!(lines.join("|"), expected);
    }
}

#[test]
fn a_new_signature_names_the_function_and_a_new_body_does_not() {
    let names = |after| changed_names(Path::new("a.py"), "def f(a):\n    return 1\ndef g(): pass\n", after);
    assert_eq!(names("def f(a, b):\n    return 1\n"), ["f", "g"]);
    assert_eq!(names("def f(a):\n    return 2\ndef g(): pass\n"), [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(300) })]

    #[test]
    fn any_edit_gives_lines_that_exist(sample in 0..SAMPLES.len(), at in 0..20_usize, junk in "[ \n\t(){}:;\"'<é\0a]{0,8}") {
        let (name, sound, ..) = SAMPLES[sample];
        let (path, mut text) = (Path::new(name), sound.to_owned());
        text.insert_str(at.min(text.len()), &junk);
        let lines = 1..=text.split('\n').count();
        prop_assert!(new_syntax_errors(path, Some(sound), &text).iter().all(|fault| lines.contains(&fault.line)));
        prop_assert!(outline(path, &text).iter().all(|heading| lines.contains(&heading.line)));
        prop_assert!(new_syntax_errors(path, Some(&text), &text).is_empty());
    }
}
