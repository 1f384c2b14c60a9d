//! Prints each line that masking changes in the text files of a folder, and then the counts.
//!
//! `cargo run -p nibiru-secrets --example masked_lines -- FOLDER`

use std::io;
use std::path::PathBuf;

use nibiru_host::file;
use nibiru_secrets::Secrets;

/// A developer's usual settings. Their words are common in source code, and must not be masked there.
const VARIABLES: [(&str, &str); 8] = [
    ("PORT", "3000"),
    ("NODE_ENV", "development"),
    ("POSTGRES_PASSWORD", "postgres"),
    ("REDIS_PASSWORD", "database"),
    ("SESSION_SECRET", "keyboard cat"),
    ("CACHE_KEY", "sessions"),
    ("DATABASE_URL", "postgres://app:password@localhost:5432/app"),
    ("STRIPE_SECRET_KEY", "made_up_4f9Kq27LmZx81Vb6Tn03"),
];

fn main() -> io::Result<()> {
    let root = PathBuf::from(std::env::args_os().nth(1).ok_or_else(|| io::Error::other("name a folder"))?);
    let secrets = Secrets::default();
    secrets.add_variables(VARIABLES);
    secrets.watch_tree(&root);
    secrets.refresh(&[], &|_| false);
    let (mut files, mut lines, mut changed) = (0, 0, 0);
    let mut folders = vec![root];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() && entry.file_name() != ".git" {
                folders.push(path);
                continue;
            }
            let bytes = if kind.is_file() { std::fs::read(&path)? } else { continue };
            if file::is_binary(&bytes) {
                continue;
            }
            let text = file::decode(&bytes);
            files += 1;
            for (index, (line, masked)) in text.lines().zip(secrets.mask(&text).lines()).enumerate() {
                lines += 1;
                if line != masked {
                    changed += 1;
                    println!("{}:{}: {:.200}", path.display(), index + 1, line.trim());
                }
            }
        }
    }
    println!("{files} files, {lines} lines, {changed} changed");
    Ok(())
}
