use nibiru_model::{Block, Content, Effort, Message, Request, Stop, Usage};
use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::*;

fn chunks(deltas: &[Value], finish: &str, last: Value) -> Step {
    let deltas = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let ending = [json!({"choices": [{"delta": {}, "finish_reason": finish}]}), last];
    stream(&[json!({"id": "", "choices": []})].into_iter().chain(deltas).chain(ending).collect::<Vec<_>>())
}

fn history() -> Vec<Message> {
    vec![
        user("Context"),
        Message::User { content: vec![Content::text("Open a"), pdf()] },
        assistant("anthropic", vec![call("toolu_1")]),
        result("toolu_1", vec![Content::text("one"), image()]),
    ]
}

#[test]
fn a_request_has_this_shape() {
    let tools = [tool("Read", json!({"type": "object", "properties": {}}))];
    let expected = json!({
        "model": "gpt-6-sol", "stream": true, "stream_options": {"include_usage": true},
        "max_completion_tokens": 128_000, "reasoning_effort": "none",
        "tools": [{"type": "function", "function": {"name": "Read", "description": "A tool", "parameters": tools[0].schema}}],
        "messages": [
            {"role": "system", "content": "Be exact."},
            {"role": "user", "content": [
                {"type": "text", "text": "Context"},
                {"type": "text", "text": "Open a"},
                {"type": "file", "file": {"filename": "document.pdf", "file_data": "data:application/pdf;base64,cGRm"}}]},
            {"role": "assistant", "content": null, "tool_calls": [
                {"id": "toolu_1", "type": "function", "function": {"name": "Read", "arguments": "{\"path\":\"a\"}"}}]},
            {"role": "tool", "tool_call_id": "toolu_1", "content": "one\n(The attachment is in the next message.)"},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,aW1n"}}]},
        ],
    });
    assert_eq!(sent(GPT, &[], &request(&history(), &tools)).to_string(), expected.to_string());
}

#[test]
fn each_host_gets_its_quirks_and_no_other() {
    let (history, tools) = (history(), tools());
    let body = |name| sent(name, &[], &Request { effort: Some(Effort::Max), ..request(&history, &tools) });
    let keys = |body: &Value| body.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");

    let plain = body("openai/some-open-model");
    assert_eq!(keys(&plain), "model stream stream_options reasoning_effort tools messages");
    assert_eq!(plain["reasoning_effort"], "high");
    assert!(plain.to_string().contains("cannot read PDF"));

    let deepseek = body("deepseek/deepseek-v4-pro");
    assert_eq!(
        keys(&deepseek),
        "model stream stream_options max_tokens reasoning_effort thinking tools messages"
    );
    assert_eq!(deepseek["messages"][2]["reasoning_content"], " ");
    assert!(deepseek["messages"][3]["content"].as_str().unwrap().contains("cannot see images"));

    let mistral = body("mistral/mistral-large-latest");
    let roles: Vec<_> =
        mistral["messages"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user"]);
    assert_eq!(mistral["messages"][3]["tool_call_id"].as_str().unwrap().len(), 9);

    let routed = body("openrouter/anthropic/claude-opus-4.8");
    assert_eq!(
        (&routed["model"], &routed["reasoning"]),
        (&json!("anthropic/claude-opus-4.8"), &json!({"effort": "max"}))
    );
    assert_eq!(routed.to_string().matches("cache_control").count(), 3);
    assert!(!body("openrouter/openai/gpt-6-luna").to_string().contains("cache_control"));
    assert_eq!(body("openai/gpt-6.2-sol")["reasoning_effort"], "max");
    assert_eq!(body("glm/glm-5.3")["tool_stream"], true);
    let unthinking = |name| sent(name, &[("MAX_THINKING_TOKENS", "0")], &request(&history, &tools));
    assert_eq!(unthinking("glm/glm-5.3")["thinking"]["type"], "enabled");
    assert_eq!(unthinking("deepseek/deepseek-flash")["thinking"]["type"], "disabled");
}

#[test]
fn mistrals_thinking_goes_back_as_a_part_of_the_content() {
    let name = "mistral/mistral-large-latest";
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "plan"}]});
    let deltas = [json!({"content": [thinking]}), json!({"content": "Hi"})];
    let reply = answered(name, chunks(&deltas, "stop", json!({}))).message();
    let body = sent(name, &[], &request(&[user("go"), reply, user("more")], &tools()));
    assert_eq!(body["messages"][2]["content"], json!([thinking, {"type": "text", "text": "Hi"}]));
}

#[test]
fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Option<u8>, id: &str, name: &str, arguments: Value| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (open, a, b) = (json!("{\"path\":"), json!("\"a\"}"), json!("\"b\"}"));
    let in_turn = |heads: [(Option<u8>, &str, &str); 4]| {
        let arguments = [&open, &a, &open, &b].map(Value::clone);
        heads
            .into_iter()
            .zip(arguments)
            .map(|((index, id, name), text)| piece(index, id, name, text))
            .collect::<Vec<_>>()
    };
    let (first, second) = (Some(0), Some(1));
    let mut interleaved =
        in_turn([(first, "x", "Read"), (first, "", ""), (second, "y", "Read"), (second, "", "")]);
    interleaved.swap(1, 2);
    let styles = [
        interleaved,
        in_turn([(None, "x", "Read"), (None, "", ""), (None, "y", "Read"), (None, "", "")]),
        in_turn([(first, "x", "Read"), (first, "x", "Read"), (first, "y", "Read"), (first, "y", "Read")]),
        in_turn([(first, "x", "Read"), (first, "p", ""), (second, "x", "Read"), (second, "q", "")]),
        in_turn([(None, "", "Read"), (None, "", ""), (None, "", "Read"), (None, "", "")]),
        vec![piece(first, "", "Read", json!({"path": "a"})), piece(first, "", "Read", json!({"path": "b"}))],
    ];
    for deltas in styles {
        let exchange = answered(OPEN_MODEL, chunks(&deltas, "stop", json!({})));
        assert_eq!(
            exchange.calls(),
            [("Read", Some(&json!({"path": "a"}))), ("Read", Some(&json!({"path": "b"})))],
            "{deltas:?}"
        );
        let ids: Vec<_> = exchange.reply().calls().map(|call| &call.id).collect();
        assert!(ids[0] != ids[1] && ids.iter().all(|id| !id.is_empty()), "{ids:?}");
    }
}

