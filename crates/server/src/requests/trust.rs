//! What a folder's set-up holds that waits for the user's trust.

use super::failed;
use nibiru_config::{Trust, remember_trust};
use nibiru_protocol::request::{GrantTrust, ReviewTrust};
use nibiru_protocol::{HeldItem, RequestError, TrustReview};

use super::pending::Offer;
use super::{Context, Outcome};

pub(crate) fn review(
    _: ReviewTrust,
    Context { config, folders, pending, .. }: &Context,
) -> Outcome<ReviewTrust> {
    let is_new_folder = config.trust == Trust::Untrusted;
    let held = if is_new_folder { config.held_back() } else { config.gained() };
    if config.flags.bare || !is_new_folder && held.is_empty() {
        return Ok(None);
    }
    let items = held
        .iter()
        .map(|item| HeldItem { what: item.what.clone(), detail: item.detail.clone(), runs: item.runs })
        .collect();
    Ok(Some(TrustReview {
        token: pending.hold(Offer::Trust(held)),
        folder: folders.show(&folders.project),
        is_new_folder,
        items,
    }))
}

pub(crate) fn grant(request: GrantTrust, context: &Context) -> Outcome<GrantTrust> {
    let Some(Offer::Trust(shown)) = context.pending.take(request.token) else {
        return Err(RequestError::NotOpen);
    };
    remember_trust(&context.config.places, &shown).map_err(failed)
}
