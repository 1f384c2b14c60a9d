//! Claude through the clouds, and keys that commands print.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use nibiru_model::{Commands, ErrorKind, Models, Runner};
use nibiru_testkit::{Server, Step};
use serde_json::json;

use crate::support::*;

/// Prints a command's own text, with the number of the run in place of `#`.
#[derive(Default)]
struct Echo(Mutex<Vec<String>>);

#[async_trait]
impl Runner for Echo {
    async fn run(&self, command: &str) -> Result<String, String> {
        let runs = &mut *self.0.lock().unwrap();
        runs.push(command.into());
        if command == "false" {
            Err("it exited with 1".into())
        } else {
            Ok(command.replace('#', &runs.len().to_string()))
        }
    }
}

fn with_helper(server: &Server, command: &str, variables: &[(&str, &str)]) -> Models {
    let runner = Some(Arc::new(Echo::default()) as _);
    models(&[&[("ANTHROPIC_BASE_URL", server.url().as_str())], variables].concat()).with_commands(Commands {
        runner,
        key_helper: Some(command.into()),
        ..Commands::default()
    })
}

fn bedrock(server: &Server, variables: &[(&str, &str)]) -> Models {
    let url = server.url();
    let place =
        [("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_REGION", "eu-west-1"), ("ANTHROPIC_BEDROCK_BASE_URL", &url)];
    models(&[&place, variables].concat())
}

#[test]
fn bedrock_takes_a_token_and_answers_in_binary_frames() {
    let server = Server::play([Step::thinking("hm").and_text("Yes.").and_call("Read", json!({"path": "a"}))]);
    let models = bedrock(&server, &[("AWS_BEARER_TOKEN_BEDROCK", "token"), ("ANTHROPIC_API_KEY", "k")]);
    let exchange = ask(&*models.open(Some("us.anthropic.claude-haiku-4-5-v1:0[1m]")).unwrap(), &[user("hi")]);
    assert_eq!((shown(&exchange.deltas).as_str(), exchange.calls().len()), ("Yes.", 1));
    let sent = server.request(0);
    assert_eq!(sent.path, "/model/us.anthropic.claude-haiku-4-5-v1%3A0/invoke-with-response-stream");
    assert_eq!((sent.header("authorization"), sent.header("anthropic-beta")), (Some("Bearer token"), None));
    assert_eq!(sent.body["anthropic_version"], "bedrock-2023-05-31");
    assert_eq!(sent.body["anthropic_beta"], json!(["context-1m-2025-08-07"]));
    assert!(sent.body.get("model").is_none() && sent.body.get("stream").is_none());
    for name in ["opus", "claude-opus-5-6"] {
        let model = models.open(Some(name)).unwrap();
        assert_eq!(model.info().qualified_id(), "bedrock/eu.anthropic.claude-opus-5-6");
    }
}

#[test]
fn bedrocks_exceptions_and_damaged_frames_are_failures() {
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let (headers, payload) =
        (b"\x0f:exception-type\x07\x00\x13throttlingException", br#"{"message":"Wait."}"#);
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|it| (it as u32).to_be_bytes());
    let frame = sealed([&sealed(lengths.concat())[..], headers, payload].concat());
    let mut damaged = frame.clone();
    damaged[20] ^= 1;
    for (bytes, kind) in [(frame, ErrorKind::RateLimit), (damaged, ErrorKind::Transport)] {
        let server = Server::play([Step::raw(200, bytes).chunk(1)]);
        let models =
            bedrock(&server, &[("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1"), ("CLAUDE_CODE_MAX_RETRIES", "0")]);
        assert_eq!(ask(&*models.open(None).unwrap(), &[user("hi")]).error().kind, kind);
    }
}

