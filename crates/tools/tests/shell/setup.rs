use crate::Bench;

const RC: &str = r#"
case $- in *i*) ;; *) return ;; esac
echo run >> ~/loads; echo "Welcome back"; read answer
alias greet='say "it'\''s"'
say() { __say_$MOOD "$@"; }
__say_loud() { echo "$*!"; }
unused() { :; }
alias ls='echo aliased'
cd() { echo hooked; }
export MOOD=loud SECRET_KEY=violet OWN=rc PATH="$HOME/bin:$PATH"
"#;

async fn has_the_users_setup(shell: &str, rc: &str) {
    let bench = Bench::new();
    std::fs::write(bench.home.join(rc), RC).unwrap();
    bench.set("SHELL", shell);
    bench.set("OWN", "session");
    bench.shell.update(|settings| settings.hidden_variables.push("SECRET_KEY".into()));
    assert_eq!(bench.shell.warm_up().await, None);
    assert!(bench.ok("echo ${ZSH_VERSION:+zsh}${BASH_VERSION:+bash}").await == shell);
    assert_eq!(bench.ok("greet here").await, "it's here!");
    assert_eq!(
        bench.ok("echo $OWN [$SECRET_KEY] ${PATH%%:*}").await,
        format!("session [] {}/bin", bench.home.display())
    );
    assert_eq!(bench.ok("mkdir sub; ls; cd sub").await, "sub", "what was judged is what runs");
    assert_eq!(bench.shell.cwd(), bench.project.join("sub"));
    assert!(!bench.ok("typeset -f; greet").await.contains("unused"), "a call loads only what it mentions");
    assert_eq!(std::fs::read_to_string(bench.home.join("loads")).unwrap(), "run\n");
}

#[tokio::test]
async fn bash_has_the_users_setup() {
    has_the_users_setup("bash", ".bashrc").await;
}

#[tokio::test]
#[ignore = "needs zsh"]
async fn zsh_has_the_users_setup() {
    has_the_users_setup("zsh", ".zshrc").await;
}

#[tokio::test]
#[ignore = "needs zsh"]
async fn zsh_loads_functions_from_the_users_own_folder() {
    let bench = Bench::new();
    std::fs::create_dir(bench.home.join("my functions")).unwrap();
    std::fs::write(bench.home.join("my functions/ticket"), "autoload -Uz _number; tag $(_number)").unwrap();
    std::fs::write(bench.home.join("my functions/_number"), "echo 52").unwrap();
    let rc = "fpath=(~/'my functions' $fpath); autoload -Uz ticket; tag() { echo ticket-$1 }";
    std::fs::write(bench.home.join(".zshrc"), rc).unwrap();
    bench.set("SHELL", "zsh");
    assert_eq!(bench.ok("ticket").await, "ticket-52");
}

#[tokio::test]
async fn the_profile_and_the_rc_file_both_count_once() {
    for (name, first_line) in [(".profile", ". ~/.bashrc"), (".bash_profile", "# . ~/.bashrc")] {
        let bench = Bench::new();
        std::fs::write(bench.home.join(".bashrc"), RC).unwrap();
        std::fs::write(bench.home.join(name), format!("{first_line}\nPATH=$PATH:/from/profile")).unwrap();
        assert_eq!(bench.ok("greet ${PATH##*:}").await, "it's /from/profile!");
        assert_eq!(std::fs::read_to_string(bench.home.join("loads")).unwrap(), "run\n");
    }
    let bench = Bench::new();
    std::fs::write(bench.home.join(".bashrc"), RC).unwrap();
    std::fs::write(bench.home.join(".profile"), "exec true").unwrap();
    assert_eq!(bench.ok("greet here").await, "it's here!");
}

#[tokio::test]
async fn an_rc_file_that_leaves_the_shell_costs_only_the_setup() {
    let bench = Bench::new();
    std::fs::write(bench.home.join(".bashrc"), "exec true").unwrap();
    bench.set("SHELL", "/usr/bin/fish");
    assert!(bench.shell.warm_up().await.unwrap().contains("replace it with another program"));
    assert_eq!(bench.ok("echo works").await, "works");
}

#[tokio::test]
async fn an_active_environment_stays_in_front_of_a_version_manager() {
    let bench = Bench::new();
    std::fs::write(bench.home.join(".bashrc"), "PATH=/shims:$PATH:/late").unwrap();
    bench.set("PATH", "/venv:/shims:/usr/bin:/bin");
    assert_eq!(bench.ok("echo $PATH").await, "/venv:/shims:/usr/bin:/bin:/late");
}

#[tokio::test]
async fn env_files_are_read_for_each_call_and_a_prefix_wraps_the_command() {
    let bench = Bench::new();
    let file = bench.home.join("env");
    bench.shell.update(|settings| settings.env_files.push(file.clone()));
    assert_eq!(bench.ok("echo [$STAGE]").await, "[]");
    std::fs::write(file, "export STAGE=test").unwrap();
    assert_eq!(bench.ok("echo [$STAGE]").await, "[test]");
    bench.set("CLAUDE_CODE_SHELL_PREFIX", "echo wrapped");
    assert_eq!(bench.ok("a 'b' $c").await, "wrapped a 'b' $c");
}
