//! One browser tab: wait for the browser, a session or the list of sessions, and send what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::ws::{Message as Frame, WebSocket};
use futures_util::FutureExt;
use maud::Markup;
use nibiru_host::file::FolderWatch;
use nibiru_protocol::{Job, JobState, Message};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::Instant;
use uuid::Uuid;

use crate::actions::Outcome;
use crate::canvas::Canvas;
use crate::form::Form;
use crate::link::{Link, News};
use crate::route::Route;
use crate::{App, actions, pages};

/// A session's events are drawn no more often. What the user does is drawn at once.
const FRAME: Duration = Duration::from_millis(50);
/// The key of the link that leads to no session.
const LOBBY: &str = "";

pub(crate) struct Tab {
    pub app: Arc<App>,
    pub device: String,
    pub route: Route,
    pub jobs: Vec<Job>,
    pub links: BTreeMap<String, Link>,
    /// Why the session of this page is not attached. It is not started again unasked.
    pub trouble: Option<String>,
    pub canvas: Canvas,
    /// The body of a page that takes requests to make, until something changes.
    pub fetched: Option<Markup>,
    /// The conversation's pieces from the first of these to before the second are drawn for good.
    pub drawn: Option<(usize, usize)>,
    /// Slow actions, each with its form.
    pub tasks: JoinSet<(Uuid, Result<Outcome>)>,
    pub next_frame: Option<Instant>,
    /// They go out with the next frame.
    news: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Incoming {
    Go(String),
    Form(Form),
    /// A browser that wakes asks whether the connection still stands.
    Ping,
}

pub(crate) async fn serve(
    mut socket: WebSocket,
    app: Arc<App>,
    device: String,
    greeting: String,
) -> Result<()> {
    socket.send(Frame::text(greeting)).await?;
    let (devices, mut listed) = (FolderWatch::new(&app.access.folder), app.fleet.follow());
    let mut tab = Tab {
        jobs: app.fleet.list(),
        app,
        device,
        route: Route::default(),
        links: BTreeMap::new(),
        trouble: None,
        canvas: Canvas::default(),
        fetched: None,
        drawn: None,
        tasks: JoinSet::new(),
        next_frame: None,
        news: Vec::new(),
    };
    let mut revoked = std::pin::pin!(until_revoked(tab.app.clone(), tab.device.clone(), devices));
    loop {
        let due = tab.next_frame;
        tokio::select! {
            biased;
            () = &mut revoked => return Ok(()),
            frame = socket.recv() => match frame.context("closed")?? {
                Frame::Text(text) => tab.receive(serde_json::from_str(&text)?).await,
                Frame::Close(_) => return Ok(()),
                _ => {}
            },
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                tab.next_frame = None;
                pages::paint(&mut tab).await;
                let (paint, news) = (tab.canvas.take(), std::mem::take(&mut tab.news));
                if !paint.is_empty() || !news.is_empty() {
                    socket.send(Frame::text(json!({"route": tab.route.to_string(), "paint": paint, "news": news}).to_string())).await?;
                }
            }
            Some(Ok((form, outcome))) = tab.tasks.join_next() => tab.conclude(form, outcome),
            Some(jobs) = listed.recv() => tab.take_jobs(jobs),
            (id, message) = next_message(&mut tab.links) => tab.hear(&id, message),
        }
    }
}

async fn until_revoked(app: Arc<App>, device: String, watch: FolderWatch) {
    while app.access.device(&device).is_some() {
        watch.changed().await;
    }
}

async fn next_message(links: &mut BTreeMap<String, Link>) -> (String, Option<Message>) {
    if links.is_empty() {
        return std::future::pending().await;
    }
    futures_util::future::select_all(
        links.iter_mut().map(|(id, link)| link.client.next().map(|it| (id.clone(), it)).boxed()),
    )
    .await
    .0
}

impl Tab {
    pub(crate) fn job(&self, id: &str) -> Result<&Job> {
        self.jobs.iter().find(|job| job.id == id).context("That session has ended, or has been removed.")
    }