#[test]
fn expired_aws_credentials_are_refreshed_and_exported_again() {
    let server = Server::play([Step::raw(403, r#"{"Message":"The security token has expired"}"#)]);
    let export =
        r#"{"Credentials":{"AccessKeyId":"ID#","SecretAccessKey":"secret#","SessionToken":"token#"}}"#;
    let runner = Arc::new(Echo::default());
    let models = bedrock(&server, &[]).with_commands(Commands {
        runner: Some(runner.clone()),
        aws_export: Some(export.into()),
        aws_refresh: Some("login".into()),
        key_helper: None,
    });
    ask(&*models.open(None).unwrap(), &[user("hi")]).reply();
    assert_eq!(*runner.0.lock().unwrap(), [export, "login", export]);
    assert!(
        server.request(1).header("authorization").unwrap().starts_with("AWS4-HMAC-SHA256 Credential=ID3/")
    );
    assert_eq!(server.request(1).header("x-amz-security-token"), Some("token3"));
    assert_eq!(models.keys(), ["secret1", "secret3", "token1", "token3"]);
}

#[test]
fn vertex_and_foundry_each_get_their_own_form() {
    let server = Server::play([]);
    let url = server.url();
    let variables = [
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "p"),
        ("CLOUD_ML_REGION", "us-east5"),
    ];
    let vertex =
        defined(json!({"vertex": {"baseUrl": format!("{url}/v1"), "apiKeyCommand": "token#\n"}}), &variables)
            .with_commands(Commands { runner: Some(Arc::new(Echo::default())), ..Commands::default() });
    ask(&*vertex.open(Some("claude-haiku-4-5@20251001")).unwrap(), &[user("hi")]).reply();
    let sent = server.request(0);
    let path = "/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001";
    assert_eq!(sent.path, format!("{path}:streamRawPredict"));
    assert_eq!((sent.header("authorization"), sent.body.get("model")), (Some("Bearer token1"), None));
    assert_eq!(sent.body["anthropic_version"], "2026-10-21");

    let foundry = models(&[
        ("ANTHROPIC_FOUNDRY_BASE_URL", &format!("{url}/anthropic")),
        ("ANTHROPIC_FOUNDRY_API_KEY", "k"),
    ]);
    ask(&*foundry.open(Some("my-deployment")).unwrap(), &[user("hi")]).reply();
    let sent = server.request(1);
    assert_eq!(
        (sent.path.as_str(), sent.model(), sent.header("x-api-key")),
        ("/anthropic/v1/messages", "my-deployment", Some("k"))
    );
}

#[test]
fn a_printed_key_is_kept_until_it_is_old_or_refused() {
    let keys = |variables: &[(&str, &str)], second: Step| {
        let server = Server::play([Step::text("a"), second]);
        let model = with_helper(&server, "key#", variables).open(None).unwrap();
        let messages = [user("hi")];
        let tools = tools();
        let request = request(&messages, &tools);
        block_on(async {
            for _ in 0..2 {
                model.send(&request, &model.encode(&request), &|_| {}).await.unwrap();
            }
        });
        server.requests().iter().map(|sent| sent.header("x-api-key").unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(keys(&[], Step::text("b")), "key1 key1");
    assert_eq!(keys(&[("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "0")], Step::text("b")), "key1 key2");
    assert_eq!(keys(&[], Step::error(401, "expired")), "key1 key1 key2");
    assert_eq!(keys(&[("ANTHROPIC_API_KEY", "set")], Step::text("b")), "set set");
}

#[test]
fn a_failing_helper_is_named_and_its_output_is_never_quoted() {
    let server = Server::always(Step::error(401, "long-secret-2 is wrong"));
    let cases = [
        ("false", "The command in apiKeyHelper failed: it exited with 1."),
        ("Your key: long-secret", "The command in apiKeyHelper must print a key and nothing else."),
        ("long-secret-#", "[hidden] is wrong. Check the API key in apiKeyHelper."),
    ];
    for (command, ending) in cases {
        let exchange = ask(&*with_helper(&server, command, &[]).open(None).unwrap(), &[user("hi")]);
        assert!(exchange.error().message.ends_with(ending), "{}", exchange.error());
    }
    assert_eq!(server.count(), 2);
}
