//! A scope's changes: a tree of files, and one file with its comments.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};
use nibiru_protocol::request::{ListScopes, OpenReview};
use nibiru_protocol::words::counted;
use nibiru_protocol::{
    Comment, Folders, Job, NumberedLine, Review, ReviewAction, ReviewFile, numbered_lines,
};

use crate::form::encoded;
use crate::link::Link;
use crate::render::{self, DiffLayout, button, counts, empty, hidden, link};
use crate::route::Route;

struct Page<'a> {
    job: &'a str,
    review: &'a Review,
    folders: &'a Folders,
    /// With its scope and its file, so that each link keeps them.
    here: Route,
    /// The line that a comment is being written on.
    chosen: &'a str,
}

pub(super) async fn page(session: &mut Link, job: &Job, route: &Route) -> Result<Markup> {
    let scopes = session.client.call(ListScopes { is_for_model: false }).await?;
    let review =
        session.client.call(OpenReview { scope: serde_json::from_str(route.get("scope")).ok() }).await?;
    let (folders, scope) = (&session.view.preferences.folders, encoded(&review.scope));
    let at = review
        .files
        .iter()
        .position(|file| folders.show(&file.change.path) == route.get("file"))
        .unwrap_or_default();
    let here = route.with("scope", &scope).with("line", "");
    let page = Page { job: &job.id, review: &review, folders, here, chosen: route.get("line") };
    Ok(html! {
        div.tools {
            select aria-label="Scope" data-go {
                @for row in &scopes { option value=(page.here.with("file", "").with("scope", encoded(&row.value))) selected[row.value == review.scope] { (row.label) } }
            }
            span.dim { (counted(review.files.len(), "file")) }
            span.gap {}
            (page.change(&ReviewAction::Undo, "Undo"))
            (button("ask-for-review", &[("job", &job.id), ("scope", &scope)], "Ask the model", "quiet"))
            @if !review.comments.is_empty() { (button("send-comments", &[("job", &job.id)], &format!("Send {}", counted(review.comments.len(), "comment")), "primary")) }
        }
        @match review.files.get(at) {
            None => (empty("Nothing has changed here", html! { "Choose another scope above." })),
            Some(_) => div.review { (page.tree(at)) (page.file(at)) },
        }
    })
}

