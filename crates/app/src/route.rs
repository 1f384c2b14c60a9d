//! The address of a view: what follows the `#`.

use std::collections::BTreeMap;
use std::fmt;

use url::form_urlencoded;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Route {
    pub path: String,
    query: BTreeMap<String, String>,
}

impl Route {
    pub(crate) fn parse(text: &str) -> Self {
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        Self {
            path: path.trim_matches(['#', '/']).into(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        }
    }

    /// One of a session's pages. The conversation's name is empty.
    pub(crate) fn of_session(id: &str, page: &str) -> Self {
        Self::parse(&format!("s/{id}/{page}"))
    }

    /// The session's id, and its page.
    pub(crate) fn session(&self) -> Option<(&str, &str)> {
        let rest = self.path.strip_prefix("s/")?;
        Some(rest.split_once('/').unwrap_or((rest, "")))
    }

    /// Empty if it is not there.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// An empty value takes it out.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut route = self.clone();
        route.query.insert(name.into(), value.to_string());
        route.query.retain(|_, value| !value.is_empty());
        route
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(f, "#/{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

impl maud::Render for Route {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}
