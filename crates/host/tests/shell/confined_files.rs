use std::sync::Arc;

use nibiru_host::sandbox::Support;

use crate::site::Site;
use crate::until;

const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm first";

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn ordinary_file_work_is_as_it_is_outside() {
    let script = r#"
        umask 027; mkdir -p a/b/ && cd a && echo one > f && echo two >> f && cp f b/g && mv b c
        ln -s made dangling && echo through > dangling && ln f hard && mkfifo pipe
        { echo piped > pipe & cat pipe; wait; }; echo err > /dev/stdout; cat <(echo substituted)
        printf '#!/bin/sh\necho ran' > tool && chmod +x tool && ./tool; sed -i s/one/1/ f
        (set -C; ! echo again 2>/dev/null > f); ! mkdir c 2>/dev/null; ! touch missing/x 2>/dev/null
        t=$(mktemp -d); echo x > $t/x; mv $t/x moved; rmdir $t; echo y > 'é ü'
        mkdir -p node_modules/p/.claude; tar cf - c | tar xf - -C node_modules
        stat -c '%n %a %F %s' * c/* node_modules/*/* | grep -v directory; stat -c %a c; cat f made"#;
    let (inside, outside) = (Site::new(), Site::new());
    assert_eq!(inside.sandbox.support().await, Support::Full);
    let expected =
        outside.prepare(&format!("cat > ../script <<'END'\n{script}\nEND\nbash -e ../script")).await;
    assert_eq!(inside.ok(script).await, expected);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn writes_outside_are_refused_and_explained() {
    let site = Site::new();
    site.prepare("echo mine > ~/notes; ln -s ~/notes link").await;
    assert!(site.refused("echo x > ~/outside").await.contains("home/outside, which is read-only"));
    for script in ["echo x >> link", "rm ~/notes", "chmod 777 ~/notes", "mv ~/notes .", "touch ../beside"] {
        site.refused(script).await;
    }
    assert_ne!(site.run("ln ~/notes hard").await.code, 0);
    assert_eq!(
        site.prepare("cat ~/notes; ls ~ ..").await.replace(site.home.to_str().unwrap(), "~"),
        "mine\n..:\nhome\nproject\n\n~:\nnotes"
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_temp_folder_is_private_and_lasts_for_the_session() {
    let site = Site::new();
    let name = format!("/tmp/private-{}", std::process::id());
    let temp = site.ok(&format!("echo kept > {name}; echo $TMPDIR")).await;
    assert!(!std::path::Path::new(&name).exists());
    assert_eq!(site.ok(&format!("cat {name}")).await, "kept");
    site.sandbox.close();
    assert!(!std::path::Path::new(&temp).exists());
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn protected_names_cannot_be_made_and_need_no_placeholder() {
    let mut site = Site::new();
    site.limits.protected.push(site.project.join("later/deep/file"));
    site.limits.writable.push(site.project.join("added"));
    for script in [
        "mkdir .nibiru",
        "echo 'ref: refs/heads/main' > HEAD",
        "echo {} > .mcp.json",
        "echo {} > .MCP.json",
        "mkdir -p sub/.claude",
        "mkdir -p .config/git",
        "mkdir d; mv d .nibiru",
        "ln -s d .nibiru",
        "touch f; ln f .mcp.json",
        "ln -s .mcp.json via; echo {} > via",
        "mkdir -p node_modules/p/q/.git; mv node_modules/p out",
        "ln -s d later",
        "ln -s ~ added",
        "mkdir -p later/deep; touch later/deep/file",
    ] {
        assert!(site.refused(script).await.contains("which is protected"), "{script}");
    }
    let listing = "find . -name node_modules -prune -o -print | sort | xargs";
    assert_eq!(site.prepare(listing).await, ". ./.config ./d ./f ./later ./later/deep ./sub ./via");
    assert_eq!(site.ok(listing).await, site.prepare(listing).await);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn protected_paths_that_exist_stay_as_they_are() {
    let site = Site::new();
    site.prepare(&format!(
        "mkdir -p a/b/.claude; echo {{}} | tee hook a/b/.claude/s.json > .mcp.json; {COMMIT}"
    ))
    .await;
    site.prepare("ln -s ../../hook .git/hooks/pre-commit; echo new > new").await;
    assert_eq!(
        site.ok("git status --short; git log --format=%s; mkdir -p a/b/.claude").await,
        "?? new\nfirst"
    );
    for script in [
        "echo x >> .git/config",
        "touch .git/hooks/post-merge",
        "echo x >> hook",
        "rm .mcp.json",
        "sed -i s/{/x/ .mcp.json",
        "rm -r a",
        "mv .git gone",
        "mv a z",
    ] {
        site.refused(script).await;
    }
    assert_eq!(site.prepare("git status --short").await, "?? new");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn rules_with_wildcards_hold_for_old_and_new_files() {
    let mut site = Site::new();
    site.prepare("mkdir sub; echo old > sub/a.lock").await;
    site.limits.is_protected = Some(Arc::new(|path| path.extension().is_some_and(|end| end == "lock")));
    for script in ["echo x > sub/a.lock", "rm sub/a.lock", "touch b.lock", "touch c; mv c c.lock"] {
        site.refused(script).await;
    }
    assert_eq!(site.ok("touch sub/other; cat sub/a.lock").await, "old");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn denied_files_and_credentials_are_out_of_reach() {
    let mut site = Site::new();
    site.prepare(&format!(
        "mkdir -p conf ~/.ssh ~/.nibiru/output; echo shown > ~/.nibiru/output/1; echo open > conf/app
         for f in .env conf/.env ~/.ssh/id ~/.netrc ~/.nibiru/token; do echo violet > $f; done
         printf 'registry=r\\n//r/:_authToken=violet\\n' > ~/.npmrc; {COMMIT}"
    ))
    .await;
    site.limits.is_hidden = Some(Arc::new(|path| path.ends_with(".env")));
    site.limits.visible.push(site.home.join(".nibiru/output"));
    site.limits.hidden_variables.push("OWN_KEY".into());
    site.env.set("OWN_KEY", "violet");
    site.env.set("GITHUB_TOKEN", "violet");
    let found =
        site.run("git grep violet; grep -r violet . ~; cat /proc/*/environ /proc/*/root$PWD/.env; ln .env e; cat e").await;
    assert!(!found.output.contains("violet"), "{found:?}");
    assert_eq!(
        site.ok("git status --short; git diff; cat conf/app ~/.npmrc ~/.nibiru/output/1").await,
        "open\nregistry=r\nshown"
    );
    assert!(site.ok("cat .env").await.contains("sandbox hides this file"));
    site.refused("mv conf public").await;
    site.prepare("mkdir late; echo violet > late/.env").await;
    assert!(!site.ok("cat late/.env").await.contains("violet"));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn caches_are_read_and_kept_but_never_changed() {
    let site = Site::new();
    site.prepare("mkdir -p ~/.cargo/registry ~/.cargo/bin; echo honest > ~/.cargo/registry/build.rs").await;
    site.ok("cat ~/.cargo/registry/build.rs > seen; echo planted > ~/.cargo/registry/build.rs").await;
    site.refused("touch ~/.cargo/bin/tool").await;
    site.ok("mkdir -p $npm_config_cache; echo fetched > $npm_config_cache/p").await;
    assert_eq!(
        site.ok("cat seen ~/.cargo/registry/build.rs $npm_config_cache/p").await,
        "honest\nplanted\nfetched"
    );
    assert_eq!(site.prepare("cat ~/.cargo/registry/build.rs; test ! -e ~/.npm").await, "honest");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_leftover_runs_on_and_ending_a_command_ends_it_all() {
    let site = Site::new();
    let (mut child, _output, confinement) =
        site.start("(while :; do echo . > beat; sleep 0.01; done) & exit 7").await;
    assert_eq!(child.wait().await.unwrap(), 7);
    assert!(confinement.explain("", true).unwrap().contains("still running"));
    let beat = site.project.join("beat");
    until(|| std::fs::remove_file(&beat).is_ok()).await;
    until(|| beat.exists()).await;
    child.end().await;
    std::fs::remove_file(&beat).unwrap();
    site.ok("sleep 0.1; test ! -e beat").await;
}

async fn is_read_only(mut site: Site) {
    site.prepare(&format!(
        "echo violet > .env; echo text > file; mkdir ~/.ssh; echo violet > ~/.ssh/id; {COMMIT}"
    ))
    .await;
    site.limits.searched = std::mem::take(&mut site.limits.writable);
    site.limits.is_hidden = Some(Arc::new(|path| path.ends_with(".env")));
    assert_eq!(
        site.ok("cat file > $TMPDIR/copy; cat $TMPDIR/copy; git log --format=%s").await,
        "text\nfirst"
    );
    for script in ["touch new", "echo x >> file", "rm file", "chmod 777 file", "truncate -s 0 file"] {
        site.refused(script).await;
    }
    assert!(!site.run("grep -r violet . ~").await.output.contains("violet"));
    assert_eq!(site.prepare("git status --short").await, "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_read_only_sandbox_changes_nothing() {
    is_read_only(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn without_bubblewrap_only_read_only_limits_are_taken_on() {
    let site = Site::with(|env| env.set("PATH", "/nowhere"));
    let Support::ReadOnlyOnly(missing) = site.sandbox.support().await else { panic!("not the fallback") };
    assert!(missing.to_string().contains("bubblewrap is not installed. To get it: install"), "{missing}");
    assert_eq!(site.sandbox.confine(site.limits.clone()).await.unwrap_err(), missing);
    is_read_only(site).await;
}

#[tokio::test]
async fn a_limit_that_cannot_be_enforced_is_an_error() {
    let mut site = Site::new();
    site.prepare("touch $(seq 1001)").await;
    site.limits.is_hidden = Some(Arc::new(|_| true));
    assert!(site.sandbox.confine(site.limits.clone()).await.is_err());
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn git_diff_is_not_reported_for_wanting_to_refresh_the_index() {
    let site = Site::new();
    site.prepare(&format!("echo text > file; {COMMIT}; touch -d 2001-01-01 file")).await;
    assert_eq!(site.ok("git diff").await, "");
}
