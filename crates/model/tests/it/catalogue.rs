//! What is known of a model: from the catalogue, its family, its provider's list and the user's overrides.

use nibiru_model::{Effort, ModelInfo, Models, Prices, Request, hosts};
use nibiru_testkit::{Server, Workspace};
use serde_json::{Value, json};

use crate::support::*;

const KEYS: [(&str, &str); 4] = [
    ("ANTHROPIC_API_KEY", "k"),
    ("OPENAI_API_KEY", "k"),
    ("GEMINI_API_KEY", "k"),
    ("OPENROUTER_API_KEY", "k"),
];

fn info(models: &Models, name: &str) -> ModelInfo {
    models.open(Some(name)).unwrap().info().clone()
}

fn figures(models: &Models, name: &str) -> (u64, Option<f64>) {
    let info = info(models, name);
    (info.window, info.prices.map(|prices| prices.input))
}

fn bedrock(variables: &[(&str, &str)]) -> Models {
    models(&[&[("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_BEARER_TOKEN_BEDROCK", "k")], variables].concat())
}

#[test]
fn every_preset_has_a_price_and_none_is_above_the_assumed_one() {
    let keys: Vec<_> = hosts().iter().map(|host| (host.key_variable.as_str(), "k")).collect();
    let models = models(&keys);
    for host in hosts().iter().filter(|host| host.needs_key() && host.base_url.is_some()) {
        for alias in ["sonnet", "opus", "haiku"] {
            assert!(
                info(&models, &format!("{}/{alias}", host.name)).prices.is_some(),
                "{} {alias}",
                host.name
            );
        }
    }
    for prices in models.usable().iter().filter_map(|model| model.prices) {
        assert!(
            prices.input <= Prices::UNKNOWN.input && prices.output <= Prices::UNKNOWN.output,
            "{prices:?}"
        );
    }
}

#[test]
fn a_window_stops_where_the_price_rises_unless_more_is_asked_for() {
    let models = models(&KEYS);
    let windows = ["gpt-6-sol", "gpt-6-sol[1m]", "haiku", "haiku[1m]"].map(|name| info(&models, name).window);
    assert_eq!(windows, [272_000, 922_000, 100_000, 1_000_000]);
}

#[test]
fn a_newer_model_behaves_like_its_family_but_has_no_price() {
    let (history, tools) = ([user("go")], tools());
    let request = Request { effort: Some(Effort::Max), ..request(&history, &tools) };
    let without_id = |name: &str| {
        let mut body = sent(name, &[], &request);
        body["model"].take();
        body
    };
    let pairs = [
        ("anthropic/claude-sonnet-6", "anthropic/claude-sonnet-5-6"),
        ("azure/gpt-6.5-sol", "azure/gpt-6.2-sol"),
        ("gemini/gemini-4.5-hydrogen", GEMINI),
        ("glm/glm-5.5", "glm/glm-5.4"),
    ];
    for (newer, known) in pairs {
        assert_eq!(without_id(newer), without_id(known), "{newer}");
    }
    let models = models(&KEYS);
    assert_eq!(figures(&models, "claude-sonnet-6"), (1_000_000, None));
    for unrelated in ["gpt-5-mini", "gpt-35-turbo"] {
        assert_eq!(figures(&models, unrelated), (128_000, None), "{unrelated}");
    }
}

#[test]
fn open_weights_at_your_own_address_get_that_servers_limits() {
    let name = "deepseek-ai/DeepSeek-V4-Pro";
    let server = Server::play([]).page("/v1/models", json!({"data": [{"id": name, "max_model_len": 9000}]}));
    let model = open(&format!("openai/{name}"), &server, &[]);
    block_on(model.measure_window());
    ask(&*model, &[user("hi")]).reply();
    assert_eq!((model.info().window, model.info().prices), (9000, None));
    assert!(!server.request(0).mentions("max_"));
}