    /// An id becomes a file's name, so only one that is listed is taken.
    pub(crate) async fn link(&mut self, id: &str) -> Result<&mut Link> {
        if !self.links.contains_key(id) {
            let link = Link::to_job(&self.app.fleet, &self.job(id)?.id).await?;
            self.links.insert(id.into(), link);
            (self.trouble, self.drawn) = (None, None);
        }
        self.links.get_mut(id).context("the session has ended")
    }

    pub(crate) async fn lobby(&mut self) -> Result<&mut Link> {
        if !self.links.contains_key(LOBBY) {
            self.enter_lobby((self.app.read_options)(&[], self.app.places.clone())?).await?;
        }
        self.links.get_mut(LOBBY).context("the app is ending")
    }

    pub(crate) async fn enter_lobby(&mut self, setup: nibiru_agent::Setup) -> Result<()> {
        self.links.insert(LOBBY.into(), Link::to_lobby(setup).await?);
        Ok(())
    }

    pub(crate) fn wake_in(&mut self, time: Duration) {
        self.next_frame = self.next_frame.into_iter().chain([Instant::now() + time]).min();
    }

    async fn receive(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Go(address) => self.go(Route::parse(&address)),
            Incoming::Form(form) => {
                let outcome = actions::perform(self, &form).await;
                self.conclude(form.id, outcome);
            }
            Incoming::Ping => self.news.push(json!({})),
        }
        self.wake_in(Duration::ZERO);
    }

    /// It lets go of the sessions that the page does not show, so that they can leave memory.
    fn go(&mut self, route: Route) {
        let session = route.session().map(|(id, _)| id);
        let stays =
            |id: &str| Some(id) == session && self.route.session().is_some_and(|(earlier, _)| earlier == id);
        self.links.retain(|id, _| stays(id));
        (self.jobs, self.fetched, self.trouble) = (self.app.fleet.list(), None, None);
        self.route = route;
    }

    fn conclude(&mut self, form: Uuid, outcome: Result<Outcome>) {
        let mut news = json!({"form": form});
        match outcome {
            Ok(Outcome::Later) => return,
            Ok(Outcome::Quiet) => {}
            Ok(Outcome::Unfinished) => news["unfinished"] = true.into(),
            Ok(Outcome::Done(said, go)) => {
                (news["said"], news["go"]) = (said.into(), go.map(|route| route.to_string()).into());
                self.fetched = None;
            }
            Err(error) => (news["error"], self.fetched) = (format!("{error:#}").into(), None),
        }
        self.news.push(news);
        self.wake_in(Duration::ZERO);
    }

    fn hear(&mut self, id: &str, message: Option<Message>) {
        match message.zip(self.links.get_mut(id)).map(|(message, link)| link.take(message)) {
            Some(News::None) => {}
            Some(News::Changed) => self.fetched = None,
            Some(News::Answered(form, outcome)) => {
                let outcome = actions::read_response(self, id, outcome);
                self.conclude(form, outcome);
            }
            None => {
                self.links.remove(id);
                self.trouble =
                    Some("This session has stopped. Its conversation and its work are kept.".into());
            }
        }
        self.wake_in(FRAME);
    }

    fn take_jobs(&mut self, jobs: Vec<Job>) {
        for job in &jobs {
            let was = self
                .jobs
                .iter()
                .find(|known| known.id == job.id)
                .map_or(JobState::Queued, |known| known.state);
            let what = match job.state {
                JobState::Blocked if was != JobState::Blocked => "needs your answer",
                JobState::Done if was.is_busy() && !job.title.is_empty() => "is done",
                JobState::Failed if was.is_busy() => "has failed",
                _ => continue,
            };
            self.news.push(json!({"notify": format!("{} {what}", job.label()), "go": Route::of_session(&job.id, "").to_string()}));
        }
        self.fetched.take_if(|_| self.route.path.starts_with("attempts/"));
        self.jobs = jobs;
        self.wake_in(FRAME);
    }
}
