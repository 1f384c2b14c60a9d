//! A web server on loopback, whose answers come from a function.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::server::lock;

pub struct Site {
    pub port: u16,
    visits: Arc<Mutex<Vec<Visit>>>,
}

#[derive(Clone, Debug)]
pub struct Visit {
    /// The request line and the headers.
    pub head: String,
    pub path: String,
    pub body: String,
}

impl Site {
    /// `answer` also gets the site's own address, and returns what [`page`] makes.
    pub fn new(answer: impl Fn(&Visit, &str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let site = Self {
            port: listener.local_addr().expect("the listener's address").port(),
            visits: Arc::default(),
        };
        let (visits, url) = (site.visits.clone(), site.url(""));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(visit) = read(&stream) else { continue };
                lock(&visits).push(visit.clone());
                let _ = stream.write_all(&answer(&visit, &url));
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn visits(&self) -> Vec<Visit> {
        lock(&self.visits).clone()
    }
}

/// `header` is one line, such as `content-type: text/html`.
pub fn page(status: u16, header: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {status} X\r\n{header}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

pub fn json_page(body: serde_json::Value) -> Vec<u8> {
    page(200, "content-type: application/json", body.to_string())
}

fn read(stream: &TcpStream) -> Option<Visit> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length =
        head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
    Some(Visit { path: head.split(' ').nth(1)?.into(), head, body })
}
