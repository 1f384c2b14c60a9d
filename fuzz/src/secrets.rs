//! A `.env` file, and text in which its values are masked.

use std::fs;
use std::path::Path;

use nibiru_secrets::{Secrets, env_files_named_in, masks_in};

use crate::{Check, Target, seeds};

const KEY: &str = "Zq7Wk2Xv9Jm4Rt8Yp3Lb";

pub const TARGETS: &[Target] = &[Target {
    name: "secrets",
    sources: &["secrets/src"],
    seeds: || {
        seeds([
            "export DB_PASSWORD=\"a1\\\"b2\nc3d4e5\" # f\r\nAPI_TOKEN='9f8e7d6c5b4a'\0cat a/.env.local: 9f8e7d6c5b4a",
            "URL=postgres://a:hunter22%40@b/c\0https://a:b1c2d3e4@e/ SECRET_KEY: \"f5g6h7i8j9\"",
        ])
    },
    prepare,
}];

/// A zero byte parts the file from the text.
fn prepare(folder: &Path) -> Check {
    let file = folder.join(".env");
    Box::new(move |input| {
        let mut parts = input.splitn(2, |&byte| byte == 0);
        fs::write(&file, parts.next().unwrap_or_default()).unwrap();
        let text = String::from_utf8_lossy(parts.next().unwrap_or(input));
        let secrets = Secrets::default();
        secrets.add_keys([KEY.to_owned()]);
        secrets.watch([file.clone()]);
        secrets.refresh(&[], &|_| false);
        env_files_named_in(&text);
        let masked = secrets.mask(&format!("{text}{KEY}{text}")).into_owned();
        assert!(!masked.contains(KEY), "a key is left in {masked:?}");
        masks_in(&masked).for_each(drop);
    })
}
