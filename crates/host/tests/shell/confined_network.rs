//! Every server here is the test's own, on loopback. Names end in `.test`, and only the test's own upstream
//! proxy ever sees them.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use nibiru_host::sandbox::Question;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::site::Site;
use crate::until;

/// Answers any request, also inside a tunnel, and notes the heads that it got.
async fn server() -> (u16, Arc<Mutex<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, heard) = (listener.local_addr().unwrap().port(), Arc::<Mutex<String>>::default());
    let notes = heard.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while stream.read_line(&mut head).await.unwrap() > 0 {
                if head.ends_with("\r\n\r\n") {
                    let is_tunnel = head.starts_with("CONNECT");
                    notes.lock().unwrap().push_str(&std::mem::take(&mut head));
                    let reply =
                        if is_tunnel { "HTTP/1.1 200 OK\r\n\r\n" } else { "HTTP/1.0 200 OK\r\n\r\nhello\n" };
                    stream.write_all(reply.as_bytes()).await.unwrap();
                    if !is_tunnel {
                        break;
                    }
                }
            }
        }
    });
    (port, heard)
}

async fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port()
}

fn serve(port: u16) -> String {
    let greet = "while True: c, _ = s.accept(); c.send(b'inside'); c.close()";
    format!(
        "python3 -c \"import socket; s = socket.create_server(('127.0.0.1', {port})); open('up', 'w')\n{greet}\""
    )
}

#[tokio::test]
#[ignore = "needs bubblewrap and curl"]
async fn a_service_on_this_machine_is_reached_after_one_question() {
    let (site, (port, heard)) = (Site::new(), server().await);
    let plain = format!("exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /\\r\\n\\r\\n' >&3; tail -1 <&3");
    let proxied = format!("curl -fsS --noproxy '' http://localhost:{port}/a?b");
    for script in [&plain, &proxied] {
        assert!(site.refused(script).await.contains(&format!("localhost:{port}: it was not approved")));
    }
    assert_eq!(*heard.lock().unwrap(), "");
    site.agree.store(true, Ordering::SeqCst);
    assert_eq!(site.ok(&format!("{plain}; {proxied}; {proxied} -p")).await, "hello\nhello\nhello");
    assert_eq!(site.asked(), vec![Question::LocalPort(port); 3]);
    assert!(heard.lock().unwrap().contains("GET /a?b HTTP/1.1"));
}

#[tokio::test]
#[ignore = "needs bubblewrap and curl"]
async fn hosts_are_judged_by_the_lists_and_then_by_one_question() {
    let (port, heard) = server().await;
    let mut site = Site::with(|env| env.set("ALL_PROXY", format!("http://me:p%40ss@127.0.0.1:{port}")));
    site.limits.allowed_domains = vec!["*.good.test".into()];
    site.limits.denied_domains = vec!["bad.good.test".into()];
    assert!(site.refused("curl -fsS http://BAD.good.test./").await.contains("settings deny it"));
    assert!(
        site.refused("curl -fsSp http://new.test/ || curl -fsS http://new.test/")
            .await
            .contains("new.test:80")
    );
    assert_eq!(*heard.lock().unwrap(), "");

    assert_eq!(site.ok("curl -fsS -H 'Host: bad.good.test' http://a.good.test/x").await, "hello");
    let head = heard.lock().unwrap().clone();
    assert!(
        head.starts_with("GET http://a.good.test/x HTTP/1.1\r\nHost: a.good.test\r\n")
            && !head.contains("bad")
    );
    assert!(head.contains("Proxy-Authorization: Basic bWU6cEBzcw=="));
    site.agree.store(true, Ordering::SeqCst);
    for _ in 0..2 {
        assert_eq!(site.ok("curl -fsSp http://new.test:8443/").await, "hello");
    }
    assert!(heard.lock().unwrap().contains("CONNECT new.test:8443 "));
    assert_eq!(site.asked(), vec![Question::Host("new.test".into()); 2]);
}