#[test]
fn bedrock_gets_its_own_ids_in_the_regions_part_of_the_world() {
    let cases = [
        ("us-east-1", "", "claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("eu-west-1", "", "claude-opus-4-6", "eu.anthropic.claude-opus-4-6-v1", 5.5),
        ("eu-west-1", "global", "sonnet", "global.anthropic.claude-sonnet-5-6", 2.0),
        ("us-gov-west-1", "", "claude-sonnet-5-5", "us-gov.anthropic.claude-sonnet-5-5", 2.4),
        (
            "sa-east-1",
            "",
            "claude-sonnet-4-5-20250929",
            "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
            3.0,
        ),
    ];
    for (region, prefix, name, id, price) in cases {
        let info =
            info(&bedrock(&[("AWS_REGION", region), ("ANTHROPIC_BEDROCK_REGION_PREFIX", prefix)]), name);
        assert_eq!((info.id.as_str(), info.prices.unwrap().input), (id, price));
    }
}

#[test]
fn an_override_holds_however_its_model_is_named_and_keeps_its_figures() {
    let arn = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc";
    let overrides = [("claude-sonnet-5-6", arn), ("claude-haiku-4-5-20251001", "small")];
    let models = bedrock(&[("AWS_REGION", "us-east-1")])
        .with_overrides(overrides.map(|(model, id)| (model.into(), id.into())).into());
    let own = info(&models, "sonnet");
    assert_eq!((own.id.as_str(), own.window, own.prices.is_some()), (arn, 1_000_000, true));
    for name in ["", "claude-sonnet-5-6", "bedrock/claude-sonnet-5-6", "sonnet[1m]", &own.qualified_id()] {
        assert_eq!(info(&models, name), own, "{name}");
    }
    assert_eq!(models.usable()[0], own);
    assert_eq!(info(&models, "claude-haiku-4-5").id, "small");
}

#[test]
fn a_cloud_switch_that_cannot_be_followed_opens_only_a_provider_that_is_named() {
    for cloud in ["MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "SOMETHING_NEW"] {
        let switch = format!("CLAUDE_CODE_USE_{cloud}");
        let models = models(&[&KEYS[..], &[(&switch, "1")]].concat());
        for name in ["", "opus", "claude-opus-5", "anthropic/opus", "unheard-of"] {
            assert!(models.open(Some(name)).err().unwrap().to_string().starts_with(&switch), "{name}");
        }
        assert!(block_on(models.pick()).is_err() && models.open(Some("ollama/any")).is_ok());
        assert!(models.usable().iter().all(|model| model.provider != "anthropic"));
    }
    let harmless = [("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1"), ("CLAUDE_CODE_USE_MANTLE", "0"), KEYS[0]];
    assert!(models(&harmless).open(None).is_ok());
}

#[test]
fn a_refresh_reads_each_providers_form_of_list() {
    let routed = json!({"id": "maker/new", "context_length": 5000, "pricing": {"prompt": "0.000002", "completion": "0.00001"}});
    let without_tools = json!({"id": "maker/plain", "supported_parameters": []});
    let gemini = json!({"name": "models/gemini-new", "inputTokenLimit": 7000, "supportedGenerationMethods": ["generateContent"]});
    let cases: [(&str, &str, Value, &str, _); 4] = [
        (
            "anthropic",
            "/v1/models",
            json!({"data": [{"id": "claude-new", "max_input_tokens": 6000}]}),
            "claude-new",
            (6000, None),
        ),
        (
            "openai",
            "/models",
            json!({"data": [{"id": "gpt-6.5-sol"}, {"id": "tts-1"}]}),
            "gpt-6.5-sol",
            (272_000, None),
        ),
        ("gemini", "/v1beta/models", json!({"models": [gemini]}), "gemini-new", (7000, None)),
        ("openrouter", "/models", json!({"data": [routed, without_tools]}), "maker/new", (5000, Some(2.0))),
    ];
    for (provider, path, page, id, expected) in cases {
        let (server, folder) = (Server::play([]).page(path, page), Workspace::new());
        let host = hosts().iter().find(|host| host.name == provider).unwrap();
        let at = |url: &str| {
            models(&[(&host.key_variable, "k"), (&host.base_url_variable, url)]).with_lists_in(folder.home())
        };
        let [(_, list)] = &block_on(at(&server.url()).refresh())[..] else { panic!("{provider}") };
        let list = list.as_ref().unwrap();
        assert_eq!((list.models, list.new_models), (1, 1), "{provider}");
        std::fs::write(&list.path, &list.json).unwrap();

        let name = format!("{provider}/{id}");
        let lists_it = |models: Models| models.usable().iter().any(|model| model.qualified_id() == name);
        assert_eq!(figures(&at(&server.url()), &name), expected);
        assert_eq!((lists_it(at(&server.url())), lists_it(at("http://127.0.0.1:1"))), (true, false));
    }
}

#[test]
fn a_version_1_list_opens_and_a_damaged_one_is_ignored() {
    let (folder, stored) = (Workspace::new(), include_str!("model-list-version-1.json"));
    for (text, expected) in [(stored, (64_000, Some(1.0))), (&stored[..60], (128_000, None))] {
        std::fs::write(folder.home().join("openrouter.json"), text).unwrap();
        let models = models(&KEYS).with_lists_in(folder.home());
        assert_eq!(figures(&models, "openrouter/maker/new-model"), expected);
    }
}
