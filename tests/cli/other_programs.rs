//! What people have set up for other programs, and the second ways to a maker's models.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::{Server, Step, Wire, Workspace};
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has};

/// Each of `addresses` names the scripted server.
fn scene_at(addresses: &[&str]) -> Scene {
    let mut scene = Scene { server: Server::play([]), workspace: Workspace::without_git() };
    for variable in addresses {
        let url = scene.server.url();
        scene = scene.with(variable, &url);
    }
    scene
}

/// Puts a script first on `PATH`. It notes how it was called in `~/calls`.
fn with_program(scene: Scene, name: &str, script: &str) -> Scene {
    let note = r#"echo "$AWS_PROFILE,$AWS_EC2_METADATA_DISABLED,$*" >> ~/calls"#;
    let path = scene.write_home(format!("bin/{name}"), format!("#!/bin/sh\n{note}\n{script}\n"));
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    let search_path = format!("{}/bin:{}", scene.home().display(), scene.variables()["PATH"]);
    scene.with("PATH", &search_path)
}

#[test]
fn google_api_key_serves_gemini_but_takes_the_default_from_nobody() {
    let scene = scene_at(&["GOOGLE_GEMINI_BASE_URL"]).with("GOOGLE_API_KEY", "google-key-0123456789");
    scene.server.push([Step::bash("echo \"[$GOOGLE_API_KEY]\"")]);
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "as GOOGLE_API_KEY is set");
    assert_eq!(scene.last().header("x-goog-api-key"), Some("google-key-0123456789"));
    assert_eq!(scene.last().last_result().trim(), "[]");

    let url = scene.server.url();
    let scene = scene.with("GROQ_API_KEY", "k").with("GROQ_BASE_URL", &url);
    assert_has(&scene.ask("go", &[]).stderr, "Using groq/");
    let scene = scene.with("GEMINI_API_KEY", "own");
    scene.ask("go", &[]);
    assert_eq!(scene.last().header("x-goog-api-key"), Some("own"));
}

#[test]
fn ollama_host_is_ollamas_address_and_draws_no_other_ids() {
    let (scene, ollama) = (scene_at(&[]), Server::play([]));
    let scene = scene.with("OLLAMA_HOST", ollama.url().trim_start_matches("http://"));
    scene.ask("go", &["--model", "ollama/tiny"]);
    assert_eq!(ollama.last_request().wire, Wire::Ollama);

    let url = scene.server.url();
    let scene = scene.with("MISTRAL_API_KEY", "k").with("MISTRAL_BASE_URL", &url);
    scene.ask("go", &["--model", "some-model"]);
    assert_eq!((scene.server.count(), ollama.count()), (1, 1));
}

#[test]
fn openais_organisation_and_project_go_to_openai_alone() {
    let scene = scene_at(&["OPENAI_BASE_URL", "XAI_BASE_URL"]).with("XAI_API_KEY", "k");
    let scene = scene.with("OPENAI_ORG_ID", "org-1").with("OPENAI_PROJECT_ID", "proj_1");
    for (model, wanted) in [("openai", [Some("org-1"), Some("proj_1")]), ("xai", [None, None])] {
        scene.ask("go", &["--model", model]);
        let sent = scene.last();
        assert_eq!([sent.header("openai-organization"), sent.header("openai-project")], wanted);
    }
}

#[test]
fn an_aws_profile_gives_its_region_and_its_keys_through_the_aws_command() {
    let keys = json!({"Version": 1, "AccessKeyId": "AKIDMADEUP", "SecretAccessKey": "made-up-secret"});
    let scene = scene_at(&["ANTHROPIC_BEDROCK_BASE_URL"]).with("CLAUDE_CODE_USE_BEDROCK", "1");
    let mut scene = with_program(scene, "aws", &format!("echo '{keys}'"));
    assert_has(&scene.run(&["-p", "go"]).stderr, "AWS_PROFILE");

    let config =
        "\u{feff}[default]\r\nregion=us-west-2\r\n[profile work]\r\noutput = json\r\nregion = eu-west-3\r\n";
    scene.write_home(".aws/config", config);
    for (profile, region) in [("", "us-west-2"), ("work", "eu-west-3")] {
        scene = scene.with("AWS_PROFILE", profile);
        scene.ask("go", &[]);
        let signature = scene.last().header("authorization").unwrap().to_owned();
        assert!(signature.contains("AKIDMADEUP/") && signature.contains(region), "{signature}");
    }
    let calls = ",true,configure export-credentials\nwork,true,configure export-credentials\n";
    assert_eq!(scene.read(scene.home().join("calls")), calls);
}

#[test]
fn googles_default_credentials_serve_gemini_and_claude_on_vertex() {
    let scene = scene_at(&["GOOGLE_VERTEX_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]).with("GEMINI_API_KEY", "k");
    let scene = scene.with("GOOGLE_GENAI_USE_VERTEXAI", "true").with("GOOGLE_CLOUD_PROJECT", "p");
    let scene =
        with_program(scene.with("GOOGLE_CLOUD_LOCATION", "europe-west4"), "gcloud", "echo made-up-token");
    // Without a credential nothing goes to the Gemini API instead, and `gcloud` is not left to look for one.
    for flags in [&[][..], &["--model", "gemini-x"]] {
        assert_has(
            &scene.run(&[&["-p", "go"], flags].concat()).stderr,
            "gcloud auth application-default login",
        );
    }
    assert_eq!((scene.server.count(), scene.home().join("calls").exists()), (0, false));

    scene.write_home(".config/gcloud/application_default_credentials.json", "{}");
    scene.ask("go", &["--model", "gemini-x"]);
    let path = "/v1/projects/p/locations/europe-west4/publishers/google/models/gemini-x:streamGenerateContent?alt=sse";
    let sent = scene.last();
    assert_eq!((&*sent.path, sent.header("authorization")), (path, Some("Bearer made-up-token")));
    assert_eq!(sent.header("x-goog-api-key"), None);
    assert_eq!(scene.read(scene.home().join("calls")), ",,auth application-default print-access-token\n");

    let url = scene.server.url();
    let scene = scene.with("ANTHROPIC_VERTEX_BASE_URL", &url).with("CLAUDE_CODE_USE_VERTEX", "1");
    scene.ask("go", &[]);
    assert_has(&scene.last().path, "/publishers/anthropic/");
    assert_eq!(scene.last().header("authorization"), Some("Bearer made-up-token"));
}

#[test]
fn glm_ids_go_to_the_coding_plan_once_it_has_a_key() {
    let mut scene = scene_at(&["ZAI_BASE_URL", "ZAI_CODING_BASE_URL"]);
    for variable in ["ZAI_API_KEY", "ZAI_CODING_API_KEY"] {
        scene = scene.with(variable, variable);
        scene.ask("go", &["--model", "glm-5.3"]);
        assert_eq!(scene.last().header("authorization"), Some(&*format!("Bearer {variable}")));
    }
}
