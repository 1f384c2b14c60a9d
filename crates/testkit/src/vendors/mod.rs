//! The vendors' sign-in services on loopback, written from their documentation.
//!
//! Each has an `approve`, which plays the browser and the user: it checks the address that nibiru shows, and
//! returns the one that the browser is sent back to.

mod openai;
mod openrouter;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use url::{Position, Url};

pub use openai::{OpenAi, OpenAiState};
pub use openrouter::OpenRouter;

type Fields = HashMap<String, String>;

/// Follows a redirect as a browser on this machine would, and returns the response.
pub fn visit(address: &str) -> String {
    let url = Url::parse(address).expect("an address");
    assert!(matches!(url.host_str(), Some("127.0.0.1" | "localhost")), "{address} is not on loopback");
    let mut stream = TcpStream::connect(("127.0.0.1", url.port().expect("a port"))).expect("nibiru listens");
    let request = format!("GET {} HTTP/1.1\r\nhost: localhost\r\n\r\n", &url[Position::BeforePath..]);
    stream.write_all(request.as_bytes()).expect("nibiru reads the request");
    let mut response = String::new();
    stream.read_to_string(&mut response).expect("nibiru answers");
    response
}

fn fields(form: &str) -> Fields {
    url::form_urlencoded::parse(form.as_bytes()).into_owned().collect()
}

/// The query of an address that starts at `endpoint`, and uses PKCE.
fn authorization(address: &str, endpoint: &str) -> Fields {
    let (path, query) = address.split_once('?').expect("a query");
    assert_eq!(path, endpoint);
    let query = fields(query);
    assert_eq!(query["code_challenge_method"], "S256");
    query
}

fn challenge_of(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()))
}
