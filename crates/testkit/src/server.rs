//! The scripted model: it plays steps and keeps what it was sent.

use std::collections::{HashMap, VecDeque};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use serde_json::Value;

use crate::step::Source;
use crate::{Request, Step, connection, refusal, wait_until};

/// Speaks every wire on a loopback port until it is dropped.
///
/// Requests that offer tools get the main script, and then "done". Requests without tools (titles,
/// summaries) get the aside script, and then "ok". A history that the real service would refuse
/// gets a 400 and uses up no step.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    main: Mutex<Script>,
    aside: Mutex<Script>,
    pages: Mutex<HashMap<String, String>>,
    visits: Mutex<Vec<String>>,
    only_last: AtomicBool,
    paused: AtomicBool,
    panicked: AtomicBool,
    closed: AtomicBool,
}

struct Script {
    steps: VecDeque<Step>,
    afterwards: Step,
    requests: Vec<Arc<Request>>,
    count: usize,
}

impl Server {
    pub fn play(steps: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("the listener's address");
        let script = |steps, text| {
            Mutex::new(Script { steps, afterwards: Step::text(text), requests: Vec::new(), count: 0 })
        };
        let shared = Arc::new(Shared {
            main: script(steps.into_iter().collect(), "done"),
            aside: script(VecDeque::new(), "ok"),
            pages: Mutex::default(),
            visits: Mutex::default(),
            only_last: false.into(),
            paused: false.into(),
            panicked: false.into(),
            closed: false.into(),
        });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.closed.load(SeqCst)) {
                let shared = shared.clone();
                // Clients hang up whenever they like, so a connection's error means nothing.
                thread::spawn(move || connection::serve(&stream, &shared).ok());
            }
        });
        server
    }

    /// Gives the same step to every request, with tools or without.
    pub fn always(step: Step) -> Self {
        Self::play([]).then_always(step.clone()).aside(step)
    }

    /// What follows the main script, in place of "done".
    pub fn then_always(self, step: Step) -> Self {
        lock(&self.shared.main).afterwards = step;
        self
    }

    /// What requests without tools get, in place of "ok".
    pub fn aside(self, step: Step) -> Self {
        lock(&self.shared.aside).afterwards = step;
        self
    }

    /// Answers at a path outside the wires, such as `/props`. Any other gets a 404.
    pub fn page(self, path: &str, page: Value) -> Self {
        lock(&self.shared.pages).insert(path.into(), page.to_string());
        self
    }

    /// The paths outside the wires that were asked for, oldest first.
    pub fn visits(&self) -> Vec<String> {
        lock(&self.shared.visits).clone()
    }

    /// Forgets each request when the next one comes, for very long sessions.
    pub fn keep_only_last(self) -> Self {
        self.shared.only_last.store(true, SeqCst);
        self
    }

    /// Adds to the main script.
    pub fn push(&self, steps: impl IntoIterator<Item = Step>) {
        lock(&self.shared.main).steps.extend(steps);
    }

    /// Adds to the aside script.
    pub fn push_asides(&self, steps: impl IntoIterator<Item = Step>) {
        lock(&self.shared.aside).steps.extend(steps);
    }

    /// Such as `http://127.0.0.1:4321`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that offered tools, oldest first.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        lock(&self.shared.main).requests.clone()
    }

    /// The requests that offered none.
    pub fn asides(&self) -> Vec<Arc<Request>> {
        lock(&self.shared.aside).requests.clone()
    }

    /// One of [`requests`](Self::requests), counting from 0.
    #[track_caller]
    pub fn request(&self, index: usize) -> Arc<Request> {
        let requests = self.requests();
        assert!(index < requests.len(), "request {index} is wanted, but only {} came", requests.len());
        requests[index].clone()
    }

    #[track_caller]
    pub fn last_request(&self) -> Arc<Request> {
        self.requests().pop().expect("no request came")
    }

    /// How many requests offered tools, forgotten ones included.
    pub fn count(&self) -> usize {
        lock(&self.shared.main).count
    }

    /// Blocks until [`count`](Self::count) reaches `count`.
    pub fn wait_for(&self, count: usize) {
        wait_until(&format!("{count} requests have come"), || self.count() >= count);
    }

    /// Why each refused request was refused.
    pub fn refusals(&self) -> Vec<String> {
        self.requests().iter().chain(&self.asides()).filter_map(|request| request.refused.clone()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        // Wakes the listener, so that it sees the flag.
        TcpStream::connect(self.address).ok();
        assert!(thread::panicking() || !self.shared.panicked.load(SeqCst), "a step's function panicked");
    }
}

impl Shared {
    pub(crate) fn answer(&self, mut request: Request) -> (Arc<Request>, Step) {
        request.refused = refusal::check(&request, self.paused.load(SeqCst)).err();
        let request = Arc::new(request);
        let mut step = self.record(&request);
        while let Source::Function(decide) = &step.source {
            step = catch_unwind(AssertUnwindSafe(|| decide(&request))).unwrap_or_else(|_| {
                self.panicked.store(true, SeqCst);
                Step::error(400, "the test's step panicked")
            });
        }
        self.paused.fetch_or(step.stop.as_deref() == Some("pause_turn"), SeqCst);
        (request, step)
    }

    pub(crate) fn page(&self, route: String) -> Option<String> {
        let page = lock(&self.pages).get(&route).cloned();
        lock(&self.visits).push(route);
        page
    }

    fn record(&self, request: &Arc<Request>) -> Step {
        let mut script = lock(if request.tools().is_empty() { &self.aside } else { &self.main });
        if self.only_last.load(SeqCst) {
            script.requests.clear();
        }
        script.requests.push(request.clone());
        script.count += 1;
        match &request.refused {
            Some(reason) => Step::error(400, reason),
            None => script.steps.pop_front().unwrap_or_else(|| script.afterwards.clone()),
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
