use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use candle_core::quantized::gguf_file::Value;
use nibiru_model::http::Http;
use nibiru_model::{Arguments, Content, Delta, Error, ErrorKind, Message, Provider, Reply, Request, Stop};
use serde_json::json;
use tempfile::TempDir;

use super::fixture::{Tiny, read_tool};
use crate::{LocalModel, Weights};

struct Home(TempDir);

impl Home {
    fn with(tiny: &Tiny) -> Self {
        let home = Self(TempDir::new().unwrap());
        tiny.write(&home.path("tiny.gguf"));
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn model(&self) -> LocalModel {
        let weights = Weights::File(self.path("tiny.gguf"));
        LocalModel::new(self.path("models"), weights, Http::new(&BTreeMap::new()), None)
    }
}

fn user(text: &str) -> Message {
    Message::User { content: vec![Content::text(text)] }
}

fn request(messages: &[Message]) -> Request<'_> {
    Request { system: "Be brief.", tools: &[], messages, effort: None, max_output_tokens: None }
}

async fn send(model: &LocalModel, request: Request<'_>) -> Result<Reply, Error> {
    model.send(&request, &model.encode(&request), &|_| {}).await
}

#[test]
fn another_model_encodes_a_request_again_without_the_weights() {
    let home = Home::with(&Tiny::saying(&[b"hi"], false));
    let (model, messages) = (home.model(), [user("Hi")]);
    let (sent, encoding) = (model.encode(&request(&messages)), model.encoding().unwrap());
    let other = LocalModel::new(home.path("models"), Weights::Default, Http::new(&BTreeMap::new()), None);
    drop(home);
    assert_eq!(other.encode_as(&encoding, &request(&messages)).unwrap().json, sent.json);
    assert!(nibiru_model::encode_as(&encoding, &request(&messages)).is_none());
}

#[tokio::test]
async fn a_reply_streams_after_its_progress() {
    let home = Home::with(&Tiny::saying(&[b"caf\xc3", b"\xa9 au", b" lait"], false));
    let (model, messages) = (home.model(), [user("Hi")]);
    assert!(!home.path("models").exists());
    let seen = Mutex::new(Vec::new());
    let sink = |delta| match delta {
        Delta::Preparing { activity, .. } | Delta::Text(activity) => seen.lock().unwrap().push(activity),
        other => panic!("{other:?}"),
    };
    let request = request(&messages);
    let reply = model.send(&request, &model.encode(&request), &sink).await.unwrap();
    assert_eq!((reply.text().as_str(), reply.stop, reply.usage.output), ("café au lait", Stop::Done, 4));
    assert_eq!(model.info().qualified_id(), "local/tiny");
    let mut seen = seen.into_inner().unwrap();
    seen.dedup();
    assert_eq!(seen[0], "Reading the prompt");
    assert_eq!(seen[1..].concat(), "café au lait");
}