impl Page<'_> {
    fn name(&self, file: &ReviewFile) -> String {
        self.folders.show(&file.change.path)
    }

    fn tree(&self, current: usize) -> Markup {
        let mut named: Vec<_> =
            self.review.files.iter().enumerate().map(|(at, file)| (at, file, self.name(file))).collect();
        let folder = |name: &str| Path::new(name).parent().unwrap_or(Path::new("")).to_owned();
        named.sort_by_cached_key(|(.., name)| folder(name));
        html! {
            nav.tree id="tree" aria-label="Files" {
                @for files in named.chunk_by(|one, other| folder(&one.2) == folder(&other.2)) {
                    @let name = folder(&files[0].2).display().to_string();
                    details id={"folder-" (name)} open {
                        summary { @if name.is_empty() { "Top folder" } @else { (name) } }
                        @for (at, file, name) in files {
                            @let comments = self.comments_on(file).count();
                            (link(&self.here.with("file", name), *at == current, html! {
                                span.name { (name.rsplit('/').next().unwrap_or_default()) }
                                @if comments > 0 { span.badge title="Comments" { (comments) } }
                                (counts(file.change.added, file.change.removed))
                            }))
                        }
                    }
                }
            }
        }
    }

    fn file(&self, at: usize) -> Markup {
        let (files, has_columns) = (&self.review.files, !self.here.get("columns").is_empty());
        let (file, here) = (&files[at], self.here.with("file", self.name(&files[at])));
        let key = |line: NumberedLine| {
            line.new.map_or_else(|| format!("old-{}", line.old.unwrap_or_default()), |new| new.to_string())
        };
        let number = |line: NumberedLine, number| {
            html! {
                a href=(here.with("line", key(line))) aria-label={"Comment on " (Comment::on(Default::default(), line).place())} { (number) }
            }
        };
        let below =
            |line: NumberedLine| {
                let (comments, is_chosen) = (
                    self.comments_on(file).filter(|it| it.is_on(line)).collect::<Vec<_>>(),
                    self.chosen == key(line),
                );
                (is_chosen || !comments.is_empty()).then(|| html! {
                @for comment in comments { (self.comment(comment, false)) }
                @if is_chosen { (self.new_comment(&Comment::on(file.change.path.clone(), line), &here)) }
            })
            };
        let is_placed = |comment: &Comment| {
            file.change.hunks.iter().flat_map(numbered_lines).any(|line| comment.is_on(line))
        };
        html! {
            section.changes aria-labelledby="file-name" {
                div.head {
                    h2 id="file-name" { code { (self.name(file)) } }
                    (counts(file.change.added, file.change.removed))
                    span.gap {}
                    @for (to, label) in [(at.wrapping_sub(1), "Previous"), (at + 1, "Next")] {
                        @if let Some(other) = files.get(to) { a.button.quiet id={"go-" (label)} href=(here.with("file", self.name(other))) { (label) } }
                    }
                    a.button.quiet.on-desktop href=(here.with("columns", if has_columns { "" } else { "2" })) { @if has_columns { "One column" } @else { "Side by side" } }
                    (self.change(&ReviewAction::Revert(file.select(None)), "Revert file"))
                    (self.change(&ReviewAction::Stage(file.select(None)), "Stage file"))
                }
                @if let Some(remark) = &file.remark { p.note.warn { (remark) } }
                @for comment in self.comments_on(file).filter(|it| !is_placed(it)) { (self.comment(comment, true)) }
                @for (index, hunk) in file.change.hunks.iter().enumerate() {
                    div.head.hunk {
                        span.dim { "Hunk " (index + 1) " of " (file.change.hunks.len()) }
                        span.gap {}
                        (self.change(&ReviewAction::Revert(file.select(Some(index))), "Revert"))
                        @if file.staged.get(index) == Some(&true) { span.state.good { "staged" } } @else { (self.change(&ReviewAction::Stage(file.select(Some(index))), "Stage")) }
                    }
                    (render::hunk(&file.change, hunk, &DiffLayout { has_columns, number: &number, below: &below }))
                }
            }
        }
    }

    fn comments_on(&self, file: &ReviewFile) -> impl Iterator<Item = &Comment> {
        self.review.comments.iter().filter(|comment| comment.path == file.change.path)
    }

    fn change(&self, action: &ReviewAction, label: &str) -> Markup {
        button(
            "change-review",
            &[("job", self.job), ("scope", &encoded(&self.review.scope)), ("change", &encoded(action))],
            label,
            "quiet",
        )
    }

    fn comment(&self, comment: &Comment, needs_place: bool) -> Markup {
        html! {
            div.comment.finding[comment.is_finding] {
                p {
                    b { @if comment.is_finding { "Finding" } @else { "You" } }
                    @if needs_place { span.dim { " on " (comment.place()) " " code { (comment.quote.trim()) } } }
                    "\n" (comment.text)
                }
                (button("drop-comment", &[("job", self.job), ("comment", &comment.id)], "Drop", "quiet"))
            }
        }
    }

    fn new_comment(&self, comment: &Comment, here: &Route) -> Markup {
        html! {
            form.stack data-action="comment" {
                (hidden(&[("job", self.job), ("comment", &encoded(comment)), ("then", &here.to_string())]))
                label { "Your comment on " (comment.place()) textarea name="text" id={"comment-" (self.chosen)} rows="2" required autofocus {} }
                div.buttons { button.primary { "Add comment" } a.button href=(here) { "Cancel" } }
            }
        }
    }
}
