//! The app's few HTTP routes. Only the WebSocket tells anything of the user's, and only a paired device gets one.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::{Extension, Query, Request, State, WebSocketUpgrade};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use nibiru_config::Places;
use nibiru_host::lock;
use nibiru_ops::inspect;
use nibiru_server::fleet::Fleet;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;

use crate::access::secret;
use crate::{Access, App, ReadOptions, tab};

/// A prompt with its images.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_CHALLENGES: usize = 1000;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../web/index.html")),
    ("/app.css", STYLE, include_str!("../web/app.css")),
    ("/look.css", STYLE, inspect::LOOK),
    ("/icon.svg", "image/svg+xml", include_str!("../web/icon.svg")),
    ("/manifest.json", "application/manifest+json", include_str!("../web/manifest.json")),
    ("/access.js", SCRIPT, include_str!("../web/access.js")),
    ("/composer.js", SCRIPT, include_str!("../web/composer.js")),
    ("/connection.js", SCRIPT, include_str!("../web/connection.js")),
    ("/main.js", SCRIPT, include_str!("../web/main.js")),
    ("/paint.js", SCRIPT, include_str!("../web/paint.js")),
    ("/press.js", SCRIPT, include_str!("../web/press.js")),
];

struct Door {
    app: Arc<App>,
    /// Those that nobody has signed yet, oldest first.
    challenges: Mutex<VecDeque<String>>,
}

/// Where the browser believes that it is.
#[derive(Clone)]
struct Origin(String);

#[derive(Deserialize)]
struct Pairing {
    code: String,
    name: String,
}

#[derive(Deserialize)]
struct Proof {
    device: String,
    challenge: String,
    signature: String,
    /// For the app to sign, so that the browser knows it too.
    question: String,
}

/// Serves until it is dropped.
pub async fn serve(listener: TcpListener, places: Places, read_options: ReadOptions) -> std::io::Result<()> {
    let app =
        Arc::new(App { access: Access::new(&places), fleet: Fleet::new(&places), places, read_options });
    let door = Arc::new(Door { app, challenges: Mutex::default() });
    let mut router = Router::new()
        .route("/pair", post(pair))
        .route("/challenge", post(challenge))
        .route("/socket", get(socket));
    for (path, kind, text) in FILES {
        router = router.route(path, get(async || ([(header::CONTENT_TYPE, *kind)], *text)));
    }
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
    axum::serve(
        listener,
        router.layer(axum::middleware::from_fn_with_state(door.clone(), guard)).with_state(door),
    )
    .await
}

/// Where the request comes from, unless that is another site's page, or a name that somebody has pointed at this machine.
fn own_origin(door: &Door, request: &Request) -> Option<String> {
    let named =
        |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let is_a_file =
        request.method() == Method::GET && FILES.iter().any(|(path, ..)| *path == request.uri().path());
    let origin = door.app.access.origin_for(named(header::HOST)?)?;
    named(header::ORIGIN).map_or(is_a_file, |from| from == origin).then_some(origin)
}

async fn guard(State(door): State<Arc<Door>>, mut request: Request, next: Next) -> Response {
    let mut response = match own_origin(&door, &request) {
        Some(origin) => {
            request.extensions_mut().insert(Origin(origin));
            next.run(request).await
        }
        None => {
            (StatusCode::FORBIDDEN, "Open the address that `nibiru app` or `nibiru app pair` has printed.")
                .into_response()
        }
    };
    // The inspect page comes in a frame that inherits this policy, so its own style and script are listed.
    let [style, script] = inspect::page_sources();
    let policy = format!(
        "default-src 'none'; script-src 'self' {script}; style-src 'self' {style}; img-src 'self' data:; connect-src 'self'; \
         manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
         trusted-types pages"
    );
    let headers = [
        ("content-security-policy", policy.as_str()),
        ("cache-control", "no-store"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
    ];
    response.headers_mut().extend(
        headers
            .map(|(name, value)| Some((HeaderName::from_static(name), HeaderValue::from_str(value).ok()?)))
            .into_iter()
            .flatten(),
    );
    response
}

async fn pair(
    State(door): State<Arc<Door>>,
    Extension(Origin(origin)): Extension<Origin>,
    Json(pairing): Json<Pairing>,
) -> Response {
    match door.app.access.pair(&pairing.code, &pairing.name, &origin) {
        Ok(Some(device)) => Json(json!({"id": device.id, "key": device.key})).into_response(),
        Ok(None) => StatusCode::UNAUTHORIZED.into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A device that has been revoked hears it here, since a browser hides why a WebSocket has failed.
async fn challenge(State(door): State<Arc<Door>>, device: String) -> Response {
    if door.app.access.device(&device).is_none() {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let open = &mut *lock(&door.challenges);
    open.drain(..open.len().saturating_sub(MAX_CHALLENGES));
    open.push_back_mut(secret()).clone().into_response()
}

async fn socket(
    State(door): State<Arc<Door>>,
    Extension(Origin(origin)): Extension<Origin>,
    Query(proof): Query<Proof>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let was_open = {
        let open = &mut *lock(&door.challenges);
        open.iter()
            .position(|challenge| *challenge == proof.challenge)
            .and_then(|at| open.remove(at))
            .is_some()
    };
    let is_proven = |device: &crate::Device| {
        device.has_signed(&format!("device {origin} {}", proof.challenge), &proof.signature)
    };
    let Some(device) =
        door.app.access.device(&proof.device).filter(|it| was_open && it.origin == origin && is_proven(it))
    else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    let (app, greeting) = (door.app.clone(), device.sign(&format!("app {origin} {}", proof.question)));
    let upgrade = upgrade
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .read_buffer_size(16 << 10);
    upgrade.on_upgrade(async move |socket| _ = tab::serve(socket, app, device.id, greeting).await)
}
