//! Signing in, and storing a provider's address and key.

use anyhow::Result;
use maud::html;
use nibiru_protocol::request::{
    AwaitSignIn, BeginSignIn, CheckModel, ChooseModel, PasteAddress, SaveAddress, SaveKey, SignOut,
};

use super::{Outcome, done};
use crate::form::Form;
use crate::render::{hidden, web_link};
use crate::route::Route;
use crate::tab::Tab;

pub(super) async fn perform(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (lobby, provider, mut said) = (tab.lobby().await?, form.get("provider").to_owned(), Vec::new());
    let (address, model) = (form.get("address").trim().to_owned(), form.get("model").trim());
    let name = match form.action.as_str() {
        "sign-out" => return done(lobby.client.call(SignOut { name: provider }).await?.text),
        "paste-address" => {
            lobby.client.call(PasteAddress { token: form.decoded("token")?, address }).await?;
            return Ok(Outcome::Quiet);
        }
        "sign-in" => {
            let (token, url) = lobby.client.call(BeginSignIn { provider }).await?;
            lobby.send_for(form.id, AwaitSignIn { token });
            tab.canvas.force("signing-in", html! {
                form.question data-action="paste-address" {
                    (hidden(&[("token", &token.to_string())]))
                    h2 { "Open this address to sign in" }
                    p { (web_link(&url)) }
                    label { "On another machine, the sign-in ends at a page that does not load. Paste its address here" input name="address" required autofocus; }
                    div.buttons { button.primary { "Finish" } }
                }
            });
            return Ok(Outcome::Later);
        }
        "save-key" => {
            if !address.is_empty() {
                lobby.client.call(SaveAddress { provider: provider.clone(), address }).await?;
            }
            for key in form.all("key") {
                said.extend(
                    lobby.client.call(SaveKey { provider: provider.clone(), key: key.trim().into() }).await?,
                );
            }
            if model.is_empty() { provider } else { format!("{provider}/{model}") }
        }
        _ => model.into(),
    };
    if name != nibiru_protocol::EMBEDDED {
        lobby.client.call(CheckModel { name: name.clone() }).await?;
    }
    said.push(lobby.client.call(ChooseModel { name }).await?);
    Ok(Outcome::Done(
        said.into_iter().map(|notice| notice.text).collect::<Vec<_>>().join(" "),
        Some(Route::parse("new")),
    ))
}
