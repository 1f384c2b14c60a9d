//! Chooses the images that go when a request cannot hold them all.
//!
//! The oldest go, and half at once, because each removal costs the prompt cache.

use nibiru_model::{Content, MAX_IMAGES, Message};
use nibiru_session::{Conversation, EntryId, Record};

use crate::text::bytes_in;

const NOTICE: &str = "[An image or document was here. It was removed, with the other oldest ones, because the \
    request could not hold them all. Read it again if you still need it.]";

/// The images and documents of one message.
struct Media {
    entry: EntryId,
    images: usize,
    parts: usize,
    bytes: usize,
    /// The model has replied since.
    was_seen: bool,
}

pub(crate) struct Removal {
    entries: Vec<EntryId>,
    parts: usize,
    cause: String,
}

impl Removal {
    /// For a conversation with more images than a request may have.
    pub(crate) fn by_count(conversation: &Conversation) -> Option<Self> {
        let all = media_of(conversation);
        let mut left: usize = all.iter().map(|media| media.images).sum();
        if left <= MAX_IMAGES {
            return None;
        }
        let mut removal = Self::new(format!("a request holds at most {MAX_IMAGES} images"));
        for media in all.iter().filter(|media| media.images > 0) {
            let room = if media.was_seen { MAX_IMAGES / 2 } else { MAX_IMAGES };
            if left <= room || left == media.images && !media.was_seen {
                break;
            }
            left -= media.images;
            removal.add(media);
        }
        (removal.parts > 0).then_some(removal)
    }

    /// For a request that the provider found too large. `None` if it is mostly text.
    pub(crate) fn by_size(conversation: &Conversation) -> Option<Self> {
        let all = media_of(conversation);
        let total: usize = all.iter().map(|media| media.bytes).sum();
        if total <= bytes_in(conversation.tokens()) {
            return None;
        }
        let mut removal = Self::new("the provider found the request too large".into());
        let mut left = total;
        for media in &all {
            // The newest gets a try on its own.
            if left <= total / 2 || left == media.bytes && removal.parts > 0 {
                break;
            }
            left -= media.bytes;
            removal.add(media);
        }
        Some(removal)
    }

    /// For the user.
    pub(crate) fn describe(&self) -> String {
        let what = match self.parts {
            1 => "The oldest image or document was".to_owned(),
            parts => format!("The {parts} oldest images or documents were"),
        };
        format!("{what} removed from the model's context, because {}.", self.cause)
    }

    pub(crate) fn into_record(self) -> Record {
        Record::SetAside { entries: self.entries, cause: self.cause, notice: Some(NOTICE.into()) }
    }

    fn new(cause: String) -> Self {
        Self { entries: Vec::new(), parts: 0, cause }
    }

    fn add(&mut self, media: &Media) {
        self.entries.push(media.entry);
        self.parts += media.parts;
    }
}

/// For the user, if one message has more images than a request can hold.
pub(crate) fn overflow(conversation: &Conversation) -> Option<String> {
    let images = media_of(conversation).last().filter(|media| media.images > MAX_IMAGES)?.images;
    Some(format!("A message has {images} images, and the model gets only the first {MAX_IMAGES}."))
}

/// Oldest first.
fn media_of(conversation: &Conversation) -> Vec<Media> {
    let messages = conversation.messages();
    let last_reply = conversation.last_reply();
    let mut all = Vec::new();
    for (index, (message, origin)) in messages.iter().zip(conversation.origins()).enumerate() {
        let (Message::User { content } | Message::Result { content, .. }) = message else { continue };
        let was_seen = last_reply.is_some_and(|reply| index < reply);
        let mut media = Media { entry: origin.entry, images: 0, parts: 0, bytes: 0, was_seen };
        for part in content {
            if let Content::Image(file) | Content::Document(file) = part {
                media.images += usize::from(matches!(part, Content::Image(_)));
                media.parts += 1;
                media.bytes += file.data.len();
            }
        }
        if media.parts > 0 {
            all.push(media);
        }
    }
    all
}
