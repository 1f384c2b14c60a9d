//! Checks the ID token that says who has signed in.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use serde_json::Value;

/// Allows for a clock that is a little fast.
const CLOCK_SKEW_SECONDS: f64 = 300.0;

pub(super) struct Identity {
    pub(super) subject: String,
    pub(super) email: Option<String>,
}

/// What a token for this sign-in must say.
pub(super) struct Claims<'a> {
    pub(super) issuer: &'a str,
    pub(super) client_id: &'a str,
    pub(super) nonce: &'a str,
}

/// `keys` is the issuer's JSON Web Key Set. An error says what is wrong with the token.
pub(super) fn verify(token: &str, keys: &Value, wanted: &Claims<'_>) -> Result<Identity, &'static str> {
    let claims = signed_claims(token, keys).ok_or("it is not signed with one of OpenAI's keys")?;
    let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
    let is_ours = audiences.iter().any(|audience| audience == wanted.client_id)
        && claims.get("azp").map_or(audiences.len() == 1, |party| party == wanted.client_id);
    if claims["iss"] != wanted.issuer {
        return Err("it is from another issuer");
    }
    if !is_ours {
        return Err("it is for another app");
    }
    if claims["nonce"] != wanted.nonce {
        return Err("it is for another sign-in");
    }
    if claims["exp"].as_f64().is_none_or(|end| end + CLOCK_SKEW_SECONDS < super::now() as f64) {
        return Err("it has expired by this machine's clock");
    }
    let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty()).ok_or("it names nobody")?;
    Ok(Identity { subject: subject.into(), email: claims["email"].as_str().map(Into::into) })
}

fn signed_claims(token: &str, keys: &Value) -> Option<Value> {
    let bytes = |text: &str| URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
    let json = |text: &str| serde_json::from_slice::<Value>(&bytes(text)?).ok();
    let (signed, signature) = token.rsplit_once('.')?;
    let (header, claims) = signed.split_once('.')?;
    let signature = bytes(signature)?;
    let is_signed_by = |key: &Value| {
        let key = RsaPublicKeyComponents { n: bytes(key["n"].as_str()?)?, e: bytes(key["e"].as_str()?)? };
        key.verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &signature).ok()
    };
    let is_signed = json(header)?["alg"] == "RS256"
        && keys["keys"].as_array()?.iter().any(|key| is_signed_by(key).is_some());
    json(claims).filter(|_| is_signed)
}
