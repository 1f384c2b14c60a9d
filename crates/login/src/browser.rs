//! The browser's side of a sign-in: opening it, and taking the redirect that it ends with.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

/// How long the user has to approve.
pub const PATIENCE: Duration = Duration::from_secs(10 * 60);
pub const PASTE_ADVICE: &str = "If the browser is on another machine, it ends at a page that does not load. Paste that page's address here.";
const MAX_REQUEST_BYTES: u64 = 32 << 10;

/// The loopback port that the browser is sent back to.
pub struct Callback {
    listener: TcpListener,
    pub port: u16,
}

impl Callback {
    /// `None` takes any free port.
    pub async fn listen(port: Option<u16>) -> Result<Self, String> {
        let failed = |error: io::Error| format!("the callback port cannot be opened: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await.map_err(failed)?;
        Ok(Self { port: listener.local_addr().map_err(failed)?.port(), listener })
    }

    /// Serves the port until a request's address `is_ours`, and returns that. Browsers open spare connections,
    /// so none is waited on alone.
    pub async fn receive(&self, is_ours: impl Fn(&str) -> bool) -> String {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = self.listener.accept() => visits.push(answer(stream, &is_ours)),
                Some(visit) = visits.next() => if let Some(redirect) = visit { return redirect },
                else => tokio::task::yield_now().await,
            }
        }
    }
}

async fn answer(mut stream: TcpStream, is_ours: &impl Fn(&str) -> bool) -> Option<String> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let redirect = format!("http://localhost{}", lines.next_line().await.ok()??.split(' ').nth(1)?);
    while !lines.next_line().await.ok()??.is_empty() {}
    let is_ours = is_ours(&redirect);
    let (status, page) = if is_ours {
        ("200 OK", "You can close this page and go back to nibiru.")
    } else {
        ("404 Not Found", "")
    };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        page.len()
    );
    let _ = stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
    is_ours.then_some(redirect)
}

/// A value in an address's query. Some browsers leave the scheme out of what is copied, so it is not needed.
pub fn parameter(address: &str, name: &str) -> Option<String> {
    let query = address.split_once('?')?.1.split('#').next()?;
    let mut pairs = url::form_urlencoded::parse(query.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// Whether a token may be sent there.
pub fn is_secure(url: &str) -> bool {
    let is_local = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    Url::parse(url).is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_local(&url))
}
