//! The review screen's requests.

use nibiru_protocol::request::{ChangeComments, ChangeReview, ListScopes, OpenReview};
use nibiru_protocol::{CommentAction, ReviewAction, Scope, TypedRequest};

use super::{Board, Shared};
use crate::ui::Ui;

pub(super) fn load(ui: &mut Ui, board: &Board, scope: Option<Scope>) {
    send(ui, board, OpenReview { scope }, |shared, review| {
        (shared.review, shared.is_new) = (Some(review), true)
    });
}

pub(super) fn list_scopes(ui: &mut Ui, board: &Board) {
    send(ui, board, ListScopes { is_for_model: false }, |shared, scopes| shared.scopes = Some(scopes));
}

/// After a failure too it shows the files as they are now.
pub(super) fn change(ui: &mut Ui, board: &Board, scope: Scope, action: ReviewAction) {
    let (board, hint) =
        (board.clone(), if action == ReviewAction::Undo { "" } else { " u takes that back." });
    ui.try_request(ChangeReview { scope: scope.clone(), action }, move |ui, outcome| {
        let message = outcome.map_or_else(|error| error.to_string(), |done| done + hint);
        send(ui, &board, OpenReview { scope: Some(scope) }, |shared, review| {
            (shared.review, shared.is_new, shared.message) = (Some(review), true, message);
        });
    });
}

pub(super) fn comment(ui: &mut Ui, board: &Board, action: CommentAction) {
    send(ui, board, ChangeComments { action }, |shared, comments| {
        if let Some(review) = &mut shared.review {
            (review.comments, shared.is_new) = (comments, true);
        }
    });
}

/// For a request that sets the model to work, which is watched in the conversation.
pub(super) fn finish(ui: &mut Ui, board: &Board, request: impl TypedRequest) {
    send(ui, board, request, |shared, _| shared.is_over = true);
}

fn send<R: TypedRequest>(
    ui: &mut Ui,
    board: &Board,
    request: R,
    then: impl FnOnce(&mut Shared, R::Response) + 'static,
) {
    let board = board.clone();
    ui.try_request(request, move |_, outcome| match outcome {
        Ok(response) => then(&mut board.borrow_mut(), response),
        Err(error) => board.borrow_mut().message = error.to_string(),
    });
}
