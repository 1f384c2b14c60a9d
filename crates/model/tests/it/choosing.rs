use std::sync::Arc;

use nibiru_model::{ChoiceError, hosts, key_variables};
use nibiru_testkit::Server;

use crate::support::*;

const ANTHROPIC: (&str, &str) = ("ANTHROPIC_API_KEY", "k");
const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "k");
const ROUTER: (&str, &str) = ("OPENROUTER_API_KEY", "k");
const GATEWAY: (&str, &str) = ("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");

type Variables<'a> = &'a [(&'a str, &'a str)];

/// The qualified id, or the error.
fn chosen(variables: &[(&str, &str)], name: &str) -> String {
    models(variables)
        .open(Some(name))
        .map_or_else(|error| error.to_string(), |model| model.info().qualified_id())
}

#[test]
fn names_resolve() {
    let cases: &[(Variables, &str, &str)] = &[
        (&[ANTHROPIC, OPENAI], "", "anthropic/claude-sonnet-5-6"),
        (&[OPENAI, ("ANTHROPIC_API_KEY", " ")], "", "openai/gpt-6.2-sol"),
        (
            &[ANTHROPIC, ("ANTHROPIC_MODEL", "haiku"), ("ANTHROPIC_DEFAULT_MODEL", "opus")],
            "",
            "anthropic/claude-haiku-5-5",
        ),
        (&[ANTHROPIC], "Opus[1M]", "anthropic/claude-opus-5-6"),
        (&[ANTHROPIC, ("ANTHROPIC_DEFAULT_OPUS_MODEL", "openai/big")], "opus", "anthropic/openai/big"),
        (&[OPENAI, ("ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-x")], "opus", "openai/gpt-6.2-sol"),
        (&[ANTHROPIC, OPENAI], "gpt-9", "openai/gpt-9"),
        (&[ANTHROPIC, OPENAI], "openai", "openai/gpt-6.2-sol"),
        (&[ANTHROPIC, OPENAI], "openai/haiku", "openai/gpt-6-luna"),
        (&[ANTHROPIC], "unheard-of", "anthropic/unheard-of"),
        (&[], "ollama/qwen3:8b", "ollama/qwen3:8b"),
        (&[GATEWAY], "claude-opus-5", "openai/claude-opus-5"),
        (&[ANTHROPIC, GATEWAY], "Qwen/Qwen3", "openai/Qwen/Qwen3"),
        (&[GATEWAY], "deepseek/deepseek-flash", "openai/deepseek/deepseek-flash"),
        (&[("GEMINI_API_KEY", "k")], "", "gemini/gemini-4-hydrogen"),
        (
            &[ANTHROPIC, ("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "s")],
            "",
            "anthropic/claude-sonnet-5-6",
        ),
        (&[ROUTER], "qwen/qwen3", "openrouter/qwen/qwen3"),
        (&[ROUTER], "openrouter/openai/gpt-9", "openrouter/openai/gpt-9"),
    ];
    for (variables, name, expected) in cases {
        assert_eq!(chosen(variables, name), *expected, "{name} with {variables:?}");
    }
}

#[test]
fn errors_say_what_to_mend() {
    let cases: &[(Variables, &str, &str)] = &[
        (&[ANTHROPIC], "gpt-6-luna", "Set OPENAI_API_KEY"),
        (&[("ANTHROPIC_BASE_URL", "https://api.anthropic.com/")], "anthropic/x", "Set ANTHROPIC_API_KEY"),
        (&[ANTHROPIC], "opnai/gpt", "no provider called `opnai`"),
        (&[], "ollama", "--model ollama/MODEL"),
        (&[("AZURE_OPENAI_API_KEY", "k")], "azure/mine", "AZURE_OPENAI_BASE_URL must be set"),
        (&[("OPENAI_BASE_URL", "localhost:8080")], "x", "OPENAI_BASE_URL must be a URL"),
        (&[("ANTHROPIC_API_KEY", "a\nb")], "", "ANTHROPIC_API_KEY holds a line break"),
        (&[ANTHROPIC, ("ANTHROPIC_CUSTOM_HEADERS", "A: b\nsecret")], "", "no header on line 2"),
        (&[ANTHROPIC, ("API_TIMEOUT_MS", "5s")], "", "API_TIMEOUT_MS is `5s`"),
        (&[ANTHROPIC, ("CLAUDE_CODE_USE_BEDROCK", "1")], "", "Amazon Bedrock needs a credential"),
        (&[ANTHROPIC, ("CLAUDE_CODE_USE_BEDROCK", "1")], "anthropic/opus", "CLAUDE_CODE_USE_BEDROCK is set"),
        (&[("CLAUDE_CODE_USE_VERTEX", "true")], "", "gcloud auth application-default login"),
        (
            &[("AWS_BEARER_TOKEN_BEDROCK", "k"), ("AWS_REGION", "example.com/")],
            "",
            "AWS_REGION may hold only",
        ),
        (&[("OPENAI_BASE_URL", "http://169.254.169.254/v1")], "x", "metadata service"),
    ];
    for (variables, name, expected) in cases {
        assert!(chosen(variables, name).contains(expected), "{}", chosen(variables, name));
    }
}

#[test]
fn with_nothing_set_up_the_first_way_offered_needs_no_key() {
    for name in [None, Some("sonnet"), Some("claude-opus-5")] {
        assert_eq!(models(&[]).open(name).err(), Some(ChoiceError::NothingConfigured));
    }
    assert!(ChoiceError::NothingConfigured.to_string().lines().nth(1).unwrap().trim().starts_with("--local"));
}

#[test]
fn limits_come_from_the_catalogue_and_the_user() {
    let limits = |variables: &[(&str, &str)], name| {
        let model = models(&[&[ANTHROPIC], variables].concat()).open(Some(name)).unwrap();
        (model.info().window, model.info().max_output_tokens, model.info().prices.map(|prices| prices.input))
    };
    assert_eq!(limits(&[], "claude-opus-5"), (1_000_000, 128_000, Some(5.0)));
    assert_eq!(limits(&[], "us.anthropic.claude-haiku-4-5-20251001-v1:0"), (200_000, 64_000, Some(1.0)));
    assert_eq!(limits(&[], "claude-opus-5-9"), (1_000_000, 128_000, None));
    assert_eq!(limits(&[], "claude-new[1m]"), (1_000_000, 32_000, None));
    assert_eq!(limits(&[], "vllm/deepseek-flash"), (32_768, 8_192, None));
    let own = [("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "50000"), ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "99000")];
    assert_eq!(limits(&own, "claude-haiku-4-5"), (50_000, 64_000, Some(1.0)));
    assert_eq!(limits(&own, "unheard-of"), (50_000, 99_000, None));
}

#[test]
fn side_jobs_and_aliases_stay_with_the_provider() {
    let models =
        models(&[ANTHROPIC, GATEWAY, ("XAI_API_KEY", "k"), ("ANTHROPIC_SMALL_FAST_MODEL", "claude-tiny")]);
    let near = |name, current| {
        let current = models.open(Some(current)).unwrap();
        assert_eq!(
            models.small(current.info()).unwrap().info(),
            models.open_near("haiku", current.info()).unwrap().info()
        );
        models.open_near(name, current.info()).unwrap().info().qualified_id()
    };
    assert_eq!(near("haiku", "opus"), "anthropic/claude-tiny");
    assert_eq!(near("haiku", "gpt-6-sol"), "openai/gpt-6-luna");
    assert_eq!(near("haiku", "openai/qwen"), "openai/qwen");
    assert_eq!(near("opus", "llamacpp/mine"), "llamacpp/mine");
    assert_eq!(near("haiku", "xai"), "xai/grok-4.7");
    assert_eq!(near("inherit", "claude-opus-5"), "anthropic/claude-opus-5");
    assert_eq!(near("claude-opus-5", "xai"), "anthropic/claude-opus-5");
}

#[test]
fn a_registered_source_opens_by_name() {
    let mut with_source = models(&[]);
    let source = |id: Option<&str>| {
        models(&[]).open(Some(&format!("vllm/{}", id.ok_or("which?")?))).map_err(|e| e.to_string())
    };
    with_source.register("local", Arc::new(source));
    assert_eq!(with_source.open(Some("local//models/a.gguf")).unwrap().info().id, "/models/a.gguf");
    assert_eq!(with_source.open(Some("local")).err(), Some(ChoiceError::Source("which?".into())));
}

#[test]
fn the_picker_lists_each_usable_model_once_and_each_opens() {
    assert_eq!(models(&[]).usable(), []);
    let keys: Vec<_> = hosts().iter().map(|host| (host.key_variable.as_str(), "k")).collect();
    let places = [
        ("AWS_REGION", "eu-west-1"),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "p"),
        ("ANTHROPIC_FOUNDRY_RESOURCE", "r"),
    ];
    let models = models(&[&keys[..], &places].concat());
    let usable = models.usable();
    assert_eq!(usable[0].qualified_id(), "anthropic/claude-sonnet-5-6");
    for model in &usable {
        assert_eq!(models.open(Some(&model.qualified_id())).unwrap().info(), model);
        assert_eq!(usable.iter().filter(|other| *other == model).count(), 1);
        assert!(model.prices.is_some() || model.id.starts_with("gemma"), "{model:?}");
    }
    assert!(key_variables().any(|name| name == "ANTHROPIC_AUTH_TOKEN"));
}

#[test]
fn a_base_url_may_hold_any_part_of_the_path_and_needs_no_key() {
    let cases = [
        ("ANTHROPIC_BASE_URL", "/proxy/", "anthropic", "/proxy/v1/messages"),
        ("ANTHROPIC_BASE_URL", "/v1", "anthropic", "/v1/messages"),
        (
            "OPENAI_BASE_URL",
            "/v1/chat/completions?api-version=1",
            "openai",
            "/v1/chat/completions?api-version=1",
        ),
        ("OPENAI_BASE_URL", "/v1/responses", "openai", "/v1/responses"),
        ("VLLM_BASE_URL", "", "vllm/x", "/v1/chat/completions"),
        ("OLLAMA_BASE_URL", "", "ollama/x", "/api/chat"),
        ("OLLAMA_BASE_URL", "/v1/", "ollama/x", "/api/chat"),
    ];
    for (variable, path, name, expected) in cases {
        let server = Server::play([]);
        ask(
            &*models(&[(variable, &format!("{}{path}", server.url()))]).open(Some(name)).unwrap(),
            &[user("hi")],
        )
        .reply();
        assert_eq!(
            (server.request(0).path.as_str(), server.request(0).header("authorization")),
            (expected, None)
        );
    }
}
