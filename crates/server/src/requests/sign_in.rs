//! Signing in through a browser, and signing out.

use nibiru_login::{Error, Method, SignIn};
use nibiru_protocol::request::{AwaitSignIn, BeginSignIn, ListCredentials, PasteAddress, SignOut};
use nibiru_protocol::{Notice, RequestError, Row};

use super::pending::Offer;
use super::{Context, Outcome, failed};

pub(crate) async fn begin(BeginSignIn { provider }: BeginSignIn, context: Context) -> Outcome<BeginSignIn> {
    let method = Method::of(&provider).ok_or_else(|| failed(format!("{provider} has no sign-in.")))?;
    let (sign_in, paste) = SignIn::begin(method, &context.config).await.map_err(failed)?;
    let url = sign_in.url.clone();
    Ok((context.pending.hold(Offer::SignIn { sign_in: Some(Box::new(sign_in)), paste }), url))
}

pub(crate) fn paste(
    PasteAddress { token, address }: PasteAddress,
    context: &Context,
) -> Outcome<PasteAddress> {
    let submit = |offer: &mut Offer| {
        if let Offer::SignIn { paste, .. } = offer { Some(paste.submit(&address)) } else { None }
    };
    context.pending.with(token, submit)?.map_err(failed)
}

pub(crate) async fn finish(request: AwaitSignIn, context: Context) -> Outcome<AwaitSignIn> {
    let take =
        |offer: &mut Offer| if let Offer::SignIn { sign_in, .. } = offer { sign_in.take() } else { None };
    let sign_in = context.pending.with(request.token, take)?;
    // A client that detaches must cancel it.
    drop(context);
    match sign_in.finish().await {
        Ok(signed_in) => Ok(signed_in.lines),
        Err(Error::Cancelled) => Err(RequestError::Cancelled),
        Err(error) => Err(failed(error)),
    }
}

pub(crate) fn credentials(_: ListCredentials, context: &Context) -> Outcome<ListCredentials> {
    let stored = nibiru_login::stored(&context.config).map_err(failed)?;
    Ok(stored
        .iter()
        .map(|credential| Row::new(credential.name.clone(), &credential.name).detail(&credential.detail))
        .collect())
}

pub(crate) async fn sign_out(request: SignOut, Context { config, .. }: Context) -> Outcome<SignOut> {
    let stored = nibiru_login::stored(&config).map_err(failed)?;
    let credential = stored
        .iter()
        .find(|credential| credential.name == request.name)
        .ok_or_else(|| failed("That is no longer stored."))?;
    credential.sign_out(&config).await.map(Notice::info).map_err(failed)
}
