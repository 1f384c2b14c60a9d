//! Tells the model of the errors that its changes bring in, and lets it ask language servers.

mod feedback;
mod originals;
mod servers;
mod tool;

pub(crate) use self::feedback::Feedback;
pub(crate) use self::originals::Originals;
pub(crate) use self::servers::LanguageServers;
pub(crate) use self::tool::LspTool;
