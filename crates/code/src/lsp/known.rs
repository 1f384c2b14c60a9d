//! The well-known servers, which need no setting.

use std::path::Path;

use nibiru_config::LspServer;
use nibiru_host::Env;
use nibiru_host::platform::Canonical;
use nibiru_host::process::find_program;
use serde_json::{Value, json};

const PYTHON: &str = "py:python pyi:python";
const SCRIPTS: &str = "ts:typescript mts:typescript cts:typescript tsx:typescriptreact \
    js:javascript mjs:javascript cjs:javascript jsx:javascriptreact";

/// A command line, and each extension with its language. For one extension the first wins.
const KNOWN: &[(&str, &str)] = &[
    ("basedpyright-langserver --stdio", PYTHON),
    ("pyright-langserver --stdio", PYTHON),
    ("ty server", PYTHON),
    ("pyrefly lsp", PYTHON),
    ("tsc --lsp --stdio", SCRIPTS),
    ("tsgo --lsp --stdio", SCRIPTS),
    ("typescript-language-server --stdio", SCRIPTS),
    ("rust-analyzer", "rs:rust"),
    ("gopls", "go:go"),
    ("clangd", "c:c h:cpp cc:cpp cpp:cpp cxx:cpp hh:cpp hpp:cpp"),
];
/// A project's own tools come before those on `PATH`.
const PROJECT_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];

/// The well-known servers for a file like `path` that are installed, by name, the best first.
pub fn installed_servers(path: &Path, root: &Path, env: &Env) -> impl Iterator<Item = (String, LspServer)> {
    KNOWN.iter().filter_map(move |(line, languages)| {
        let pairs = languages.split_whitespace().filter_map(|pair| pair.split_once(':'));
        let extension_to_language =
            pairs.map(|(extension, language)| (format!(".{extension}"), language.into())).collect();
        let mut words = line.split(' ').map(String::from);
        let (name, args) = (words.next()?, words.collect());
        let server = LspServer {
            args,
            extension_to_language,
            initialization_options: options(&name),
            ..LspServer::default()
        };
        server.language_of(path)?;
        let own = PROJECT_FOLDERS
            .iter()
            .map(|folder| root.join(folder).join(&name))
            .filter(|program| program.is_file());
        let program =
            own.chain(find_program(&name, env)).find(|program| is_usable(&name, program, root, env))?;
        Some((name, LspServer { command: program.to_str()?.into(), ..server }))
    })
}

fn options(name: &str) -> Value {
    // These would run cargo, which cannot write to the project from the server's sandbox.
    if name == "rust-analyzer" {
        json!({"checkOnSave": false, "cargo": {"buildScripts": {"enable": false}}})
    } else {
        Value::Null
    }
}

fn is_usable(name: &str, program: &Path, root: &Path, env: &Env) -> bool {
    match name {
        // Before version 7, TypeScript's compiler is no server, and has one beside it.
        "tsc" => program.canonical().is_ok_and(|real| !real.with_file_name("tsserver").exists()),
        // rustup has a program of this name whether the server is installed or not.
        "rust-analyzer" if program.with_file_name("rustup").exists() => {
            let home =
                env.path("RUSTUP_HOME").or_else(|| Some(env.home()?.join(".rustup"))).unwrap_or_default();
            let mut toolchains = std::fs::read_dir(home.join("toolchains")).into_iter().flatten().flatten();
            toolchains.any(|toolchain| toolchain.path().join("bin").join(name).exists())
        }
        // Without the build's flags, it finds errors in every file.
        "clangd" => ["compile_commands.json", "build/compile_commands.json", "compile_flags.txt"]
            .iter()
            .any(|it| root.join(it).exists()),
        _ => true,
    }
}
