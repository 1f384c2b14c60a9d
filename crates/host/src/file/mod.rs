//! Byte-exact reading and crash-safe writing. All of it blocks, and no error repeats the path: callers name it.

mod change;
mod claim;
mod encoding;
mod lock;
mod names;
mod read;
mod staged;
mod version;
mod watch;
mod write;

pub use change::{ChangeKind, FileChange, Hunk};
pub use encoding::{Encoding, decode, is_binary, with_plain_line_ends};
pub use lock::Lock;
pub use names::shown;
#[doc(hidden)]
pub use names::{REPOSITORY_FOLDERS, located, shown_briefly};
pub use read::{open, read, read_text};
pub(crate) use staged::put_in_place;
pub use staged::remove_staged;
#[doc(hidden)]
pub use write::unless_missing;
pub use write::{create_private_dir, real_path, update, update_private, write, write_private};

pub use claim::Claim;
pub use version::{Version, Versions};
pub use watch::FolderWatch;
