//! The command tools, tested on real shells.
#![allow(clippy::unwrap_used)]

mod background;
mod calls;
mod output;
mod setup;
#[cfg(target_os = "linux")]
mod standby;
mod wait;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nibiru_tools::shell::{Shell, ShellSettings, Task, Tasks};
use nibiru_tools::{Context, Failure, Output};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A home, a project and a shell in it.
struct Bench {
    _root: TempDir,
    home: PathBuf,
    project: PathBuf,
    shell: Shell,
    tasks: Tasks,
    ended: Arc<Mutex<Vec<Task>>>,
}

impl Bench {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [home, project] = ["home", "project"].map(|name| root.path().canonicalize().unwrap().join(name));
        for dir in [&home, &project] {
            std::fs::create_dir(dir).unwrap();
        }
        let env = [("PATH", std::env::var_os("PATH").unwrap()), ("HOME", home.clone().into())];
        let ended = Arc::new(Mutex::new(Vec::new()));
        let heard = ended.clone();
        let tasks = Tasks::new(move |task| heard.lock().unwrap().push(task));
        let settings = ShellSettings { env: env.into_iter().collect(), ..ShellSettings::default() };
        Self {
            shell: Shell::new(&project, settings, tasks.clone()),
            _root: root,
            home,
            project,
            tasks,
            ended,
        }
    }

    fn set(&self, name: &str, value: &str) {
        self.shell.update(|settings| settings.env.set(name, value));
    }

    fn context(&self) -> Context {
        Context {
            call_id: "call-1".into(),
            cwd: self.shell.cwd(),
            output_dir: self.home.join("output"),
            cancel: Default::default(),
            background: Default::default(),
            progress: Arc::new(|_| {}),
            is_hidden: Arc::new(|_| false),
            confinement: None,
            sees_images: true,
            reads_pdfs: true,
            small_model_task: None,
            output_limit: 100_000,
        }
    }

    async fn call(&self, input: Value, context: Context) -> Result<Output, Failure> {
        self.shell.tools()[0].run(input, context).await
    }

    async fn run(&self, command: &str) -> Result<Output, Failure> {
        self.call(json!({"command": command}), self.context()).await
    }

    async fn ok(&self, command: &str) -> String {
        text(&self.run(command).await.unwrap())
    }

    async fn fails(&self, command: &str) -> String {
        self.run(command).await.unwrap_err().message
    }
}

fn text(output: &Output) -> String {
    serde_json::to_value(&output.content[0]).unwrap()["text"].as_str().unwrap().to_owned()
}

async fn until(test: impl Fn() -> bool) {
    let poll = async {
        while !test() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), poll).await.expect("it never happened");
}
