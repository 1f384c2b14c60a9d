//! The HTTP proxy through which confined commands reach the network: CONNECT tunnels and plain requests.

use std::io;

use base64::Engine;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::access::{Network, NoWay, connect};
use crate::Env;

const HEAD_LIMIT: u64 = 64 * 1024;
const MAX_HEADERS: usize = 256;
/// These concern one hop. `Host` is written anew, so that it names what was judged.
const OWN_HEADERS: &[&str] = &["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

/// Points a command's tools at the proxy.
pub(super) fn announce(env: &mut Env, port: u16) {
    let url = format!("http://127.0.0.1:{port}");
    let local = "localhost,127.0.0.1,::1,0.0.0.0";
    for (name, value) in
        [("http_proxy", &*url), ("https_proxy", &url), ("all_proxy", &url), ("no_proxy", local)]
    {
        env.set(name, value);
        env.set(name.to_uppercase(), value);
    }
    // Their checks for a newer version would raise a question about a host that the command does not need.
    env.set("npm_config_update_notifier", "false");
    env.set("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    let java =
        ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"));
    for name in ["GRADLE_OPTS", "MAVEN_OPTS"] {
        env.set(name, format!("{} {}", env.get(name).unwrap_or_default(), java.join(" ")).trim_start());
    }
}

/// Serves one connection. `gone` withdraws a question that is still open.
pub(super) async fn serve(client: TcpStream, network: &Network, gone: &CancellationToken) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let Some(request) = Request::parse(&read_head(&mut client).await?) else {
        return answer(&mut client, "400 Bad Request", "nibiru's sandbox expected an HTTP proxy request")
            .await;
    };
    let (mut server, body_limit) = match gone.run_until_cancelled(open(&request, network)).await {
        Some(Ok(opened)) => opened,
        Some(Err(NoWay::Refused(why))) => return answer(&mut client, "403 Forbidden", &why).await,
        Some(Err(NoWay::Failed(why))) => return answer(&mut client, "502 Bad Gateway", &why).await,
        None => return Ok(()),
    };
    if request.is_tunnel() {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    }
    let Some(length) = body_limit else {
        return tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop);
    };
    let ((from_client, mut to_client), (mut from_server, mut to_server)) =
        (tokio::io::split(client), tokio::io::split(server));
    let mut body = from_client.take(length);
    tokio::try_join!(
        tokio::io::copy(&mut body, &mut to_server),
        tokio::io::copy(&mut from_server, &mut to_client)
    )?;
    Ok(())
}

/// The far side, with the request's head sent, and how much more the client may send to it.
async fn open(request: &Request, network: &Network) -> Result<(BufReader<TcpStream>, Option<u64>), NoWay> {
    let failed = |error: io::Error| NoWay::Failed(format!("cannot reach {}: {error}", request.host));
    network.admit(&request.host, request.port).await?;
    let Some(upstream) = network.upstream.for_request(request) else {
        let mut server = network.dial(&request.host, request.port).await?;
        if !request.is_tunnel() {
            let path = &request.url[url::Position::BeforePath..url::Position::AfterQuery];
            server.write_all(request.head(path, "").as_bytes()).await.map_err(failed)?;
        }
        return Ok((BufReader::new(server), None));
    };
    let (mut server, credentials) = dial_upstream(upstream).await.map_err(failed)?;
    if request.is_tunnel() {
        let target = format!("{}:{}", request.url.host_str().unwrap_or_default(), request.port);
        let head = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{credentials}\r\n");
        server.write_all(head.as_bytes()).await.map_err(failed)?;
        let reply = read_head(&mut server).await.map_err(failed)?;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        // Only the status matters, and that is read before any header that may be malformed.
        let _ = response.parse(&reply);
        return match response.code {
            Some(200) => Ok((server, None)),
            _ => Err(NoWay::Failed(format!(
                "the upstream proxy answered {}",
                String::from_utf8_lossy(&reply).lines().next().unwrap_or_default()
            ))),
        };
    }
    // A second request on this connection would reach any host, so exactly one body is let through.
    let length =
        request.body_length().ok_or(NoWay::Failed("a request body needs one Content-Length".into()))?;
    server.write_all(request.head(request.url.as_str(), &credentials).as_bytes()).await.map_err(failed)?;
    Ok((server, Some(length)))
}

