//! What a client needs done before it can send a draft.

use super::failed;
use base64::prelude::{BASE64_STANDARD, Engine};
use nibiru_protocol::request::PrepareImages;

use super::{Context, Outcome};

pub(crate) fn prepare_images(request: PrepareImages, _: &Context) -> Outcome<PrepareImages> {
    let prepare = |image: &String| {
        nibiru_tools::files::image_content(&BASE64_STANDARD.decode(image).map_err(failed)?).map_err(failed)
    };
    request.images.iter().map(prepare).collect()
}