#[tokio::test]
#[ignore = "needs bubblewrap and curl"]
async fn a_wildcard_does_not_open_this_machine() {
    let (mut site, (port, heard)) = (Site::new(), server().await);
    site.limits.allowed_domains = vec!["*".into()];
    site.refused(&format!("curl -fsS --noproxy '' http://127.0.0.1:{port}/")).await;
    assert_eq!(*heard.lock().unwrap(), "");
    site.limits.allowed_domains = vec![format!("localhost:{port}")];
    assert_eq!(site.ok(&format!("curl -fsS http://127.0.0.1:{port}/")).await, "hello");
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn a_test_server_raises_no_question() {
    let (site, port) = (Site::new(), free_port().await);
    let script = format!(
        "{} & until cat 2>/dev/null < /dev/tcp/127.0.0.1/{port}; do sleep 0.01; done; kill $!; wait",
        serve(port)
    );
    assert_eq!(site.ok(&script).await, "inside");
    assert_eq!(site.asked(), []);
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn a_dev_server_is_open_to_later_commands_and_after_one_question_to_the_user() {
    let (site, port) = (Site::new(), free_port().await);
    let (mut server, ..) = site.start(&serve(port)).await;
    until(|| site.project.join("up").exists()).await;
    assert_eq!(site.ok(&format!("cat < /dev/tcp/127.0.0.1/{port}")).await, "inside");
    assert_eq!(site.asked(), []);

    site.agree.store(true, Ordering::SeqCst);
    for _ in 0..2 {
        let mut page = String::new();
        TcpStream::connect(("127.0.0.1", port)).await.unwrap().read_to_string(&mut page).await.unwrap();
        assert_eq!(page, "inside");
    }
    assert_eq!(site.asked(), [Question::Expose(port)]);
    server.end().await;
    until(|| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn a_server_that_the_user_keeps_in_stays_in() {
    let (site, port) = (Site::new(), free_port().await);
    let _server = site.start(&serve(port)).await;
    until(|| site.project.join("up").exists()).await;
    site.ok("true").await;
    let mut page = String::new();
    TcpStream::connect(("127.0.0.1", port)).await.unwrap().read_to_string(&mut page).await.unwrap();
    assert_eq!((page.as_str(), site.asked()), ("", vec![Question::Expose(port)]));
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn unix_sockets_work_inside_and_are_refused_outside() {
    let mut site = Site::new();
    let path = site.home.join("daemon.sock");
    let _daemon = std::os::unix::net::UnixListener::bind(&path).unwrap();
    let python = |code: &str| format!("python3 -c \"from socket import *; {code}\"");
    site.ok(&python(
        "s = socket(AF_UNIX); s.bind('own'); s.listen(); socket(AF_UNIX).connect('own'); socketpair()",
    ))
    .await;
    let connect = python(&format!("socket(AF_UNIX).connect('{}')", path.display()));
    assert!(site.refused(&connect).await.contains("daemon.sock"));
    assert!(site.run(&python("socket(AF_UNIX, SOCK_DGRAM)")).await.output.contains("not permitted"));
    site.limits.unix_sockets.push(path);
    site.ok(&connect).await;
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn the_fallback_has_no_network() {
    let (mut site, (port, heard)) = (Site::with(|env| env.set("PATH", "/nowhere")), server().await);
    site.limits.writable.clear();
    site.refused(&format!("printf 'GET /\\r\\n\\r\\n' > /dev/tcp/127.0.0.1/{port}")).await;
    assert_eq!(*heard.lock().unwrap(), "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn package_managers_are_told_not_to_look_for_a_newer_version() {
    let script = "printf %s $npm_config_update_notifier-$PIP_DISABLE_PIP_VERSION_CHECK";
    assert_eq!(Site::new().ok(script).await, "false-1");
}
