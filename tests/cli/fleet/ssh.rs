//! `--host`, against a real sshd on loopback that has keys and settings of its own.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use nibiru_testkit::{Gate, Step, wait_until};

use super::Fleet;
use crate::support::{assert_has, write};

struct Sshd(Child);

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Serves `far`'s home and environment. The `ssh` in `far`'s folder `bin` knows it as the host `box`.
fn serve(far: &Fleet) -> Sshd {
    let (root, port) =
        (far.root().display(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let script = |name: &str, text: String| {
        let path = far.write(far.root().join("bin").join(name), format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    };
    for key in ["host", "user"] {
        assert!(
            far.command("ssh-keygen")
                .args(["-qted25519", "-N", "", "-f", &format!("{root}/{key}")])
                .status()
                .unwrap()
                .success()
        );
    }
    let variables: String =
        far.variables().iter().map(|(name, value)| format!(" {name}='{value}'")).collect();
    script(
        "enter",
        format!(
            "exec env -i{variables} SHELL=/bin/sh SSH_CONNECTION=\"$SSH_CONNECTION\" sh -c \"$SSH_ORIGINAL_COMMAND\""
        ),
    );
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_nibiru")).parent().unwrap().display();
    far.write_home(".profile", format!("echo Welcome\nPATH={programs}:$PATH"));
    let client = format!(
        "-oUserKnownHostsFile={root}/known -oStrictHostKeyChecking=no -oLogLevel=error -oIdentitiesOnly=yes"
    );
    script(
        "ssh",
        format!(
            "echo $$ > {root}/ssh.pid; exec /usr/bin/ssh -F none {client} -oHostname=127.0.0.1 -p {port} -i {root}/user \"$@\""
        ),
    );
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nStrictModes no\n\
         PidFile none\nUsePAM yes\nPasswordAuthentication no\nPermitUserRC no\nForceCommand {root}/bin/enter\n"
    );
    let settings = far.write(far.root().join("sshd_config"), settings);
    let sshd =
        Sshd(far.command("/usr/sbin/sshd").arg("-Df").arg(settings).stdout(Stdio::null()).spawn().unwrap());
    wait_until("sshd", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    sshd
}

#[test]
#[ignore = "needs sshd"]
fn a_session_on_another_machine_goes_on_when_the_connection_is_cut() {
    let gate = Gate::default();
    let far = Fleet::new([write("far.txt", "x").hold(&gate), Step::text("finished there")]);
    let _sshd = serve(&far);
    let path = format!("{}/bin:{}", far.root().display(), far.variables()["PATH"]);
    let near = crate::support::Scene::new([]).with("PATH", &path);
    let host = format!("box:{}", far.project().display());
    let started =
        near.run(&["--bg", "it's $HOME; `quoted`", "--host", &host, "--permission-mode", "acceptEdits"]);
    let id = &started.stdout.split("backgrounded · ").nth(1).unwrap_or_else(|| panic!("{started:?}"))[..8];
    gate.wait_for(1);
    assert!(far.last().mentions("it's $HOME; `quoted`"));

    std::fs::remove_file(far.root().join("ssh.pid")).unwrap();
    let waiting = near.nibiru(&["wait", id, "--host", "box"]).spawn().unwrap();
    rustix::process::kill_process(far.pid_in("../ssh.pid"), rustix::process::Signal::KILL).unwrap();
    assert_has(&near.finish(waiting).stderr, "Its sessions go on");
    let rows = near.run(&["agents", "--json", "--host", "box", "--host", "local"]).json();
    assert_eq!((rows[0]["host"].as_str(), rows[0]["state"].as_str()), (Some("box"), Some("working")));

    gate.release();
    assert_has(&near.run(&["wait", id, "--host", "box"]).stdout, "finished there");
    assert_eq!(near.run(&["merge", id, "--yes", "--host", "box"]).code, Some(0));
    assert!(far.exists("far.txt"));
    assert_eq!(near.server.count(), 0);
}
