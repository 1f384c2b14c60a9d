//! WebFetch and WebSearch. Every address that is dialled is one of the test's own, on loopback.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use nibiru_model::http::Http;
use nibiru_policy::Effect;
use nibiru_testkit::{Server, Step, Workspace};
use nibiru_tools::web::{Brave, Engine, Gatekeeper, Resolver, WebFetch};
use nibiru_tools::{Context, Failure, Tool};
use serde_json::json;

use crate::site::{Site, json_page, page};
use crate::support::{Scene, assert_has};

const ALLOW: [&str; 2] = ["--allowedTools", "WebFetch(domain:127.0.0.1)"];
const HTML: &str = "content-type: text/html";
const PDF: &str = "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
    3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF";

fn fetch(url: &str) -> Step {
    Step::call("WebFetch", json!({"url": url, "prompt": "What is there?"}))
}

#[test]
fn pages_arrive_as_markdown_in_their_own_charset() {
    let site = Site::new(|visit, _| match visit.path.as_str() {
        "/a/b" => page(
            200,
            HTML,
            "<title>T</title><script>x()</script><nav>menu</nav><h2>Use</h2><p>See <a href=../c>this</a>.<pre><code>a &lt; b</code></pre>",
        ),
        "/header" => page(200, "content-type: text/plain; charset=KOI8-R", b"\xcd\xc9\xd2"),
        "/meta" => page(200, HTML, b"<meta charset='shift_jis'><p>\x93\xfa\x96\x7b"),
        "/deep" => page(200, HTML, "<div>".repeat(200_000) + "bottom"),
        "/pdf" => page(200, "content-type: application/octet-stream", PDF),
        "/huge" => b"HTTP/1.1 200 X\r\ncontent-length: 99999999\r\n\r\n".to_vec(),
        _ => page(404, HTML, "<p>moved to /c"),
    });
    let scene = Scene::new(
        ["/a/b", "/header", "/meta", "/deep", "/pdf", "/huge", "/gone"].map(|path| fetch(&site.url(path))),
    );
    scene.ask("go", &ALLOW);
    let results = scene.last().results();
    assert_eq!(results[0], format!("# T\n\n## Use\n\nSee [this]({}).\n\n```\na < b\n```", site.url("/c")));
    assert_eq!(results[1..4], ["мир", "日本", "bottom"]);
    assert_has(&results[4], ".pdf, for Read");
    assert_has(&results[5], "larger than 20 MB");
    assert_has(&results[6], "404 Not Found.\nmoved to /c");
}

#[test]
fn a_long_page_is_read_in_parts_from_one_download() {
    let site = Site::new(|_, _| page(200, "content-type: text/plain", "ü line\n".repeat(7000) + "the end"));
    let url = site.url("/");
    let more = Step::from_fn(move |request| {
        let offset: usize =
            request.last_result().rsplit(' ').next().unwrap().trim_end_matches(".]").parse().unwrap();
        Step::call("WebFetch", json!({"url": url, "offset": offset}))
    });
    let scene = Scene::new([fetch(&site.url("/")), more]);
    scene.ask("go", &ALLOW);
    assert_eq!(scene.last().results().concat().matches("ü line\n").count(), 7000);
    assert!(scene.last().last_result().ends_with("the end") && site.visits().len() == 1);
}

#[test]
fn a_private_address_needs_a_rule_that_names_it_also_after_a_redirect() {
    let inner = Site::new(|_, _| page(200, HTML, "inside"));
    let target = format!("location: http://localhost:{}/", inner.port);
    let outer = Site::new(move |_, _| page(302, &target, ""));
    let ask = |rules: &[&str]| {
        let scene = Scene::new([fetch(&outer.url("/"))]);
        scene.ask("go", &[&["--allowedTools", "WebFetch", "WebFetch(domain:*)"], rules].concat());
        scene.last().last_result()
    };
    assert_has(&ask(&[]), "private address");
    assert!(outer.visits().is_empty());
    assert_has(&ask(&[ALLOW[1]]), "leads to http://localhost");
    assert!(inner.visits().is_empty());
    assert_has(&ask(&[ALLOW[1], "WebFetch(domain:localhost)"]), "inside");
}

/// Resolves every name to one address, and notes each question that reaches the gate.
struct Stub {
    address: IpAddr,
    admits: bool,
    lookups: Mutex<usize>,
    judged: Mutex<Vec<Effect>>,
}

#[async_trait]
impl Resolver for Stub {
    async fn resolve(&self, _: &str) -> std::io::Result<Vec<IpAddr>> {
        *self.lookups.lock().unwrap() += 1;
        Ok(vec![self.address])
    }
}

#[async_trait]
impl Gatekeeper for Stub {
    async fn admit(&self, _: &str, _: &str, effect: Effect, _: bool) -> Result<(), Failure> {
        self.judged.lock().unwrap().push(effect);
        if self.admits { Ok(()) } else { Err("refused".into()) }
    }

    fn http(&self) -> Result<Http, Failure> {
        Ok(Http::new(&Default::default()))
    }
}

fn stubbed(address: &str, admits: bool) -> (Arc<Stub>, WebFetch) {
    let stub = Arc::new(Stub {
        address: address.parse().unwrap(),
        admits,
        lookups: Mutex::default(),
        judged: Mutex::default(),
    });
    (stub.clone(), WebFetch::new(stub.clone(), stub))
}

