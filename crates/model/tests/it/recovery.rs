use std::sync::Mutex;

use nibiru_model::{Block, Delta, Recovery};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::support::*;

/// The blocks in short, and the deltas.
fn recover(text: &str, size: usize) -> (Vec<String>, Vec<Delta>) {
    let (tools, deltas) = (tools(), Mutex::new(Vec::new()));
    let sink = |delta| deltas.lock().unwrap().push(delta);
    let mut recovery = Recovery::new(&tools);
    text.chars()
        .collect::<Vec<_>>()
        .chunks(size)
        .for_each(|piece| recovery.push(&String::from_iter(piece), &sink));
    let blocks = recovery.finish(&sink).into_iter().map(|block| match block {
        Block::Text { text, .. } => text,
        Block::Thinking { text, .. } => format!("thinking: {text}"),
        call => calls_in(&[call])[0].1.map_or("broken".into(), |arguments| format!("call: {arguments}")),
    });
    (blocks.collect(), deltas.into_inner().unwrap())
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    for size in [1, 5, usize::MAX] {
        assert_eq!(recover(text, size).0, expected, "in pieces of {size}");
    }
}

const HERMES: &str = "<tool_call>\n{\"name\": \"Read\", \"arguments\": {\"path\": \"a\"}}\n</tool_call>";
const READ_A: &str = r#"call: {"path":"a"}"#;

#[test]
fn both_forms_of_call() {
    check(&format!("First.\n{HERMES}\n{HERMES}Last."), &["First.\n", READ_A, READ_A, "Last."]);
    check(r#"<tool_call>{"name":"Read","arguments":"{\"path\":\"a\"}"}"#, &[READ_A]);
    check(
        "<tool_call>\n<function=Read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
        &[READ_A],
    );
    check("<function=Read><parameter=path>a</parameter></function>\n</tool_call>", &[READ_A]);
}

#[test]
fn values_take_the_schemas_types_and_may_hold_tags() {
    let text = "<function=Read><parameter=path>\n{\"a\": 1} </parameter> ```\n\n</parameter>\
                <parameter=limit>\n7\n</parameter><parameter=all>True</parameter></function>";
    check(
        text,
        &[&format!("call: {}", json!({"path": "{\"a\": 1} </parameter> ```\n", "limit": 7, "all": true}))],
    );
    check(&HERMES.replace("\"a\"", "\"</tool_call>\""), &[r#"call: {"path":"</tool_call>"}"#]);
}

#[test]
fn a_cut_or_invalid_call_is_broken() {
    check(&HERMES[..50], &["broken"]);
    check(&format!("{}{HERMES}", HERMES.replace("\"path\":", "path")), &["broken", READ_A]);
    check("<function=Read><parameter=path>rm -r build/ca", &["broken"]);
    check("<function=Read><parameter=path>a</parameter>", &["broken"]);
}

#[test]
fn examples_and_unknown_tools_stay_text() {
    let texts = [
        format!("```xml\n{HERMES}\n```"),
        format!("````\n```\n{HERMES}\n```\n````"),
        format!("~~~\n{HERMES}"),
        format!("Example:\n\n    {}", HERMES.replace('\n', "\n    ")),
        format!("Example:\r\n\r\n\tfirst\r\n\t{}", HERMES.replace('\n', "")),
        "Write `<function=Read></function>` there.".into(),
        "The <function=Read> tag opens a call.".into(),
        HERMES.replace("Read", "Erase"),
        "a < b, and `</think>`\nends it <tool".into(),
    ];
    for text in texts {
        check(&text, &[&text]);
        assert_eq!(shown(&recover(&text, 1).1), text);
    }
    check(&format!("```\ncode\n```\n{HERMES}"), &["```\ncode\n```\n", READ_A]);
    check(&format!("So:\n\n    code\n{HERMES}"), &["So:\n\n    code\n", READ_A]);
}

#[test]
fn thinking() {
    check(
        &format!("\n<think>\nmaybe {HERMES}\n</think>\n\nNo."),
        &[&format!("thinking: maybe {HERMES}"), "No."],
    );
    check("<think>\n\n</think>\n\nHi", &["Hi"]);
    check("<think>cut </thi", &["thinking: cut </thi"]);
    check(&format!("no opening tag\n</think>\n\n{HERMES}"), &["thinking: no opening tag", READ_A]);
    check("Use <think> and\n</think>\ntags", &["Use <think> and\n</think>\ntags"]);
}

#[test]
fn text_streams_at_once_and_tags_never_show() {
    let deltas = recover(&format!("<think>a</think>bc{HERMES}"), 1).1;
    let text = |text: &str| Delta::Text(text.into());
    assert_eq!(
        deltas,
        [Delta::Thinking("a".into()), text("b"), text("c"), Delta::Call { name: "Read".into() }]
    );
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn where_the_pieces_are_cut_changes_nothing(
        words in prop::collection::vec(select(&[
            HERMES, "<think>", "</think>", "<tool_call>", "</tool_call>", "<function=Read>", "</function>",
            "<parameter=path>", "</parameter>", "{\"name\":\"Read\"", "}", "```", "`", "\n", " ", "<", "内",
        ][..]), 0..12),
        size in 1_usize..9,
    ) {
        let (whole, pieces) = (recover(&words.concat(), usize::MAX), recover(&words.concat(), size));
        prop_assert_eq!(whole.0, pieces.0);
        prop_assert_eq!(shown(&whole.1), shown(&pieces.1));
    }
}