#[tokio::test]
async fn a_call_is_replayed_and_the_next_step_reads_only_what_is_new() {
    let script: [&[u8]; 3] = [br#"{"name": "Read", "#, br#""arguments": {"file_path": "a"}}"#, b" invented"];
    let home = Home::with(&Tiny::saying(&script, false));
    let (model, tools, mut messages) = (home.model(), [read_tool()], vec![user("Hi")]);
    let first = send(&model, Request { tools: &tools, ..request(&messages) }).await.unwrap();
    let call = first.calls().next().unwrap().clone();
    assert_eq!((call.arguments, first.text()), (Arguments::Parsed(json!({"file_path": "a"})), String::new()));

    messages.push(Message::Assistant { author: first.author, blocks: first.blocks });
    let content = vec![Content::text("no such file")];
    messages.push(Message::Result { call_id: call.id, tool: call.name, content, is_error: true });
    let request = Request { tools: &tools, ..request(&messages) };
    let body: serde_json::Value = serde_json::from_slice(&model.encode(&request).json).unwrap();
    let (_, turns) = body["prompt"].as_str().unwrap().split_once("<|im_end|>\n").unwrap();
    assert_eq!(
        turns,
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<tool_call>\n\
         {\"name\": \"Read\", \"arguments\": {\"file_path\": \"a\"}}\n</tool_call><|im_end|>\n\
         <|im_start|>user\n<tool_response>\nError: no such file\n</tool_response><|im_end|>\n\
         <|im_start|>assistant\n"
    );
    assert_eq!(send(&model, request).await.unwrap().usage.cache_read, first.usage.input);
}

#[test]
fn thinking_is_turned_off_in_each_familys_way() {
    let endings = [("smollm3", "<think>\n\n</think>\n"), ("qwen3", "<think>\n\n</think>\n\n"), ("qwen2", "")];
    for (architecture, ending) in endings {
        let body = Home::with(&Tiny::random(architecture)).model().encode(&request(&[user("Hi")]));
        let body: serde_json::Value = serde_json::from_slice(&body.json).unwrap();
        assert!(body["prompt"].as_str().unwrap().ends_with(&format!("assistant\n{ending}")), "{body}");
    }
}

#[tokio::test]
async fn the_system_turn_is_kept_between_runs_until_it_is_stale_or_damaged() {
    let home = Home::with(&Tiny::random("llama"));
    let messages = [user("Hi")];
    let run = async |system| {
        let request = Request { system, max_output_tokens: Some(8), ..request(&messages) };
        let reply = send(&home.model(), request).await.unwrap();
        (reply.usage.cache_read, reply.text())
    };
    let (reused, text) = run("One").await;
    assert_eq!(reused, 0);
    assert_eq!(run("One").await, ("system\nOne".len() as u64 + 2, text.clone()));

    let cache = home.path("models/prompt-cache.safetensors");
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o077, 0);
    std::fs::File::options().write(true).open(&cache).unwrap().set_len(1000).unwrap();
    assert_eq!(run("One").await, (0, text));
    assert_eq!(run("Two").await.0, 0);
    Tiny::random("qwen2").write(&home.path("tiny.gguf"));
    assert_eq!(run("Two").await.0, 0);
}

#[tokio::test]
async fn a_reply_ends_at_each_limit() {
    let looping = || Tiny::saying(&[b"round ", b"and "], true);
    let messages = [user("Hi")];
    let home = Home::with(&looping());
    let reply = send(&home.model(), request(&messages)).await.unwrap();
    assert_eq!((reply.native_stop.as_str(), reply.usage.output), ("repetition", 128));

    let reply =
        send(&home.model(), Request { max_output_tokens: Some(3), ..request(&messages) }).await.unwrap();
    assert_eq!((reply.text().trim(), reply.stop), ("round and round", Stop::OutputLimit));

    let home = Home::with(&looping().with("llama.context_length", Value::U32(60)));
    assert_eq!(send(&home.model(), request(&messages)).await.unwrap().stop, Stop::WindowFull);
    for (length, window) in [(60, 59), (1_000_000, 8192)] {
        let error = send(&home.model(), request(&[user(&"x".repeat(length))])).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::TooLong { window: Some(window) });
    }
}

#[tokio::test]
async fn a_dropped_request_leaves_the_model_usable() {
    let home = Home::with(&Tiny::saying(&[b"fine"], false));
    let (model, messages) = (home.model(), [user(&"long ".repeat(300))]);
    let reading = tokio::sync::Notify::new();
    let sink = |delta| {
        if matches!(&delta, Delta::Preparing { unit, .. } if unit == "tokens") {
            reading.notify_one();
        }
    };
    let long = request(&messages);
    let body = model.encode(&long);
    tokio::select! {
        () = reading.notified() => {}
        _ = model.send(&long, &body, &sink) => {}
    }
    assert_eq!(send(&model, request(&[user("Hi")])).await.unwrap().text(), "fine");
}

#[tokio::test]
async fn an_unusable_file_is_named_with_its_fault() {
    let expect = async |home: &Home, fault: &str| {
        let message = send(&home.model(), request(&[user("Hi")])).await.unwrap_err().message;
        assert!(message.contains("tiny.gguf") && message.contains(fault), "{message}");
    };
    let text = |text: &str| Value::String(text.to_owned());
    let faults = [
        ("general.architecture", text("mamba"), "architecture `mamba`"),
        ("tokenizer.ggml.model", text("llama"), "not byte-level BPE"),
        ("tokenizer.ggml.pre", text("tekken"), "pre-tokenizer `tekken`"),
        ("tokenizer.ggml.token_type", Value::Array(Vec::new()), "ChatML"),
        ("llama.rope.scaling.type", text("yarn"), "`yarn`"),
        ("llama.attention.head_count", Value::U32(0), "head_count` is 0"),
        ("llama.attention.head_count_kv", Value::U32(3), "divide evenly"),
        ("llama.block_count", Value::U32(5), "no tensor `blk.4."),
        ("llama.feed_forward_length", Value::U32(64), "has the shape"),
    ];
    for (key, value, fault) in faults {
        expect(&Home::with(&Tiny::random("llama").with(key, value)), fault).await;
    }

    let home = Home::with(&Tiny::random("llama"));
    let path = home.path("tiny.gguf");
    let bytes = std::fs::read(&path).unwrap();
    for (content, fault) in [(&bytes[..bytes.len() - 99], "cut short"), (b"<html>", "not a GGUF file")] {
        std::fs::write(&path, content).unwrap();
        expect(&home, fault).await;
    }
    std::fs::remove_file(&path).unwrap();
    expect(&home, "No such file").await;
    std::fs::create_dir(&path).unwrap();
    expect(&home, "not a regular file").await;
}
