//! What is masked and what is not. Every secret here is made up.
#![allow(clippy::unwrap_used)]

use std::fs;

use nibiru_secrets::{Secrets, env_files_named_in, masks_in};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

const TOKEN: &str = "made_up_4f9Kq27LmZx81Vb6Tn03";

fn with_file(bytes: impl AsRef<[u8]>) -> (Secrets, TempDir) {
    let (secrets, folder) = (Secrets::default(), TempDir::new().unwrap());
    fs::write(folder.path().join(".env"), bytes).unwrap();
    secrets.watch_tree(folder.path());
    secrets.refresh(&[], &|_| false);
    (secrets, folder)
}

/// Each mask is shortened to `#`.
fn masked(secrets: &Secrets, text: &str) -> String {
    let masked = secrets.mask(text);
    masks_in(&masked).fold(masked.to_string(), |text, mask| text.replace(mask, "#"))
}

#[test]
fn a_variable_is_masked_by_its_name_and_value() {
    for (name, value, wanted) in [
        ("GITHUB_TOKEN", TOKEN, "#"),
        ("PGPASSWORD", "hunter2hunter2", "#"),
        ("STRIPE_KEY", TOKEN, "#"),
        ("SECRET_KEY_BASE", "0a1b2c3d4e5f60718293", "#"),
        ("npm_config__authToken", TOKEN, "#"),
        ("AWS_SECRET_ACCESS_KEY", "/k3Jx9QmZp2Lw8Rt5Vb1Nc7Hd4Fg6Sy0Ua+eIoTq", "#"),
        ("DATABASE_URL", "postgres://app:p@ss'w0rd(1)@db/app", "postgres://app:#@db/app"),
        ("REDIS_URL", "redis://:plum@cache:6379", "redis://:#@cache:6379"),
        ("SQL", "Server=db;Password=Tr0ub4dor3;Pooling=true", "Server=db;Password=#;Pooling=true"),
        ("PORT", "3000", "3000"),
        ("MAX_THINKING_TOKENS", "128000", "128000"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xq3f9Kq27LmZx81Vb6/agent.12", "/tmp/ssh-Xq3f9Kq27LmZx81Vb6/agent.12"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key.json", "/home/me/key.json"),
        ("PASSWORD_HASHER", "django.contrib.auth.Argon2", "django.contrib.auth.Argon2"),
        ("JWT_SECRET", "change-me-in-production", "change-me-in-production"),
        ("GITHUB_SHA", "459bd4bf5ceb7d08214e6122d686770d", "459bd4bf5ceb7d08214e6122d686770d"),
    ] {
        let secrets = Secrets::default();
        secrets.add_variables([(name, value)]);
        assert_eq!(masked(&secrets, &format!("got {value}.")), format!("got {wanted}."), "{name}");
    }
}

#[test]
fn a_password_that_is_a_word_is_masked_only_where_it_is_the_password() {
    let (secrets, _folder) = with_file("DB_PASSWORD=marlin\nMAIL_PASS=marlin\n");
    let text = "DB_PASSWORD=marlin\n\"MAIL_PASS\": \"marlin\"\nmarlin\nimport marlin\nmarlin.swim()";
    assert_eq!(
        masked(&secrets, text),
        "DB_PASSWORD=#\n\"MAIL_PASS\": \"#\"\n#\nimport marlin\nmarlin.swim()"
    );
}

#[test]
fn an_env_file_is_read_as_people_write_and_save_it() {
    let text = "# Café settings\nPORT=3000\nexport A_TOKEN = 'one w1th space' # live\nB_SECRET=tw0-plums-x # old\n\
        #C_SECRET=thr33-plums\nOPEN=\"never closed\nD_PASSWORD=\"f0ur\\\"plums\"\nMAILGUN=key-7Hd4Fg6Sy0Ua9QmZp2Lw\n\
        PRIVATE_KEY=\"-----BEGIN KEY-----\nk3Jx9QmZp2Lw8Rt5Vb1Nc7\n-----END KEY-----\"\n";
    let wanted = "# Café settings\nPORT=3000\nexport A_TOKEN = '#' # live\nB_SECRET=# # old\n\
        #C_SECRET=#\nOPEN=\"never closed\nD_PASSWORD=\"#\"\nMAILGUN=#\nPRIVATE_KEY=\"#\"\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [text.as_bytes().to_vec(), windows.into_bytes(), utf16, text.replace('\n', "\r").into_bytes()]
    {
        let (secrets, _folder) = with_file(bytes);
        assert_eq!(masked(&secrets, text), wanted);
        assert_eq!(masked(&secrets, "10\tk3Jx9QmZp2Lw8Rt5Vb1Nc7, f0ur\"plums"), "10\t#, #");
    }
}

