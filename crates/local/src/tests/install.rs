use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nibiru_model::Delta;
use nibiru_model::http::Http;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;

use super::fixture::noise;
use super::hub::{SHARD, Server, Trouble, WIDTH, files};
use crate::engine::Engine;
use crate::fault::{Fault, Result};
use crate::gguf::Gguf;
use crate::install::{Hub, Pinned, Release, ensure};
use crate::job::Job;
use crate::prompt_cache::PromptCache;

fn start(
    server: &Server,
    folder: &Path,
    size: u64,
) -> (JoinHandle<Result<PathBuf>>, UnboundedReceiver<Delta>) {
    let (job, deltas) = Job::new();
    let (hub, folder) = (Hub::new(Http::new(&BTreeMap::new()), Some(&server.url)), folder.to_owned());
    let worker = tokio::task::spawn_blocking(move || {
        let facts = files()
            .into_iter()
            .map(|(name, bytes)| (name, bytes.len(), format!("{:x}", Sha256::digest(bytes))));
        let facts: Vec<_> = facts.collect();
        let files: Vec<_> =
            facts.iter().map(|(name, size, sha256)| Pinned { name, size: *size as u64, sha256 }).collect();
        let (name, repository, revision) = ("Tiny", "maker/tiny", "abc");
        let release = Release {
            name,
            repository,
            revision,
            files: &files,
            converted: "tiny.gguf",
            converted_size: size,
        };
        ensure(&release, &folder, &hub, &job)
    });
    (worker, deltas)
}

async fn install(server: &Server, folder: &Path) -> Result<PathBuf> {
    let (worker, _deltas) = start(server, folder, 1);
    worker.await.unwrap()
}

async fn until(deltas: &mut UnboundedReceiver<Delta>, start: &str) {
    while !matches!(deltas.recv().await.unwrap(), Delta::Preparing { activity, .. } if activity.starts_with(start))
    {
    }
}

#[tokio::test]
async fn first_use_leaves_one_private_file_that_loads() {
    let (server, home) = (Server::start(Vec::new()), TempDir::new().unwrap());
    let folder = home.path().join("models");
    let (worker, mut deltas) = start(&server, &folder, 1);
    until(&mut deltas, "Downloading Tiny (1 MB").await;
    until(&mut deltas, "Converting Tiny").await;
    let path = worker.await.unwrap().unwrap();

    let mut names: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["tiny.gguf", "tiny.lock"]);
    assert!([&folder, &path].iter().all(|path| path.metadata().unwrap().permissions().mode() & 0o077 == 0));
    assert_eq!(install(&server, &folder).await.unwrap(), path);
    assert_eq!(*server.starts.lock().unwrap(), [0]);

    Engine::load(&path, PromptCache::new(&folder, &path)).unwrap();
    let original: Vec<f32> = noise().take(WIDTH * WIDTH).collect();
    let file = Gguf::open(&path).unwrap();
    for (name, row, original_row) in [("attn_q", 17, 24), ("attn_q", 18, 17), ("attn_output", 17, 17)] {
        let tensor = file.tensor(&format!("blk.0.{name}.weight"), &[WIDTH, WIDTH]).unwrap();
        let rows: Vec<Vec<f32>> = tensor.to_vec2().unwrap();
        let mut pairs = rows[row].iter().zip(&original[original_row * WIDTH..]);
        assert!(pairs.all(|(kept, original)| (kept - original).abs() < 0.07), "{name} {row}");
    }
}

#[tokio::test]
async fn a_download_resumes_within_a_run_and_across_runs() {
    use Trouble::{CutAfter, IgnoreRange, Status};
    let server = Server::start(vec![
        CutAfter(1000),
        Status(503),
        CutAfter(500),
        Status(404),
        CutAfter(500),
        IgnoreRange,
    ]);
    let home = TempDir::new().unwrap();
    let message = install(&server, home.path()).await.unwrap_err().to_string();
    assert!(message.contains("model.safetensors from 127.0.0.1: the server answered 404"), "{message}");
    install(&server, home.path()).await.unwrap();
    assert_eq!(*server.starts.lock().unwrap(), [0, 1000, 1000, 1500, 1500, 2000]);
}

#[tokio::test]
async fn a_file_with_the_wrong_checksum_is_deleted() {
    let (server, home) = (Server::start(vec![Trouble::Corrupt]), TempDir::new().unwrap());
    assert!(install(&server, home.path()).await.unwrap_err().to_string().contains("SHA-256"));
    assert!(!home.path().join("tiny.download").join(SHARD).exists());
    assert!(!home.path().join("tiny.gguf").exists());
}

#[tokio::test]
async fn a_second_installer_waits_and_takes_over_from_one_that_is_stopped() {
    let (server, home) = (Server::start(vec![Trouble::Stall]), TempDir::new().unwrap());
    let (first, first_deltas) = start(&server, home.path(), 1);
    while server.starts.lock().unwrap().is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    let (second, mut deltas) = start(&server, home.path(), 1);
    until(&mut deltas, "Waiting for another").await;
    drop(first_deltas);
    assert!(matches!(first.await.unwrap(), Err(Fault::Stopped)));
    assert!(second.await.unwrap().unwrap().exists());
}

#[tokio::test]
async fn too_little_space_is_refused_before_any_download() {
    let (server, home) = (Server::start(Vec::new()), TempDir::new().unwrap());
    let (worker, _deltas) = start(&server, home.path(), u64::MAX / 2);
    let message = worker.await.unwrap().unwrap_err().to_string();
    assert!(message.contains("too full") && message.contains("NIBIRU_HOME"), "{message}");
    assert!(server.starts.lock().unwrap().is_empty());
}
