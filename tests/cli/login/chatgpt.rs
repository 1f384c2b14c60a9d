//! Signing in to a ChatGPT plan, using it, and signing out.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::vendors::{OpenAi, visit};
use nibiru_testkit::{Server, Step};
use serde_json::json;

use super::{ACCOUNT, Login, account, plan, signed_in, try_sign_in};
use crate::support::{BYPASS, assert_has};

#[test]
fn the_plan_becomes_the_default_and_gets_requests_in_the_form_that_it_accepts() {
    let (openai, scene) = plan();
    let run = try_sign_in(&openai, &scene, &[]);
    assert_has(&run.stdout, "Signed in to ChatGPT as user@example.com");
    assert!(!format!("{run:?}").contains("made-up"));
    assert_eq!(scene.home().join(ACCOUNT).metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let patch = "*** Begin Patch\n*** Add File: a.txt\n+hello\n*** End Patch";
    scene.server.push([openai.guard(Step::thinking("hm").and_call("apply_patch", json!({"input": patch})))]);
    let run = scene.ask("go", &[BYPASS]);
    assert_has(&run.stderr, "Using chatgpt/gpt-plan-large, as you are signed in to ChatGPT");
    assert_eq!((&*run.stdout, &*scene.read("a.txt")), ("done\n", "hello\n"));
    assert!(scene.last().extends(&scene.server.request(0)));
    assert_eq!(openai.state().refreshes, 0);

    let listed = scene.run(&["models"]).stdout;
    assert!(listed.contains("chatgpt/gpt-plan-small") && !listed.contains("hidden"), "{listed}");
}

#[test]
fn over_ssh_the_address_is_pasted_and_a_wrong_one_can_be_corrected() {
    let (openai, scene) = plan();
    let mut login = Login::start(&scene, &["login"], "1\n");
    let (start, redirect) = (login.address.clone(), openai.approve(&login.address));
    let of_another_sign_in = redirect.replace("state=", "state=x");
    assert_has(&visit(&of_another_sign_in), "404");
    for wrong in ["hello", &start, &of_another_sign_in] {
        login.paste(wrong);
    }
    login.paste(&format!(" {}\r", redirect.trim_start_matches("http://")));
    let run = login.finish();
    assert_eq!((run.code, run.stderr.matches("not the address").count()), (Some(0), 3), "{run:?}");
    scene.ask("go", &[]);
}

#[test]
fn a_refusal_in_the_browser_or_of_the_plan_leaves_it_unused() {
    let (openai, scene) = plan();
    let login = Login::start(&scene, &["login", "chatgpt"], "");
    visit(&openai.approve(&login.address).replace("code=code-from-openai", "error=access_denied"));
    assert_has(&login.finish().stderr, "not approved: access_denied");

    openai.state().declines_plan = true;
    assert_has(&try_sign_in(&openai, &scene, &[]).stderr, "did not let nibiru use your ChatGPT plan");
    assert_has(&scene.run(&["-p", "go", "--model", "chatgpt"]).stderr, "nibiru login chatgpt");
    assert_eq!(scene.server.count(), 0);

    openai.state().declines_plan = false;
    assert_eq!(try_sign_in(&openai, &scene, &[]).code, Some(0));
    assert_eq!(openai.state().approvals[2]["prompt"], "consent");
}

#[test]
fn an_id_token_that_is_not_for_this_sign_in_stores_no_tokens() {
    let (openai, scene) = plan();
    for (claims, why) in [
        (json!({"iss": "https://example.com"}), "another issuer"),
        (json!({"aud": "other"}), "another app"),
        (json!({"nonce": "other"}), "another sign-in"),
        (json!({"exp": 1}), "expired"),
        (json!(null), "not signed"),
    ] {
        openai.state().breaks_signature = claims.is_null();
        openai.state().claims = claims;
        assert_has(&try_sign_in(&openai, &scene, &[]).stderr, why);
        assert!(account(&scene)["tokens"].is_null());
    }
    assert_eq!(openai.state().registrations, 1);
}

#[test]
fn logout_revokes_the_tokens_and_the_next_sign_in_is_the_same_app() {
    let (openai, scene) = signed_in();
    assert_has(&scene.run(&["login", "--status"]).stdout, "signed in as user@example.com");
    assert_has(&scene.run(&["logout"]).stdout, "OpenAI has revoked the tokens");
    assert_eq!(openai.state().revoked, ["made-up-refresh-token-1"]);
    assert!(!account(&scene).to_string().contains("made-up"));
    assert_eq!(scene.run(&["login", "--status"]).code, Some(1));

    assert_eq!(try_sign_in(&openai, &scene, &[]).code, Some(0));
    let state = openai.state();
    assert_eq!(state.registrations, 1);
    assert_eq!(state.approvals[0]["ext_agent_host_id"], state.approvals[1]["ext_agent_host_id"]);
}

#[test]
fn logout_without_openai_removes_the_tokens_and_says_what_is_left_to_do() {
    let (openai, scene) = signed_in();
    openai.state().is_down = true;
    assert_has(&scene.run(&["logout", "chatgpt"]).stdout, "disconnect nibiru in ChatGPT's settings");
    assert!(account(&scene)["tokens"].is_null());
}

#[test]
fn another_account_must_be_asked_for_and_revokes_the_first() {
    let (openai, scene) = signed_in();
    openai.state().claims = json!({"sub": "user-2", "email": "other@example.com"});
    assert_has(&try_sign_in(&openai, &scene, &[]).stderr, "--new-account");
    assert_eq!(account(&scene)["subject"], "user-1");
    assert_has(&try_sign_in(&openai, &scene, &["--new-account"]).stdout, "other@example.com");
    assert_eq!(openai.state().revoked, ["made-up-refresh-token-1"]);
    scene.ask("go", &[]);
}

#[test]
fn a_limit_of_the_plan_is_sent_once_and_never_moves_to_the_api_key() {
    let ((_openai, scene), api) = (signed_in(), Server::play([]));
    let scene = scene.with("OPENAI_API_KEY", "k").with("OPENAI_BASE_URL", &api.url());
    let in_stream = |code: &str| {
        let failed =
            json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
        Step::raw(200, format!("data: {failed}\n\n"))
    };
    let (limit, ineligible) =
        ("subscription_sharing_usage_limit_exceeded", "subscription_sharing_user_not_eligible");
    for (refusal, advice) in [
        (OpenAi::refusal(429, limit, "No."), "chatgpt.com/settings/usage"),
        (in_stream(limit), "chatgpt.com/settings/usage"),
        (OpenAi::refusal(403, ineligible, "No."), "plan, workspace and region"),
    ] {
        let before = scene.server.count();
        scene.server.push([refusal]);
        assert_has(&format!("{:?}", scene.run(&["-p", "go", "--model", "gpt-plan-small"])), advice);
        assert_eq!((scene.server.count(), api.count()), (before + 1, 0));
    }
    scene.ask("go", &["--model", "openai/gpt-plan-small"]);
    assert_eq!(api.last_request().header("authorization"), Some("Bearer k"));
}

#[test]
fn tokens_reach_neither_the_model_nor_the_log() {
    let (openai, scene) = signed_in();
    // The session sees them replaced while it runs.
    openai.state().access_token = None;
    // The gate refuses a command that names the file.
    scene.write("show.sh", format!("cat ~/{ACCOUNT}"));
    let cat = Step::bash("sh show.sh");
    scene.server.push([openai.guard(cat.clone()), openai.guard(cat)]);
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().last_result().matches("hidden by nibiru").count(), 2);
    assert!(!scene.last().mentions("made-up") && !scene.read(scene.log()).contains("made-up"));
}

#[test]
fn a_damaged_account_is_named_and_left_as_it_is() {
    let (_openai, scene) = plan();
    let path = scene.write_home(ACCOUNT, r#"{"version": 2}"#);
    for args in [&["-p", "go"][..], &["login", "chatgpt"], &["logout"]] {
        let run = scene.run(args);
        assert_eq!(run.code, Some(1));
        assert_has(&format!("{run:?}"), "chatgpt.json");
    }
    assert_eq!(scene.read(path), r#"{"version": 2}"#);
}

#[test]
fn the_samples_of_an_account_and_a_host_open() {
    let (openai, scene) = plan();
    scene.write_home(ACCOUNT, include_str!("samples/account-1.json"));
    scene.write_home(".nibiru/accounts/host.json", include_str!("samples/host-1.json"));
    openai.state().access_token = Some("sample-access-token".into());
    scene.ask("go", &[]);
    assert_eq!(scene.last().model(), "gpt-sample");

    let mut login = Login::start(&scene, &["login", "chatgpt"], "");
    assert_has(&login.address, "00000000-0000-4000-8000-000000000001");
    login.child.kill().unwrap();
    login.finish();
}
