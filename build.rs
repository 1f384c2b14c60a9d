//! Embeds the built-in evals, and chooses how the binary is linked.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// `benches/hot_code.py` writes it. The published crate leaves it out, as its dependencies get other names.
const HOT_CODE: &str = "hot-code.txt";

fn main() -> io::Result<()> {
    // Unpacked, the list of relocations is over 2 MB, and each start reads all of it.
    if loader_takes_packed_relocations() == Some(true) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // A session runs a tenth of the code. In one place, that takes half the memory and fewer page faults.

    if let Some(list) = hot_code() {
        println!("cargo::rustc-link-arg-bins=-Wl,--symbol-ordering-file={list},--no-warn-symbol-ordering");
    }
    embed_tasks()
}

/// The list's path, if this build has the compiler that it was made with, and so its names and its linker.
fn hot_code() -> Option<String> {
    let has = |name, value: &str| env::var(name).is_ok_and(|it| it == value);
    let is_usual = has("PROFILE", "release")
        && has("TARGET", "x86_64-unknown-linux-gnu")
        && has("HOST", "x86_64-unknown-linux-gnu")
        && has("CARGO_ENCODED_RUSTFLAGS", "")
        && env::var_os("RUSTC_LINKER").is_none();
    let path = is_usual
        .then(|| format!("{}/{HOT_CODE}", env!("CARGO_MANIFEST_DIR")))
        .filter(|it| !it.contains(','))?;
    let list = fs::read(&path).ok()?;
    println!("cargo::rerun-if-changed={HOT_CODE}");
    let compiler = Command::new(env::var_os("RUSTC")?).arg("--version").output().ok()?.stdout;
    list.strip_prefix(b"# ")?.starts_with(&compiler).then_some(path)
}

/// glibc does from 2.36 on. That can only be asked when the binary is for this machine.
fn loader_takes_packed_relocations() -> Option<bool> {
    env::var("TARGET")
        .ok()
        .filter(|target| target.ends_with("linux-gnu") && env::var("HOST").as_ref() == Ok(target))?;
    let answer =
        String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    Some(answer.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse::<u32>().ok()? >= 36)
}

/// The tasks under `evals/`, so that an installed binary has them. Their solutions stay out.
fn embed_tasks() -> io::Result<()> {
    println!("cargo::rerun-if-changed=evals");
    let mut files = Vec::new();
    collect(Path::new("evals"), &mut files)?;
    // What lies beside the tasks is for this repository alone.
    files.retain(|path| path.iter().count() > 2);
    files.sort();
    let entry = |path: &PathBuf| {
        let name: PathBuf = path.iter().skip(1).collect();
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n")
    };
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(folder.join("tasks.rs"), format!("&[{}]", files.iter().map(entry).collect::<String>()))
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if ["solution.sh", "__pycache__", ".DS_Store"].iter().any(|name| path.ends_with(name)) {
            continue;
        }
        if path.is_dir() { collect(&path, files)? } else { files.push(path) }
    }
    Ok(())
}
