//! The log, as a file that is stored, damaged and read again.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use nibiru_model::{Content, Media, Message};
use nibiru_session::{Error, Log, PromptRecord, Reader, Record, SessionPaths, Summary};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// Written by the release that introduced the format. It is never edited: a new format gets a new sample.
const VERSION_1: &str = include_str!("version-1.jsonl");
/// The same format, with a `failure` and with an `encoding` of each wire.
const WITH_ENCODINGS: &str = include_str!("version-1-encodings.jsonl");
/// The kinds of entry that those two lack.
const RARE_ENTRIES: &str = include_str!("version-1-rare.jsonl");

fn stored(bytes: impl AsRef<[u8]>) -> (TempDir, SessionPaths) {
    let folder = TempDir::new().unwrap();
    let paths = SessionPaths::of_log(folder.path().join("session.jsonl"));
    fs::write(paths.log(), bytes).unwrap();
    (folder, paths)
}

fn prompt(content: Content) -> Record {
    Record::Prompt(PromptRecord { uuid: "id".into(), typed: None, content: vec![content] })
}

#[test]
fn a_version_1_log_opens_whole() {
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
        let (_folder, paths) = stored(text);
        let reader = Reader::open(&paths).unwrap();
        assert_eq!((reader.all().count(), reader.damaged_lines()), (VERSION_1.lines().count(), &[][..]));

        let conversation = reader.conversation_at(reader.leaf().unwrap());
        let typed: Vec<_> = conversation.typed.iter().map(|typed| typed.text.as_str()).collect();
        assert_eq!(typed, ["Write a greeting.", "Thanks."]);
        assert_eq!(conversation.summary.as_deref(), Some("A greeting was written."));
        assert_eq!(conversation.todos[0].content, "Greet");
        assert_eq!(Vec::from_iter(&conversation.changed_files), [Path::new("/project/hello.txt")]);

        let summary = Summary::read(paths).unwrap();
        assert_eq!((summary.title.as_deref(), summary.last_prompt.as_str()), (Some("greeting"), "Thanks."));
    }
}

#[test]
fn the_rarer_entries_of_version_1_lose_nothing() {
    let (_folder, paths) = stored(RARE_ENTRIES);
    let reader = Reader::open(&paths).unwrap();
    let written: Vec<_> = reader.all().map(|entry| serde_json::to_string(&entry).unwrap()).collect();
    assert_eq!(written, Vec::from_iter(RARE_ENTRIES.lines()));
    assert_eq!(reader.leaves(), [6, 7]);
}

#[test]
fn a_requests_encoding_holds_until_the_next_and_still_gives_the_same_bytes() {
    let (_folder, paths) = stored(WITH_ENCODINGS);
    let reader = Reader::open(&paths).unwrap();
    assert_eq!(reader.all().count(), WITH_ENCODINGS.lines().count());
    let mut requests = 0;
    for entry in reader.all() {
        let Record::Request { hash, .. } = entry.record else { continue };
        let conversation = reader.conversation_at(entry.id);
        let body = nibiru_model::encode_as(conversation.encoding.as_ref().unwrap(), &conversation.request());
        assert_eq!(blake3::hash(&body.unwrap().json).to_hex().as_str(), hash, "raise the encoder's version");
        requests += 1;
    }
    assert_eq!(requests, 7);
}

#[test]
fn a_log_of_a_later_format_is_refused_and_left_alone() {
    let later = VERSION_1.replacen(r#""version":1"#, r#""version":99"#, 1);
    let (_folder, paths) = stored(&later);
    assert!(matches!(Log::resume(paths.clone()), Err(Error::TooNew { version: 99, .. })));
    assert_eq!(fs::read_to_string(paths.log()).unwrap(), later);
}

#[test]
fn an_image_is_stored_beside_the_log_and_its_loss_costs_only_itself() {
    let (_folder, paths) = stored(VERSION_1);
    let image = Content::Image(Media { media_type: "image/png".into(), data: "aGVsbG8h".repeat(1000) });
    Log::resume(paths.clone()).unwrap().0.append(prompt(image.clone())).unwrap();
    assert!(!fs::read_to_string(paths.log()).unwrap().contains("aGVsbG8h"));

    let newest = || Reader::open(&paths).unwrap().path().next_back().unwrap().record;
    assert_eq!(newest(), prompt(image));
    fs::remove_dir_all(paths.folder()).unwrap();
    assert_eq!(newest(), prompt(Content::text("[An attachment was here, but its file has been lost.]")));
}

#[test]
fn a_fork_keeps_the_images_of_its_subagents() {
    let (folder, paths) = stored(VERSION_1);
    let image = prompt(Content::Image(Media { media_type: "image/png".into(), data: "aGVsbG8h".into() }));
    Log::create(paths.subagent("a1"), folder.path(), None).unwrap().append(image.clone()).unwrap();
    let fork = nibiru_session::Store::new(folder.path(), folder.path()).paths("fork");
    Log::fork(&Reader::open(&paths).unwrap(), fork.clone()).unwrap();
    assert_eq!(Reader::open(&fork.subagent("a1")).unwrap().path().next_back().unwrap().record, image);
}

#[test]
fn a_branch_leaves_the_old_path_in_place() {
    let (_folder, paths) = stored(VERSION_1);
    let (mut log, before) = Log::resume(paths.clone()).unwrap();
    let branch = log.branch(1, "a rewind").unwrap().id;
    let after = Reader::open(&paths).unwrap();
    assert_eq!(after.leaves(), [before.leaf().unwrap(), branch]);
    assert_eq!(after.path().count(), 2);
    assert!(after.path_to(before.leaf().unwrap()).eq(before.path()));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_costs_at_most_its_own_lines(line in 0..VERSION_1.lines().count(), column in prop_oneof![0..24usize, 0..2000usize], byte in prop_oneof![b'0'..=b'9', any::<u8>()]) {
        let mut lines: Vec<Vec<u8>> = VERSION_1.split_inclusive('\n').map(Into::into).collect();
        let (total, column) = (lines.len(), column % lines[line].len());
        lines[line][column] = byte;
        let (_folder, paths) = stored(lines.concat());
        let Ok((mut log, _)) = Log::resume(paths.clone()) else {
            prop_assert_eq!(line, 0, "only a changed version may be refused");
            return Ok(());
        };
        log.append(prompt(Content::text("after"))).unwrap();

        let reader = Reader::open(&paths).unwrap();
        prop_assert!(reader.all().count() + 2 > total);
        let conversation = reader.conversation_at(reader.leaf().unwrap());
        prop_assert_eq!(&conversation.typed.last().unwrap().text, "after");
        let count = |message: &Message| match message {
            Message::Assistant { blocks, .. } => blocks.iter().filter(|block| matches!(block, nibiru_model::Block::Call(_))).count() as i32,
            Message::Result { .. } => -1,
            Message::User { .. } => 0,
        };
        prop_assert_eq!(conversation.messages().iter().map(count).sum::<i32>(), 0);
    }
}

#[test]
fn an_absurd_id_costs_only_its_own_line() {
    let absurd = format!(r#"{{"id":{},"parent":2,"#, u64::MAX - 1);
    let (_folder, paths) = stored(VERSION_1.replacen(r#"{"id":5,"parent":4,"#, &absurd, 1));
    let (mut log, reader) = Log::resume(paths.clone()).unwrap();
    assert_eq!(reader.damaged_lines(), [5]);
    let added = log.append(prompt(Content::text("more"))).unwrap();
    assert_eq!(Reader::open(&paths).unwrap().leaf(), Some(added.id));
}
