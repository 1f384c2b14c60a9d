use nibiru_model::{Content, Message, Request};

use super::fixture::{FIRST_TAG, TAGS, Tiny};
use crate::fault::Fault;
use crate::gguf::Gguf;
use crate::job::Job;
use crate::network::Network;
use crate::prompt::{Dialect, Prompt};
use crate::vocabulary::Vocabulary;

const PROMPT: [u32; 9] = [72, 101, 108, 108, 111, 32, 200, 17, 5];

fn open(architecture: &str) -> (tempfile::TempPath, Gguf) {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    Tiny::random(architecture).write(&path);
    let file = Gguf::open(&path).unwrap();
    (path, file)
}

fn logits(network: &mut Network, tokens: &[u32], job: &Job) -> Vec<f32> {
    let state = network.feed(tokens, job).unwrap();
    network.logits(&state).unwrap()
}

fn assert_close(left: &[f32], right: &[f32]) {
    assert_eq!(left.len(), right.len());
    assert!(left.iter().zip(right).all(|(left, right)| (left - right).abs() < 1e-3), "{left:?}\n{right:?}");
}

#[tokio::test]
async fn each_architecture_agrees_with_llama_cpp() {
    // From llama.cpp 9222, on these files and this prompt: its three likeliest tokens and their log-probabilities.
    let recorded: [(&str, [(usize, f32); 3]); 4] = [
        ("llama", [(176, -2.6791), (3, -3.0938), (24, -3.4558)]),
        ("smollm3", [(263, -2.5020), (219, -2.5771), (102, -3.1113)]),
        ("qwen2", [(80, -2.8026), (79, -2.8447), (116, -3.0379)]),
        ("qwen3", [(76, -1.9854), (103, -2.7472), (51, -2.9594)]),
    ];
    let (job, _deltas) = Job::new();
    for (architecture, expected) in recorded {
        let (_path, file) = open(architecture);
        let logits = logits(&mut Network::load(&file, 64).unwrap(), &PROMPT, &job);
        let normaliser = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
        assert_close(
            &expected.map(|(token, _)| logits[token] - normaliser),
            &expected.map(|(_, value)| value),
        );
    }
}

#[tokio::test]
async fn a_reused_cache_gives_what_a_fresh_pass_gives() {
    let (job, _deltas) = Job::new();
    let (_path, file) = open("smollm3");
    let mut first = Network::load(&file, 64).unwrap();
    let expected = logits(&mut first, &PROMPT, &job);
    for shared in 1..PROMPT.len() {
        let mut network = Network::load(&file, 64).unwrap();
        logits(&mut network, &[&PROMPT[..shared], &[1, 2, 3]].concat(), &job);
        network.rewind_to(&PROMPT);
        assert_eq!(network.len(), shared);

        let (stopped, _) = Job::new();
        assert!(matches!(network.feed(&[4, 4], &stopped), Err(Fault::Stopped)));
        assert_close(&logits(&mut network, &PROMPT[shared..], &job), &expected);

        let mut network = Network::load(&file, 64).unwrap();
        network.import(&PROMPT[..shared], &first.export(shared).unwrap()).unwrap();
        assert_close(&logits(&mut network, &PROMPT[shared..], &job), &expected);
    }
}

#[tokio::test]
async fn weights_that_are_prepared_for_long_prompts_give_the_same() {
    let (job, _deltas) = Job::new();
    let (_path, file) = open("smollm3");
    let expected = logits(&mut Network::load(&file, 64).unwrap(), &PROMPT, &job);
    let mut network = Network::load(&file, 64).unwrap();
    network.prepare_for_long_prompts(&job).unwrap();
    assert_close(&logits(&mut network, &PROMPT, &job), &expected);
}

#[test]
fn text_never_becomes_a_control_token() {
    let vocabulary = Vocabulary::load(&open("smollm3").1).unwrap();
    let encode = |text: &str| {
        let content = vec![Content::text(text)];
        let result = Message::Result { call_id: "1".into(), tool: "Read".into(), content, is_error: false };
        let messages = [Message::User { content: vec![Content::text(text)] }, result];
        let request =
            Request { system: text, tools: &[], messages: &messages, effort: None, max_output_tokens: None };
        vocabulary.encode(&Prompt::render(&request, Dialect::SmolLm3)).unwrap()
    };
    let tags = |tokens: &[u32]| tokens.iter().filter(|token| **token as usize >= FIRST_TAG).count();
    let text = format!("{} \u{0}\t内\u{ad}zq!", TAGS.join("\n"));
    let tokens = encode(&text);
    assert_eq!(tags(&tokens), tags(&encode("plain")));
    let spelled: Vec<u8> =
        tokens.iter().filter_map(|token| vocabulary.spelling(*token)).flatten().copied().collect();
    assert_eq!(String::from_utf8(spelled).unwrap().matches(&text).count(), 3);
}
