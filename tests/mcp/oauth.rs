//! A remote server with a login.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::commands::mcp;
use crate::site::{Site, json_page, page};
use crate::support::{BYPASS, Scene, assert_has};
use crate::{define, forecast, said, tool};

/// Its own authorization server. The token from a login is refused, so only a refreshed one gets in.
pub(crate) fn guarded() -> Site {
    Site::new(|visit, url| match visit.path.as_str() {
        "/resource" | "/.well-known/oauth-protected-resource/mcp" => {
            json_page(json!({"resource": format!("{url}/mcp"), "authorization_servers": [url]}))
        }
        "/.well-known/oauth-authorization-server" => json_page(json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        })),
        "/register" => json_page(json!({"client_id": "c1", "redirect_uris": []})),
        "/token" => {
            let token = if visit.body.contains("refresh_token=r1") { "second-token" } else { "first-token" };
            json_page(json!({"access_token": token, "token_type": "Bearer", "refresh_token": "r1"}))
        }
        "/mcp" if !visit.head.contains("Bearer second-token") => {
            page(401, &format!("www-authenticate: Bearer resource_metadata=\"{url}/resource\""), "")
        }
        "/mcp" if visit.head.starts_with("POST") => {
            let request: Value = serde_json::from_str(&visit.body).unwrap();
            let result = match request["method"].as_str().unwrap() {
                "initialize" => {
                    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
                }
                "tools/list" => json!({"tools": [tool("forecast", "")]}),
                "tools/call" => said("sleet"),
                _ => return page(202, "x: y", ""),
            };
            json_page(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
        }
        _ => page(405, "x: y", ""),
    })
}

/// Where a browser would end after approving at `url`.
pub(crate) fn redirect_for(url: &str) -> String {
    format!(
        "http://localhost/callback?code=c0de&{}",
        url.split(['?', '&']).find(|pair| pair.starts_with("state=")).unwrap()
    )
}

fn log_in(scene: &Scene, paste: fn(&str) -> String) -> bool {
    let mut child = scene.nibiru(&["mcp", "login", "sky"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines
        .find(|line| line.starts_with("http"))
        .unwrap_or_else(|| panic!("{:?}", std::io::read_to_string(child.stderr.take().unwrap())));
    assert_has(&url, "code_challenge_method=S256");
    writeln!(child.stdin.take().unwrap(), "{}", paste(&url)).unwrap();
    child.wait().unwrap().success()
}

#[test]
fn a_pasted_redirect_logs_in_and_the_token_is_refreshed_and_kept_private() {
    let (scene, site, other) = (Scene::new([forecast()]), guarded(), guarded());
    define(&scene, "sky", json!({"type": "http", "url": site.url("/mcp")}));
    assert_has(&mcp(&scene, &["list"]), "needs a login");
    assert!(!log_in(&scene, |_| "http://localhost/callback?code=c0de&state=another".into()));
    assert!(log_in(&scene, redirect_for));
    assert!(
        site.visits()
            .iter()
            .any(|visit| visit.body.contains("code=c0de") && visit.body.contains("code_verifier="))
    );
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().last_result(), "sleet");
    assert!(!scene.read(scene.log()).contains("second-token"));
    for file in std::fs::read_dir(scene.home().join(".nibiru/mcp-tokens")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    let impostor = json!({"sky": {"type": "http", "url": other.url("/mcp")}}).to_string();
    assert_has(&mcp(&scene, &["list", "--mcp-config", &impostor]), "needs a login");
    assert!(other.visits().iter().all(|visit| !visit.head.contains("-token")));
    mcp(&scene, &["logout", "sky"]);
    assert_has(&mcp(&scene, &["list"]), "needs a login");
}

#[test]
fn a_stored_login_of_version_1_is_read() {
    let (scene, site) = (Scene::new([]), guarded());
    define(&scene, "sky", json!({"type": "http", "url": site.url("/mcp")}));
    mcp(&scene, &["list"]);
    let file =
        std::fs::read_dir(scene.home().join(".nibiru/mcp-tokens")).unwrap().next().unwrap().unwrap().path();
    let token = json!({"access_token": "second-token", "token_type": "bearer"});
    scene.write(file, json!({"version": 1, "credentials": {"client_id": "c1", "token_response": token, "issuer": site.url("")}}).to_string());
    assert_has(&mcp(&scene, &["list"]), "connected");
}

#[test]
fn headers_go_to_their_server_and_never_follow_a_redirect() {
    let (scene, elsewhere) = (Scene::new([]), guarded());
    let target = elsewhere.url("/mcp");
    let moved = Site::new(move |_, _| page(307, &format!("location: {target}"), ""));
    let helper = r#"echo '{"X-Helped": "yes"}'"#;
    for kind in ["http", "sse"] {
        define(
            &scene,
            kind,
            json!({"type": kind, "url": moved.url("/"), "headers": {"X-Key": "k1"}, "headersHelper": helper}),
        );
    }
    assert_eq!(mcp(&scene, &["list"]).matches("307").count(), 2);
    assert!(
        moved
            .visits()
            .iter()
            .all(|visit| visit.head.contains("x-key: k1") && visit.head.contains("x-helped: yes"))
    );
    assert!(elsewhere.visits().is_empty());
}

#[test]
fn an_authorization_server_that_does_not_declare_pkce_is_refused() {
    let site = Site::new(|visit, url| match visit.path.as_str() {
        "/.well-known/oauth-authorization-server" => json_page(json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"),
        })),
        "/mcp" => page(401, "www-authenticate: Bearer", ""),
        _ => page(404, "x: y", ""),
    });
    let scene = Scene::new([]);
    define(&scene, "sky", json!({"type": "http", "url": site.url("/mcp")}));
    assert_has(&scene.run(&["mcp", "login", "sky"]).stderr, "does not declare PKCE");
    assert!(site.visits().iter().all(|visit| visit.path != "/register"));
}
