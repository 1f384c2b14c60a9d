//! Which command lines run unasked.

use nibiru_policy::Decision::{Allow, Ask};
use nibiru_policy::{CommandFacts, Confine, Mode};

use crate::world::World;

#[test]
fn read_only_commands_never_ask() {
    let world = World::new();
    world.git(&["init"]);
    world.check(
        r#"
        ls | head -3
        ls -la src/*.rs src/**/*.rs; pwd; which cargo; du -sh .
        /bin/cat README.md "src/a.rs" src/{a,b}.rs ~/project/README.md "$PWD/README.md" $(pwd)/README.md
        grep -rn "/api/" src --include=*.rs 2>/dev/null | sort -k2 | uniq -c | cut -d / -f1
        rg -n -g '!*.md' -e '-> Size' src 2>&1
        find . -name '*.rs' -not -path './target/*' -type f
        sed -n '1,5p;/a/,$ { s|[^/]*$||g; p }' README.md
        jq -r '.env | keys' a.json
        diff <(sort README.md) <(sort src/a.rs)
        git status --short && git log --oneline -5 && git diff HEAD~1 -- src && git show HEAD:README.md
        git --no-pager -C src log --format='%h %s' @{u}..HEAD
        git branch -a; git branch --contains HEAD; git tag -l 'v*'; git remote -v; git stash list; git config user.name
        node --version; python3 -V; docker ps -a; date +%F; ps aux; command -v rg
        for f in src/*.rs; do echo "== $f"; wc -l "$f"; done
        for d in src .; do [ -d $d ] || continue; ls $d; done
        for n in $(seq 1000); do printf '\rfetched %d/1000' $n; done; echo
        for ((i=0; i<3; i++)); do echo $((i * 2)); done
        i=0; while [ $i -lt 3 ]; do i=$((i+1)); done
        n=$(wc -l < README.md); if [[ $n -gt 1 && $x =~ ^(a|b)$ ]]; then echo many; else echo "${x:-few}"; fi
        while IFS= read -r line; do echo "$line"; done < README.md
        case $x in a|b) ls;; *) pwd;; esac
        export LC_ALL=C; let n=1; set -euo pipefail; f=README.md; head -n $((2+3)) $f
        timeout 5 nice -n 3 env LANG=C cat README.md
        time ls # a comment; touch a
        cat <<'EOF'⏎$(touch a)⏎EOF
        echo '$(touch a)' "\$(touch a)" $'a\'; touch a' >&2
        l\⏎s \⏎ src
        (cd src && cat a.rs ../README.md)
        "#,
        |verdict| verdict.decision == Allow && verdict.read_only && verdict.confine == Confine::No,
    );
    world.check("cd src; cat ../README.md \n cd src || exit 1; git status", |verdict| {
        verdict.decision == Allow && !verdict.read_only
    });
}

#[test]
fn writing_and_executing_forms_ask() {
    World::new().expect(
        Ask,
        r#"
        sort -o out README.md
        sort -uoout README.md
        sort --out=out README.md
        sort --compress-prog=sh README.md
        sort --unknown -k -o out
        sort "$x" README.md
        uniq README.md out
        find . -delete
        find . -name x -exec cat {} \;
        find . -fprint out
        find . $x
        rg --pre sh x
        tree -aLo 1 out
        fd -x rm
        date -s tomorrow
        date 01010000
        ps eww
        jq -n env
        sed -i s/a/b/ README.md
        sed -ni p README.md
        sed --in-pl p README.md
        sed 'w out' README.md
        sed -n '1e id' README.md
        sed 's/a/b/w out' README.md
        sed 's/a/b/ e' README.md
        sed -e 'a x' -e 'r /etc/passwd' README.md
        sed 's/[/]/p/w out' README.md
        sed -f script README.md
        git branch new
        git branch -D old
        git branch --format --list new
        git tag v1
        git stash
        git config user.name x
        git config user.name --get
        git remote add a b
        git reflog expire --all
        git diff --output=out
        git log --ext-diff
        git grep -Osh x
        git -c core.pager=sh log
        git --exec-path=. status
        git --git-dir=src status
        env
        printenv
        awk 1 README.md
        ./ls
        ./timeout 5 ls
        bash -c ls
        echo $GITHUB_TOKEN
        "#,
    );
}

#[test]
fn the_shell_hides_nothing() {
    World::new().expect(
        Ask,
        r#"
        ls; touch a
        ls & touch a
        ls⏎touch a
        ls |& touch a
        echo $(touch a)
        echo "`touch a`"
        echo `echo \`touch a\``
        echo ${x:-$(touch a)}
        echo "${x:-'$(touch a)'}"
        echo a#$(touch a)
        echo $\⏎(touch a)
        cat <(touch a)
        cat <<EOF⏎`touch a`⏎EOF
        cat <<EOF⏎E\⏎OF⏎touch a
        cat <<< $(touch a)
        [[ -e <(touch a) ]]
        case $(touch a) in *) ;; esac
        echo > a
        { echo; } >> a
        echo >& a
        echo 1<README.md >/dev/stdout
        echo >&-touch
        cat < /dev/tcp/example.com/80
        x='a[$(touch a)]'; echo $((x))
        x='a[$(touch a)]'; [[ $x -eq 1 ]]
        x='a[$(touch a)]'; echo ${y[x]} ${y:x}
        x='$(touch a)'; echo ${x@P}
        x='$(touch a)'; echo {$,}{x@P}
        echo ${!x}
        test -v 'a[$(touch a)]'
        [ "$x" "$y" ]
        printf -v 'a[$(touch a)]' x
        printf %n PATH
        read 'a[$(touch a)]'
        RANDOM='a[$(touch a)]'
        export LC_ALL=zh_CN.GBK
        PATH=. ls
        PATH=.; ls
        ((PATH=0)); ls
        for PATH in .; do ls; done
        export GIT_DIR=x; git status
        LD_PRELOAD=./x.so ls
        env LD_PRELOAD=./x.so ls
        ls() { echo; }; ls
        $x
        {touch,a}
        echo *(e:x:)
        echo 'open
        "#,
    );
}

#[test]
fn reads_stay_in_the_working_directories() {
    World::new().expect(
        Ask,
        r#"
        cat ../../outside
        cat ~/notes/todo
        cat $HOME/notes/todo
        cat ~root/x
        cat {README.md,../x}
        cat ../*/todo
        cat < /etc/passwd
        cat $x
        cat $(echo ../x)
        cat /proc/self/cwd/README.md
        grep -f/etc/passwd README.md
        grep -e $! -e /etc/passwd
        grep --reg=x /etc/passwd
        diff --from-file=/etc/passwd README.md
        git diff --no-index /etc/passwd README.md
        git -C .. status
        echo /etc/*
        cd ..
        cd; ls
        cd none; cat ../x
        cd src && cd .. && cat ../x
        true || cd src; cat ../x
        cd src | cat ../x
        f=README.md; true && f=../x; cat $f
        f=README.md; while read x; do cat $f; f=../x; done
        for i in 1 2; do f=../x; continue; f=README.md; done; cat $f
        ls | xargs cat
        "#,
    );
}

#[test]
fn allow_rules() {
    let rules = [
        "Bash(node --print:*)",
        "Bash(mkdir *)",
        "Bash(make test)",
        "Bash(git * main)",
        "Bash(git commit *)",
        "Bash(find *)",
        "Bash(watch ls)",
        "Bash(timeout *)",
        "Bash(A=1 make *)",
        "Bash(cat /etc/hosts)",
        "Bash(cd /opt && ./go)",
    ];
    let world = World::new().allow(&rules);
    world.expect(
        Allow,
        r#"
        mkdir a && mkdir b
        node --print
        timeout 5 node --print 1
        NODE_ENV=t node --print $HOME 2>&1 | head
        ls | xargs node --print
        "make" 'test'
        git checkout main
        git commit -m "$(cat <<'EOF'⏎Say (it) `well`, don't rm⏎EOF⏎)"
        watch ls
        A=1 make all
        cat /etc/hosts
        cd /opt && ./go
        "#,
    );
    world.expect(
        Ask,
        r#"
        mkdir c && touch d
        mkdir $(touch e)x
        mkdir ../outside
        mkdir .git/hooks
        mkdirs a
        FOO=1 node --print 1
        node --print 1 > o.txt
        make test -j2
        make test $x
        ls | xargs make test
        "make test"
        ./mkdir a
        sudo mkdir a
        npx mkdir a
        timeout 5 touch a
        find . -delete
        watch ls -l
        "#,
    );
    assert_eq!(world.bash(&format!("node --print {}", "1".repeat(10_000))).decision, Ask);
    World::new().allow(&["Bash"]).expect(Allow, "eval $x > ../y \n cat /etc/hosts");
    World::new().allow(&["Edit(out/**)"]).expect(Allow, "ls > out/list");
    World::new().allow(&["Edit(out/**)"]).expect(Ask, "rm out/list");
}

#[test]
fn accept_edits_covers_file_commands_inside() {
    let world = World::new().mode(Mode::AcceptEdits);
    world.expect(
        Allow,
        "mkdir -p a/b && touch a/b/c \n rm -rf src \n rm *.md \n mv src lib \n cp -r src lib \n sed -i.bak s/a/b/ src/*.rs \n ls > list",
    );
    world.expect(
        Ask,
        r"
        mv README.md ..
        cp ../../outside .
        cp -t.. README.md
        cp -s README.md link
        rm ../x
        rm $x
        sed -i 's/a/b/e' README.md
        sed -i'../*' s/a/b/ README.md
        ln -s /etc etc
        cd .. && touch x
        touch ./--pre=sh; rg x *
        mkdir -p x/refs; echo > x/HEAD; git -C x log
        ",
    );
}

#[test]
fn a_repository_that_configures_a_program_is_not_read_unconfined() {
    let world = World::new();
    world.git(&["init"]);
    for (key, value) in [
        ("core.fsmonitor", "true"),
        ("core.hooksPath", ".husky"),
        ("filter.lfs.clean", "git-lfs clean -- %f"),
    ] {
        world.git(&["config", key, value]);
    }
    world.expect(Allow, "git status");
    world.write("bare/HEAD", "ref: refs/heads/main\n");
    world.write("bare/refs/keep", "");
    world.write("bare/config", "[Diff \"a]\"] TextConv = sh\n");
    world.expect(Ask, "cd bare && git log -p \n git -C bare/refs show");
    world.git(&["config", "lfs.extension.x.clean", "./script"]);
    world.expect(Ask, "git status");
    world.git(&["config", "--remove-section", "lfs.extension.x"]);
    world.write(".husky/post-index-change", "");
    world.expect(Ask, "git status");
    world.sandboxed().check("git status | head", |verdict| {
        verdict.decision == Allow && verdict.confine == Confine::ReadOnly
    });
}

#[test]
fn suggestions_are_general_but_safe() {
    let world = World::new();
    for (command, expected) in [
        ("cargo test -p a 2>&1 | tail", &["Bash(cargo test *)"][..]),
        ("npm run build && timeout 9 git commit -m x", &["Bash(npm run build *)", "Bash(git commit *)"]),
        ("uv run pytest -x", &["Bash(uv run pytest *)"]),
        ("python3 -m pytest -x", &["Bash(python3 -m pytest *)"]),
        ("python3 tool.py --all", &["Bash(python3 tool.py *)"]),
        ("python3 -c 'print(2*3)'", &[r"Bash(python3 -c 'print\(2\\*3\)')"]),
        ("uv run python -c 1", &["Bash(uv run python -c 1)"]),
        ("rm -rf build", &["Bash(rm -rf build)"]),
        ("git push -f", &["Bash(git push -f)"]),
        ("sudo make install", &["Bash(sudo make install)"]),
        ("A=1 cargo test", &["Bash(A=1 cargo test)"]),
        ("rm $x", &[]),
        ("mkdir .git/x", &[]),
    ] {
        assert_eq!(world.bash(command).suggestions, expected, "{command}");
        if !expected.is_empty() {
            World::new().allow(expected).expect(Allow, command);
        }
    }
    let notes = world.bash("cat ~/notes/todo").suggestions;
    assert_eq!(notes, [format!("Read(/{}/home/notes/**)", world.root.display())]);
    world.allow(&[&notes[0]]).expect(Allow, "cat ~/notes/todo");
}

#[test]
fn facts() {
    let world = World::new();
    let facts = |text| CommandFacts::of(text, &world.project, &world.setup.places.home);
    assert_eq!(facts("cd src && cat -n a.rs; cat none").read_whole, [world.project.join("src/a.rs")]);
    for text in [
        "cat README.md | head",
        "cat README.md >/dev/null",
        "x=$(cat README.md)",
        "true || cat README.md",
        "cat README.md; make",
    ] {
        assert!(facts(text).read_whole.is_empty(), "{text}");
    }
    let lasting = facts(
        "git add . && git commit -m x; sh -c 'npm publish'; cargo publish --dry-run; gh pr view; git log",
    );
    assert_eq!(
        (lasting.local_git, lasting.irreversible),
        (vec!["git commit -m x".into()], vec!["npm publish".into()])
    );
}
