//! JSON-RPC with a server, in the protocol's framing.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Error;
use crate::excerpt;

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const MAX_HEADER_BYTES: u64 = 4096;
/// The server was overtaken by a change, and wants the request again.
const TRY_AGAIN: [i64; 2] = [-32801, -32802];

pub(super) struct Rpc {
    outgoing: mpsc::UnboundedSender<Value>,
    calls: Arc<Mutex<Calls>>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    open: HashMap<u64, oneshot::Sender<Value>>,
    /// Why no more answers will come.
    broken: Option<String>,
}

impl Rpc {
    /// `hear` gets the method and parameters of what the server sends unasked, and gives the answer to a request.
    pub(super) fn new(
        input: impl AsyncRead + Unpin + Send + 'static,
        mut output: impl AsyncWrite + Unpin + Send + 'static,
        hear: impl Fn(&str, Value) -> Value + Send + 'static,
    ) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Value>();
        let write = async move {
            while let Some(mut message) = queue.recv().await {
                message["jsonrpc"] = "2.0".into();
                let body = message.to_string();
                if output
                    .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                    .await
                    .is_err()
                {
                    break;
                }
            }
        };
        let calls = Arc::<Mutex<Calls>>::default();
        let (shared, answers, mut input) = (calls.clone(), outgoing.clone(), BufReader::new(input));
        let read = async move {
            let why = loop {
                let mut message = match read_message(&mut input).await {
                    Ok(message) => message,
                    Err(error) => break error.to_string(),
                };
                let params = message["params"].take();
                if let Some(method) = message["method"].as_str() {
                    let result = hear(method, params);
                    if let Some(id) = message.get("id") {
                        let _ = answers.send(json!({"id": id, "result": result}));
                    }
                } else if let Some(caller) =
                    message["id"].as_u64().and_then(|id| lock(&shared).open.remove(&id))
                {
                    let _ = caller.send(message);
                }
            };
            *lock(&shared) = Calls { broken: Some(why), ..Calls::default() };
        };
        let tasks = [tokio::spawn(write), tokio::spawn(read)].map(AbortOnDropHandle::new);
        Self { outgoing, calls, _tasks: tasks }
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        let _ = self.outgoing.send(json!({"method": method, "params": params}));
    }

    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, Error> {
        loop {
            let mut answer = self.send(method, &params)?.await.map_err(|_| self.crash())?;
            match answer.get("error").filter(|error| !error.is_null()) {
                None => return Ok(answer["result"].take()),
                Some(error) if error["code"].as_i64().is_some_and(|code| TRY_AGAIN.contains(&code)) => {
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                }
                Some(error) => {
                    return Err(Error::Refused(excerpt(error["message"].as_str().unwrap_or_default(), 300)));
                }
            }
        }
    }

    pub(super) fn require_alive(&self) -> Result<(), Error> {
        lock(&self.calls).broken.clone().map_or(Ok(()), |why| Err(Error::Crashed(why)))
    }

    fn send(&self, method: &str, params: &Value) -> Result<oneshot::Receiver<Value>, Error> {
        self.require_alive()?;
        let (calls, (caller, answer)) = (&mut *lock(&self.calls), oneshot::channel());
        calls.last_id += 1;
        calls.open.insert(calls.last_id, caller);
        let _ = self.outgoing.send(json!({"id": calls.last_id, "method": method, "params": params}));
        Ok(answer)
    }

    fn crash(&self) -> Error {
        Error::Crashed(lock(&self.calls).broken.clone().unwrap_or_default())
    }
}

/// Always an object.
async fn read_message(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Value> {
    let junk = || io::Error::other("it printed something that is not an LSP message");
    let (mut length, mut header) = (None, input.take(MAX_HEADER_BYTES));
    loop {
        let mut line = String::new();
        if header.read_line(&mut line).await? == 0 {
            return Err(io::Error::other("it has exited"));
        }
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None if line.trim().is_empty() => break,
            None => return Err(junk()),
        }
    }
    let length: u64 = length.ok_or_else(junk)?;
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!("it sent a message of over {} MiB", MAX_MESSAGE_BYTES >> 20)));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body).await?;
    serde_json::from_slice(&body).ok().filter(Value::is_object).ok_or_else(junk)
}
