//! One libFuzzer binary for every parser that nibiru has of its own. `fuzz/run` builds and runs it.
//!
//! `NIBIRU_FUZZ` names the target; without it, the names are printed. With `NIBIRU_FUZZ_FOLDER`, the
//! target's seeds and dictionary are written there first.

#![no_main]

mod code;
mod edits;
mod extensions;
mod mutation;
mod policy;
mod secrets;
mod sessions;
mod streams;
mod terminal;
mod windows;
mod words;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Panics on an input that is mishandled.
type Check = Box<dyn Fn(&[u8])>;

struct Target {
    name: &'static str,
    /// Under `crates/`. The string literals in them are the dictionary.
    sources: &'static [&'static str],
    seeds: fn() -> Vec<Vec<u8>>,
    /// Gets an empty folder.
    prepare: fn(&Path) -> Check,
}

const TARGETS: [&[Target]; 9] = [
    streams::TARGETS,
    edits::TARGETS,
    extensions::TARGETS,
    policy::TARGETS,
    sessions::TARGETS,
    terminal::TARGETS,
    code::TARGETS,
    secrets::TARGETS,
    windows::TARGETS,
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let all = || TARGETS.iter().copied().flatten();
    let name = env::var("NIBIRU_FUZZ").ok();
    all().find(|target| Some(target.name) == name.as_deref()).unwrap_or_else(|| {
        println!("{}", all().map(|target| target.name).collect::<Vec<_>>().join(" "));
        std::process::exit(name.is_some().into())
    })
});

static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| words::in_sources(TARGET.sources));

thread_local! {
    static CHECK: OnceCell<(Check, tempfile::TempDir)> = const { OnceCell::new() };
}

fn write_seeds() {
    let target = *TARGET;
    let Some(folder) = env::var_os("NIBIRU_FUZZ_FOLDER").map(PathBuf::from) else { return };
    for (number, seed) in (target.seeds)().iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{number}")), seed).unwrap();
    }
    fs::write(folder.join("words"), words::as_dictionary(&WORDS)).unwrap();
}

fuzz_target!(init: write_seeds(), |input: &[u8]| {
    let prepare = || {
        let folder = tempfile::Builder::new().prefix("nibiru-fuzz-").tempdir().unwrap();
        ((TARGET.prepare)(&folder.path().canonicalize().unwrap()), folder)
    };
    CHECK.with(|check| check.get_or_init(prepare).0(input));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let changed = (random.u8(..4) > 0).then(|| mutation::change_json(&data[..size], &WORDS, &mut random));
    match changed.flatten().filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

fn seeds<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>) -> Vec<Vec<u8>> {
    texts.into_iter().map(|text| text.as_ref().to_vec()).collect()
}

/// A number in `1..=most` that the input settles, for a width or the size of a piece.
fn size_from(input: &[u8], most: usize) -> usize {
    input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % most + 1
}

/// `text` in pieces of `size` characters.
fn pieces(text: &str, size: usize) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
}