#[tokio::test]
async fn a_name_is_judged_on_the_address_that_is_dialled() {
    let (site, workspace) = (Site::new(|_, _| page(200, HTML, "inside")), Workspace::without_git());
    for (address, admits) in [("127.0.0.1", false), ("::ffff:127.0.0.1", false), ("127.0.0.1", true)] {
        let (stub, tool) = stubbed(address, admits);
        let context = Context {
            call_id: "1".into(),
            cwd: workspace.project(),
            output_dir: workspace.project(),
            cancel: Default::default(),
            background: Default::default(),
            progress: Arc::new(|_| {}),
            is_hidden: Arc::new(|_| false),
            confinement: None,
            sees_images: false,
            reads_pdfs: false,
            small_model_task: None,
            output_limit: 1000,
        };
        let fetched = tool.run(json!({"url": format!("http://docs.test:{}/", site.port)}), context).await;
        assert_eq!(*stub.judged.lock().unwrap(), [Effect::Fetch { host: "docs.test".into(), private: true }]);
        assert_eq!(
            (fetched.is_ok(), site.visits().len(), *stub.lookups.lock().unwrap()),
            (admits, admits.into(), 1)
        );
    }
}

/// Only the declared effect is looked at: nothing is fetched.
#[test]
fn private_ranges_are_known_in_every_spelling() {
    let tool = stubbed("127.0.0.1", false).1;
    let is_private = |host: &str| {
        let intent = tool.intent(&json!({"url": format!("http://{host}/")}), "/".as_ref()).unwrap();
        matches!(intent.effects[..], [Effect::Fetch { private: true, .. }])
    };
    for host in "0x7f.1 2130706433 0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.7 100.64.0.1 [::1] [fe80::1] [fd00::1] [::ffff:a00:1] [64:ff9b::7f00:1] [2002:7f00:1::] a.localhost. intranet".split(' ') {
        assert!(is_private(host), "{host}");
    }
    assert!(!["example.com", "203.0.113.9", "[2001:db8::1]"].into_iter().any(is_private));
    assert!(
        ["file:///etc/hosts", "http://a:b@example.com/"]
            .iter()
            .all(|url| tool.intent(&json!({"url": url}), "/".as_ref()).is_err())
    );
}

#[test]
fn a_host_cannot_bring_a_wildcard_into_the_rule_that_is_offered() {
    let tool = stubbed("127.0.0.1", false).1;
    for url in ["https://*.test/", "https://%2a/"] {
        assert_has(&tool.intent(&json!({"url": url}), "/".as_ref()).unwrap_err().message, "one host");
    }
}

#[test]
fn search_uses_a_configured_service_and_is_not_offered_without_one() {
    let hit =
        |host: &str| json!({"title": host, "url": format!("https://{host}/x"), "content": "<b>found</b> it"});
    let site = Site::new(move |_, _| {
        json_page(json!({"results": [hit("a.test"), hit("www.b.test"), hit("notb.test")]}))
    });
    let server = Server::play([
        Step::text("hi"),
        Step::call("WebSearch", json!({"query": "a & b", "blocked_domains": ["b.test"]})),
    ]);
    let scene = Scene { workspace: Workspace::new().with_chat_server(&server), server };
    scene.ask("go", &[]);
    assert!(!scene.last().mentions("WebSearch"));
    let scene = scene.with("SEARXNG_URL", &site.url("/"));
    scene.ask("go", &["--allowedTools", "WebSearch"]);
    assert_eq!(site.visits()[0].path, "/search?q=a+%26+b&format=json");
    assert_eq!(
        scene.last().last_result(),
        "- [a.test](https://a.test/x)\n  found it\n- [notb.test](https://notb.test/x)\n  found it"
    );
}

#[tokio::test]
async fn brave_gets_its_key_in_a_header() {
    let site = Site::new(|_, _| {
        json_page(json!({"web": {"results": [{"title": "T", "url": "https://a.test/", "description": "D"}]}}))
    });
    let brave = Brave { http: Http::new(&Default::default()), url: site.url("/"), key: "k1".into() };
    assert_eq!(brave.search("q", &["a.test".into()]).await.unwrap().hits[0].snippet, "D");
    assert!(
        site.visits()[0].head.contains("x-subscription-token: k1")
            && site.visits()[0].path.contains("site%3Aa.test")
    );
}

#[test]
fn search_uses_the_providers_own_in_a_side_request() {
    let found = json!([{"type": "web_search_result", "title": "Notes", "url": "https://a.test/n", "encrypted_content": "e"}]);
    let content = json!([{"type": "web_search_tool_result", "tool_use_id": "s1", "content": found}, {"type": "text", "text": "It is out."}]);
    let reply = json!({"type": "message", "id": "m", "role": "assistant", "content": content, "stop_reason": "end_turn", "usage": {}});
    let side = Step::raw(200, reply.to_string()).header("content-type", "application/json");
    let scene = Scene::new([
        Step::call("WebSearch", json!({"query": "release", "allowed_domains": ["a.test"]})),
        side,
    ]);
    scene.ask("go", &["--allowedTools", "WebSearch"]);
    assert_eq!(
        scene.server.request(1).body["tools"],
        json!([{"type": "web_search_20250305", "name": "web_search", "max_uses": 8, "allowed_domains": ["a.test"]}])
    );
    assert_eq!(scene.last().last_result(), "It is out.\n\n- [Notes](https://a.test/n)");
}
