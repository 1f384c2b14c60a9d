//! What stands in a secret's place.

use std::ops::Range;

const END: &str = ", hidden by nibiru]";
const MAX_LABEL_BYTES: usize = 100;

pub(crate) const API_KEY: &str = "an API key";
pub(crate) const PASSWORD: &str = "a password";

pub(crate) fn mask(label: &str) -> String {
    let label = match label {
        API_KEY | PASSWORD => label.to_owned(),
        name => name.replace(|c| !is_name_character(c), "_"),
    };
    format!("[{}{END}", &label[..label.floor_char_boundary(MAX_LABEL_BYTES)])
}

pub fn masks_in(text: &str) -> impl Iterator<Item = &str> {
    places_of_masks(text).map(|place| &text[place])
}

pub(crate) fn places_of_masks(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memmem::find_iter(text.as_bytes(), END).filter_map(|end| {
        let from = end.saturating_sub(MAX_LABEL_BYTES + 1);
        let start = from + memchr::memrchr3(b'[', b']', b'\n', &text.as_bytes()[from..end])?;
        let label = &text[start + 1..end];
        (text.as_bytes()[start] == b'['
            && (label.chars().all(is_name_character) || [API_KEY, PASSWORD].contains(&label)))
        .then_some(start..end + END.len())
    })
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}