#[test]
fn most_of_a_long_value_is_masked_after_it_was_cut() {
    let value: String = (0..100).map(|n| format!("k{n:02}Z")).collect();
    let (secrets, _folder) = with_file(format!("ID_TOKEN={value}"));
    assert_eq!(masked(&secrets, &value[..250]), format!("{}#{}", &value[..40], &value[240..250]));
}

#[test]
fn files_are_followed_and_a_templates_values_are_public() {
    let (secrets, folder) = with_file("A_TOKEN=f1rst-plum");
    let api = folder.path().join("apps/api");
    fs::create_dir_all(&api).unwrap();
    fs::write(api.join(".env.example"), "B_TOKEN=s3cond-plum").unwrap();
    fs::write(api.join(".env.local"), "B_TOKEN=s3cond-plum\nC_TOKEN=th1rd-plum").unwrap();
    fs::write(folder.path().join(".env"), "A_TOKEN=f0urth-plum").unwrap();
    secrets.watch_tree(folder.path());
    secrets.refresh(&[], &|_| false);
    assert_eq!(masked(&secrets, "f1rst-plum s3cond-plum th1rd-plum f0urth-plum"), "# s3cond-plum # #");
    assert!(
        env_files_named_in("cat a/.env.local;x\n./b.env:3:A .env.example")
            .into_iter()
            .eq(["./b.env", "a/.env.local"])
    );
}

#[test]
fn a_file_is_let_through_while_it_is_allowed_but_a_providers_key_never_is() {
    let (secrets, _folder) = with_file(format!("A_TOKEN=f1rst-plum\nB_KEY={TOKEN}"));
    secrets.add_keys([TOKEN.to_owned()]);
    for (is_allowed, wanted) in [(true, "f1rst-plum #"), (false, "# #")] {
        secrets.refresh(&[], &|_| is_allowed);
        assert_eq!(masked(&secrets, &format!("f1rst-plum {TOKEN}")), wanted);
    }
}

#[test]
fn passwords_in_urls_and_printed_variables_need_not_be_known() {
    let secrets = Secrets::default();
    for (text, wanted) in [
        ("url: 'mysql://shop:hunter2@db:3306/shop'".into(), "url: 'mysql://shop:#@db:3306/shop'"),
        (format!("origin https://{TOKEN}@example.com/a.git"), "origin https://#@example.com/a.git"),
        (format!("https://ci:{TOKEN}@example.com"), "https://ci:#@example.com"),
        (format!("\"Env\": [\"API_TOKEN={TOKEN}\"]"), "\"Env\": [\"API_TOKEN=#\"]"),
    ] {
        assert_eq!(masked(&secrets, &text), wanted);
    }
    for code in [
        "postgres://user:password@localhost/db https://a:b@c http://me:${PASSWORD}@host redis://:%s@%s",
        "f\"amqp://{user}:{password}@{host}\" https://example.com:8080/a@b http://host:80?to=me@there",
        "API_TOKEN=$GITHUB_TOKEN SECRET_KEY=get_random_secret_key() TOKEN=your-token-here",
        "let token = lexer.next_token(); password: String, commit 459bd4bf5ceb7d08214e6122d686770d",
    ] {
        assert_eq!(secrets.mask(code), code);
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_keeps_a_known_secret_and_masks_are_not_masked_again(
        value in "[g-k][5-9][a-zA-Z0-9+/é!@#]{8,120}[g-k]",
        around in "(://|[=:@\"'\\[\\]\n é]|A_TOKEN|, hidden by nibiru\\]|a1B2c3D4){0,12}",
    ) {
        let (secrets, _folder) = with_file(format!("A_PASSWORD={value}\nB_PASSWORD=hidden\n{around}"));
        let text = format!("{around} {value} {around}");
        let once = secrets.mask(&text);
        prop_assert!(!once.contains(&value));
        prop_assert_eq!(masks_in(&secrets.mask(&once)).count(), masks_in(&once).count());
    }
}
