//! Compares the wait that checkpoints add to a writing step with one `git status` on the same tree.
//!
//! `cargo run --release -p nibiru-host --example snapshot_bench -- 1000 10000 100000`

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use nibiru_host::snapshot::{Config, Hints, Snapshots};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 21;
const FILES_PER_FOLDER: usize = 20;

fn main() -> Result<()> {
    let mut counts =
        std::env::args().skip(1).map(|count| count.parse()).collect::<std::result::Result<Vec<_>, _>>()?;
    if counts.is_empty() {
        counts = vec![1000, 10_000, 100_000];
    }
    println!(
        "| Files | First baseline | Its size | Next session's baseline | Step | `git status` | Growth a step |"
    );
    println!("|---|---|---|---|---|---|---|");
    counts.into_iter().try_for_each(measure)
}

fn measure(count: usize) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (project, store) = (scratch.path().join("project"), scratch.path().join("store"));
    let file = |index: usize| {
        let folder = index / FILES_PER_FOLDER;
        project.join(format!("part{}/module{folder}/file{index}.rs", folder / FILES_PER_FOLDER))
    };
    for index in 0..count {
        fs::create_dir_all(file(index).with_file_name(""))?;
        fs::write(file(index), format!("// a line of file {index}\n").repeat(80))?;
    }
    fs::write(project.join(".gitignore"), "/target\n*.log\n.env\n")?;
    // Git reads files again while they are as new as its index, which would flatter the comparison.
    std::thread::sleep(Duration::from_secs(2));
    for arguments in
        ["init -q", "add .", "-c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm tree"]
    {
        git(&project, arguments)?;
    }

    let roots = vec![project.clone()];
    let env = [("PATH", std::env::var_os("PATH").unwrap_or_default())].into_iter().collect();
    let config = Config { store: store.clone(), shared: store.clone(), roots, env, ..Config::default() };
    let (first, _) = timed(|| Snapshots::open(config.clone()).baseline());
    let size = size_of(&store)?;
    let snapshots = Snapshots::open(config);
    let (next, _) = timed(|| snapshots.baseline());

    let (mut steps, mut statuses) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let (before, open) = timed(|| snapshots.before_step(&Hints::default()));
        fs::write(file(round * count / ROUNDS), format!("changed in round {round}\n").repeat(80))?;
        let (after, changes) = timed(|| snapshots.file_changes(&snapshots.after_step(open)));
        assert_eq!(changes.len(), 1);
        steps.push(before + after);
        let (status, result) = timed(|| git(&project, "status --porcelain"));
        statuses.push(result.map(|()| status)?);
    }
    let growth = size_of(&store)?.saturating_sub(size) / ROUNDS as u64;
    let (step, status, megabytes) = (median(steps), median(statuses), size as f64 / 1e6);
    println!(
        "| {count} | {first:.1?} | {megabytes:.1} MB | {next:.1?} | {step:.1?} | {status:.1?} | {growth} bytes |"
    );
    Ok(())
}

fn git(project: &Path, arguments: &str) -> Result<()> {
    let mut command = Command::new("git");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.current_dir(project).args(arguments.split(' ')).output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The sum of the lengths of the files below `path`.
fn size_of(path: &Path) -> Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    fs::read_dir(path)?.map(|entry| size_of(&entry?.path())).sum()
}