/// The connection, and the header that signs in to it.
async fn dial_upstream(proxy: &str) -> io::Result<(BufReader<TcpStream>, String)> {
    let url = Url::parse(&if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") });
    let url = url.ok().filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| io::Error::other("the upstream proxy must be an http:// URL"))?;
    let server = connect((bare_host(&url).unwrap_or_default(), url.port().unwrap_or(80))).await?;
    // The form decoder undoes percent escapes, once its own separators are escaped too.
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair = pair.replace('+', "%2B").replace('&', "%26");
    let pair: String = url::form_urlencoded::parse(pair.as_bytes()).map(|(text, _)| text).collect();
    let credentials = match url.username() {
        "" => String::new(),
        _ => format!(
            "Proxy-Authorization: Basic {}\r\n",
            base64::engine::general_purpose::STANDARD.encode(pair)
        ),
    };
    Ok((BufReader::new(server), credentials))
}

struct Request {
    method: String,
    url: Url,
    /// In lower case, with no brackets or final dot, and an address in its usual spelling.
    host: String,
    port: u16,
    headers: Vec<(String, String)>,
}

impl Request {
    fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).ok().filter(httparse::Status::is_complete)?;
        let (method, target) = (request.method?, request.path?);
        let mut url =
            Url::parse(&if method == "CONNECT" { format!("http://{target}") } else { target.into() }).ok()?;
        url.set_username("").and(url.set_password(None)).ok()?;
        let header = |header: &httparse::Header| {
            Some((header.name.to_owned(), str::from_utf8(header.value).ok()?.to_owned()))
        };
        let headers = request.headers.iter().map(header).collect::<Option<_>>()?;
        let (host, port) = (bare_host(&url)?.to_owned(), url.port_or_known_default()?);
        (url.scheme() == "http").then(|| Self { method: method.into(), url, host, port, headers })
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    fn head(&self, target: &str, extra: &str) -> String {
        let kept =
            self.headers.iter().filter(|(name, _)| !OWN_HEADERS.contains(&name.to_lowercase().as_str()));
        let kept: String = kept.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let host = &self.url[url::Position::BeforeHost..url::Position::AfterPort];
        format!("{} {target} HTTP/1.1\r\nHost: {host}\r\n{kept}{extra}Connection: close\r\n\r\n", self.method)
    }

    fn body_length(&self) -> Option<u64> {
        let all = |wanted: &str| {
            self.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).collect::<Vec<_>>()
        };
        match (&all("content-length")[..], &all("transfer-encoding")[..]) {
            ([], []) => Some(0),
            ([(_, length)], []) => length.parse().ok(),
            _ => None,
        }
    }
}

/// The proxy that the user's own environment names.
pub(super) struct Upstream {
    http: Option<String>,
    https: Option<String>,
    exceptions: String,
}

impl Upstream {
    pub(super) fn new(env: &Env) -> Self {
        let either = |name: &str| env.get(name).or(env.get(&name.to_uppercase())).map(str::to_owned);
        Self {
            http: either("http_proxy").or(either("all_proxy")),
            https: either("https_proxy").or(either("all_proxy")),
            exceptions: either("no_proxy").unwrap_or_default().to_lowercase(),
        }
    }

    fn for_request(&self, request: &Request) -> Option<&str> {
        let covers = |exception: &str| {
            let domain = exception.trim().trim_start_matches(['*', '.']);
            exception.trim() == "*" || request.host == domain || request.host.ends_with(&format!(".{domain}"))
        };
        let proxy = if request.is_tunnel() { &self.https } else { &self.http };
        proxy
            .as_deref()
            .filter(|_| !self.exceptions.split(',').chain(["localhost", "127.0.0.1", "::1"]).any(covers))
    }
}

fn bare_host(url: &Url) -> Option<&str> {
    Some(url.host_str()?.trim_matches(['[', ']']).trim_end_matches('.'))
}

/// The bytes up to the first empty line that follows another, and no more: the rest is a body or a tunnel's.
async fn read_head(stream: &mut BufReader<TcpStream>) -> io::Result<Vec<u8>> {
    let (mut head, mut stream) = (Vec::new(), stream.take(HEAD_LIMIT));
    loop {
        let start = head.len();
        if stream.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match (start, &head[start..]) {
            (0, b"\n" | b"\r\n") => head.clear(),
            (_, b"\n" | b"\r\n") => return Ok(head),
            _ => {}
        }
    }
}

async fn answer(client: &mut BufReader<TcpStream>, status: &str, text: &str) -> io::Result<()> {
    let length = text.len() + 1;
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close"
    );
    client.write_all(format!("{head}\r\n\r\n{text}\n").as_bytes()).await
}
