//! Providers and their keys, and the devices that may use the app.

use anyhow::Result;
use maud::{Markup, html};
use nibiru_protocol::request::{ListCredentials, ListProviders};
use nibiru_protocol::words::ago;
use nibiru_protocol::{Provider, ProviderSetup};

use super::page;
use crate::render::{button, hidden};
use crate::tab::Tab;

pub(super) async fn providers(tab: &mut Tab) -> Result<Markup> {
    let lobby = tab.lobby().await?;
    let (ways, stored) = (lobby.client.call(ListProviders).await?, lobby.client.call(ListCredentials).await?);
    let body = html! {
        p.dim { "Sign in, give an API key, or use a server of your own. A Claude subscription cannot be used: Claude needs an API key." }
        div id="signing-in" {}
        @if !stored.is_empty() {
            h2.group { "Stored" }
            ul.rows { @for row in &stored { li { div.what { p.title { (row.label) } p.dim { (row.detail) } } (button("sign-out", &[("provider", &row.value)], "Forget", "")) } } }
        }
        h2.group { "Add a provider" }
        ul.rows {
            @for row in &ways {
                @let about = html! { span.title { (row.label) } " " span.dim { (row.detail) } };
                li {
                    @match &row.value {
                        Provider::Ready(model) => { div.what { (about) } (button("choose-model", &[("model", model)], "Use it", "")) },
                        Provider::SignIn { name, .. } => { div.what { (about) } (button("sign-in", &[("provider", name)], "Sign in", "")) },
                        Provider::SetUp(setup) => details.what id={"provider-" (setup.name)} { summary { (about) } (key_form(setup)) },
                    }
                }
            }
        }
    };
    Ok(page("Providers", body))
}

fn key_form(ProviderSetup { name, title, needs_key, address }: &ProviderSetup) -> Markup {
    html! {
        form.stack data-action="save-key" {
            (hidden(&[("provider", name)]))
            @if let Some((_, known)) = address { label { "Address of " (title) input type="url" name="address" id={"address-" (name)} value=(known) required; } }
            @if *needs_key { label { "API key for " (title) input type="password" name="key" autocomplete="off"; } }
            label { "Model at " (title) input name="model" id={"model-" (name)} placeholder="Its default, if it has one"; }
            div.buttons { button.primary { "Save" } }
        }
    }
}

pub(super) fn devices(tab: &Tab) -> Result<Markup> {
    let body = html! {
        p.dim { "Each of these can do all that you can. To add a phone, run " code { "nibiru app pair" } " on this machine." }
        ul.rows {
            @for device in tab.app.access.devices()? {
                li {
                    div.what {
                        p.title { (device.name) @if device.id == tab.device { " " span.state.accent { "this one" } } }
                        p.dim { (device.origin) " · paired " (ago(device.paired.into())) }
                    }
                    (button("revoke", &[("device", &device.id)], "Revoke", ""))
                }
            }
        }
        h2.group { "Display" }
        div.buttons {
            @for (theme, label) in [("", "Follow the system"), ("light", "Light"), ("dark", "Dark")] { button type="button" data-theme=(theme) { (label) } }
        }
    };
    Ok(page("Devices and display", body))
}