#[test]
fn reasoning_goes_back_as_it_came() {
    let replayed = |thinking: &[Value]| {
        let first = answered(
            OPEN_MODEL,
            chunks(&[thinking, &[json!({"content": "Hi"})]].concat(), "stop", json!({})),
        );
        assert!(
            matches!(&first.reply().blocks[0], Block::Thinking { text, .. } if text == "ab"),
            "{thinking:?}"
        );
        let history = [user("hi"), first.message(), user("more")];
        assert_eq!(
            sent(GPT, &[], &request(&history, &[]))["messages"][2],
            json!({"role": "assistant", "content": "Hi"})
        );
        let mut message = sent(OPEN_MODEL, &[], &request(&history, &[]))["messages"][2].take();
        message.as_object_mut().unwrap().retain(|key, _| key != "role" && key != "content");
        message
    };
    assert_eq!(
        replayed(&[json!({"reasoning_content": "ab", "reasoning": "ab"})]),
        json!({"reasoning_content": "ab"})
    );
    assert_eq!(replayed(&[json!({"reasoning_content": "", "reasoning": "ab"})]), json!({"reasoning": "ab"}));
    assert_eq!(
        replayed(&[json!({"content": [{"type": "thinking", "thinking": [{"text": "ab"}]}]})]),
        json!({})
    );
    assert_eq!(replayed(&[json!({"content": "<thi"}), json!({"content": "nk>ab</think>\n"})]), json!({}));

    let detail =
        |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "x"});
    let pieces = [detail("a", ""), detail("b", ""), detail("", "SIG"), sealed.clone()];
    let deltas = pieces.map(|piece| json!({"reasoning": piece["text"], "reasoning_details": [piece]}));
    assert_eq!(replayed(&deltas), json!({"reasoning_details": [detail("ab", "SIG"), sealed]}));
}

#[test]
fn usage_is_found_wherever_a_host_puts_it() {
    let endings = [
        json!({"usage": {"prompt_tokens": 10, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 4}}}),
        json!({"usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 13, "prompt_cache_hit_tokens": 4}}),
        json!({"choices": [{"usage": {"prompt_tokens": 10, "completion_tokens": 3, "cached_tokens": 4}}]}),
        json!({"x_groq": {"usage": {"prompt_tokens": 10, "completion_tokens": 3, "cached_tokens": 4}}}),
    ];
    for ending in endings {
        let usage = answered(OPEN_MODEL, chunks(&[], "stop", ending)).reply().usage;
        assert_eq!(usage, Usage { input: 6, cache_read: 4, cache_write: 0, output: 3 });
    }
    let charged = json!({"usage": {"prompt_tokens": 10, "cost": 0.25}});
    assert_eq!(answered(GPT, chunks(&[], "stop", charged)).reply().cost_usd, 0.25);
}

#[test]
fn finish_reasons() {
    let stop = |delta, finish| {
        answered(GPT, chunks(&[delta], finish, json!({}))).outcome.ok().map(|reply| reply.stop)
    };
    assert_eq!(stop(json!({}), "stop"), Some(Stop::Done));
    assert_eq!(stop(json!({"content": "a"}), "length"), Some(Stop::OutputLimit));
    assert_eq!(stop(json!({}), "length"), Some(Stop::WindowFull));
    assert_eq!(stop(json!({"refusal": "No."}), "stop"), Some(Stop::Refused { explanation: "No.".into() }));
    assert_eq!(stop(json!({"content": "a"}), "error"), None);
    assert_eq!(stop(json!({"content": "a"}), ""), None);
}

#[test]
fn a_call_that_the_host_rejected_comes_back_broken() {
    let error = json!({"code": "tool_use_failed", "message": "missing `path`", "failed_generation": "{\"name\": \"Read\"}"});
    let exchange = answered("groq/some-model", stream(&[json!({"error": error})]));
    assert_eq!(exchange.calls(), [("Read", None)]);
    assert!(format!("{:?}", exchange.reply().blocks).contains("missing `path`"));
}

#[test]
fn a_leaked_call_runs_only_where_calls_leak_and_none_came_properly() {
    let leak = || Step::text("<function=Read><parameter=path>a</parameter></function>").chunk(3);
    for name in [OPEN_MODEL, "anthropic/an-open-model"] {
        let exchange = answered(name, leak());
        assert_eq!(
            (exchange.calls(), shown(&exchange.deltas)),
            (vec![("Read", Some(&json!({"path": "a"})))], String::new())
        );
    }
    assert_eq!(answered(CLAUDE, leak()).calls(), []);
    let both = answered(OPEN_MODEL, leak().and_call("Read", json!({})));
    assert_eq!((both.calls(), shown(&both.deltas)), (vec![("Read", Some(&json!({})))], both.reply().text()));
}
