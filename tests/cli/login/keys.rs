//! Keys: from OpenRouter's sign-in, from stdin, and from an earlier release.

use std::io::Write;
use std::process::Stdio;

use nibiru_testkit::vendors::{OpenRouter, visit};
use nibiru_testkit::{Server, Workspace};

use super::Login;
use crate::support::{Run, Scene, assert_has};

fn openrouter() -> (OpenRouter, Scene) {
    let (openrouter, server) = (OpenRouter::start(), Server::play([]));
    let workspace = openrouter.serve(Workspace::without_git(), &server);
    (openrouter, Scene { server, workspace })
}

fn pipe(scene: &Scene, args: &[&str], input: &[u8]) -> Run {
    let mut child = scene.nibiru(args).stdin(Stdio::piped()).spawn().unwrap();
    // It may refuse before it has read all.
    let _ = child.stdin.take().unwrap().write_all(input);
    scene.finish(child)
}

#[test]
fn openrouter_gives_a_key_by_redirect_or_by_paste() {
    for is_pasted in [false, true] {
        let (openrouter, scene) = openrouter();
        let mut login = Login::start(&scene, &["login", "openrouter"], "");
        let redirect = openrouter.approve(&login.address);
        assert_has(&visit(&redirect.replace('?', "x?")), "404");
        if is_pasted {
            login.paste(&redirect)
        } else {
            assert_has(&visit(&redirect), "200 OK")
        }
        let run = login.finish();
        assert!(run.code == Some(0) && !run.stdout.contains("made-up"), "{run:?}");
        scene.ask("go", &[]);
        assert_eq!(scene.last().header("authorization"), Some(&*format!("Bearer {}", OpenRouter::KEY)));

        assert_has(&scene.run(&["logout"]).stdout, "until you delete it at https://openrouter.ai/keys/");
        assert!(!scene.read(scene.home().join(".nibiru/keys.json")).contains("made-up"));
    }
}

#[test]
fn a_code_that_openrouter_refuses_stores_nothing() {
    let (openrouter, scene) = openrouter();
    let login = Login::start(&scene, &["login", "openrouter"], "");
    visit(&(openrouter.approve(&login.address) + "-altered"));
    assert_has(&login.finish().stderr, "Error 403 from OpenRouter: Invalid code");
    assert_eq!(scene.run(&["login", "--status"]).code, Some(1));
}

#[test]
fn a_piped_key_is_stored_however_it_was_saved() {
    let (_openrouter, scene) = openrouter();
    let utf16: Vec<u8> = "\u{feff}key-c\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (input, key) in [(&b"key-a"[..], "key-a"), (b"\xef\xbb\xbfkey-b\r\n", "key-b"), (&utf16, "key-c")] {
        assert_eq!(pipe(&scene, &["login", "openrouter", "--key"], input).code, Some(0));
        scene.ask("go", &[]);
        assert_eq!(scene.last().header("authorization"), Some(&*format!("Bearer {key}")));
    }
    for (provider, input, why) in [
        ("groq", &b""[..], "no key was given"),
        ("groq", b"one\ntwo\n", "one line"),
        ("groq", &[b'k'; 70_000], "over 64 KiB"),
        ("nobody", b"key", "no provider called `nobody`"),
    ] {
        assert_has(&pipe(&scene, &["login", provider], input).stderr, why);
    }
    assert_has(&pipe(&scene, &["login", "glm-coding"], b"key").stdout, "limits its Coding Plan");
}

#[test]
fn the_sample_of_stored_keys_opens_and_keeps_the_others_when_one_goes() {
    let scene = Scene::new([]).with("ANTHROPIC_API_KEY", "");
    let sample = include_str!("samples/keys-1.json");
    let path = scene.write_home(".nibiru/keys.json", sample);
    scene.ask("go", &[]);
    assert_eq!(scene.last().header("x-api-key"), Some("sample-anthropic-key"));
    assert_has(&scene.run(&["logout"]).stderr, "anthropic, openrouter");
    assert_eq!(scene.read(&path), sample);

    scene.run(&["logout", "openrouter"]);
    assert!(!scene.read(&path).contains("openrouter"));
    assert_eq!(pipe(&scene, &["login", "openrouter", "--key"], b"sample-openrouter-key").code, Some(0));
    assert_eq!(scene.read(&path), sample);
}
