//! Questions about a symbol, answered with places and their source lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::server::{Server, path_of, uri};
use super::{Error, documents};
use crate::excerpt;

const MAX_PLACES: usize = 200;
const LINE_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    GoToDefinition,
    FindReferences,
    Hover,
    DocumentSymbol,
    WorkspaceSymbol,
    GoToImplementation,
    PrepareCallHierarchy,
    IncomingCalls,
    OutgoingCalls,
    Rename,
}

/// A symbol in a file: by its name, by its position, or by its name on a line. Numbers start at 1.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub character: Option<usize>,
    pub symbol: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Query {
    pub operation: Operation,
    /// For [`Operation::WorkspaceSymbol`], its `symbol` is what to look for.
    pub place: Place,
}

impl Server {
    pub(super) async fn navigate(
        &self,
        query: &Query,
        is_shown: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<String, Error> {
        let (place, ask) = (&query.place, |method, params| self.rpc.request(method, params));
        let text = self.open(&place.path)?;
        let at = || place.params(&text);
        if matches!(
            query.operation,
            Operation::FindReferences | Operation::IncomingCalls | Operation::GoToImplementation
        ) {
            self.open_users(place, &text).await?;
        }
        let answer = match query.operation {
            Operation::Hover => {
                let said = hover_text(&ask("textDocument/hover", at()?).await?["contents"]);
                return Ok(if said.is_empty() { "The server knows nothing about it.".into() } else { said });
            }
            Operation::GoToDefinition => ask("textDocument/definition", at()?).await?,
            Operation::GoToImplementation => ask("textDocument/implementation", at()?).await?,
            Operation::FindReferences => {
                let mut params = at()?;
                params["context"] = json!({"includeDeclaration": true});
                ask("textDocument/references", params).await?
            }
            Operation::DocumentSymbol => {
                ask("textDocument/documentSymbol", json!({"textDocument": {"uri": uri(&place.path)}})).await?
            }
            Operation::WorkspaceSymbol => {
                ask("workspace/symbol", json!({"query": place.symbol.as_deref().unwrap_or_default()})).await?
            }
            Operation::PrepareCallHierarchy | Operation::IncomingCalls | Operation::OutgoingCalls => {
                let items = ask("textDocument/prepareCallHierarchy", at()?).await?;
                match (query.operation, items.get(0)) {
                    (Operation::IncomingCalls, Some(item)) => {
                        ask("callHierarchy/incomingCalls", json!({"item": item})).await?
                    }
                    (Operation::OutgoingCalls, Some(item)) => {
                        ask("callHierarchy/outgoingCalls", json!({"item": item})).await?
                    }
                    _ => items,
                }
            }
            Operation::Rename => return Err(Error::Invalid("A rename is not a query.".into())),
        };
        let mut found = Vec::new();
        collect(&answer, &place.path, &mut found);
        found.retain(|(path, _)| is_shown(path));
        found.sort();
        found.dedup();
        Ok(self.list(&found))
    }

    /// Brings the server up to date, and gives the file's text.
    pub(super) fn open(&self, path: &Path) -> Result<String, Error> {
        let text = documents::read(path)
            .ok_or_else(|| Error::Invalid(format!("{} is missing or too large.", path.display())))?;
        self.catch_up();
        self.show(path, &text);
        Ok(text)
    }

    /// A server that indexes in the background knows at first only the files that are open.
    pub(super) async fn open_users(&self, place: &Place, text: &str) -> Result<(), Error> {
        let (line, before) = place.find(text).map_err(Error::Invalid)?;
        let line = text.lines().nth(line).unwrap_or_default();
        let name = line[before.trim_end_matches(is_of_name).len()..].split(|c| !is_of_name(c)).next();
        let names: Vec<_> = name.filter(|name| !name.is_empty()).map(String::from).into_iter().collect();
        let (root, definition) = (self.root.clone(), self.definition.clone());
        let search =
            move || crate::files_mentioning(&names, &root, |path| definition.language_of(path).is_some());
        for path in tokio::task::spawn_blocking(search).await.unwrap_or_default() {
            if let Some(text) = documents::read(&path) {
                self.show(&path, &text);
            }
        }
        Ok(())
    }

    fn list(&self, found: &[(PathBuf, usize)]) -> String {
        let (mut texts, mut lines) = (HashMap::new(), Vec::new());
        for (path, line) in found.iter().take(MAX_PLACES) {
            let text = texts.entry(path).or_insert_with(|| documents::read(path).unwrap_or_default());
            let source = excerpt(text.lines().nth(*line).unwrap_or_default(), LINE_BYTES);
            lines.push(format!(
                "{}:{}: {source}",
                path.strip_prefix(&self.root).unwrap_or(path).display(),
                line.saturating_add(1)
            ));
        }
        match found.len() {
            0 => "Nothing was found.".into(),
            count if count > MAX_PLACES => format!("{}\nand {} more", lines.join("\n"), count - MAX_PLACES),
            _ => lines.join("\n"),
        }
    }
}

impl Place {
    /// The protocol counts from 0, and columns in UTF-16.
    pub(super) fn params(&self, text: &str) -> Result<Value, Error> {
        let (line, before) = self.find(text).map_err(Error::Invalid)?;
        let position = json!({"line": line, "character": before.encode_utf16().count()});
        Ok(json!({"textDocument": {"uri": uri(&self.path)}, "position": position}))
    }

    /// The line's index, and its text before the symbol.
    fn find<'a>(&self, text: &'a str) -> Result<(usize, &'a str), String> {
        let (lines, given): (Vec<_>, _) =
            (text.lines().collect(), self.line.map(|line| line.saturating_sub(1)));
        let Some(symbol) = self.symbol.as_deref().filter(|symbol| !symbol.is_empty()) else {
            let (index, character) =
                given.zip(self.character).ok_or("Give `symbol`, or `line` and `character`.")?;
            let line = lines.get(index).ok_or(format!("The file has only {} lines.", lines.len()))?;
            let end = line.char_indices().nth(character.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
            return Ok((index, &line[..end]));
        };
        // Of `Cart.total`, the last part is meant.
        let name = symbol.rsplit(['.', ':']).next().unwrap_or(symbol);
        let on = |index: usize| Some((index, before_word(lines.get(index)?, name)?));
        if let Some(index) = given {
            return on(index).ok_or(format!("`{name}` is not on line {}.", index + 1));
        }
        // A guess between two of one name could rename the wrong one.
        let declared = crate::outline::declarations_of(&self.path, text, name);
        if let [first, second, ..] = declared[..] {
            return Err(format!(
                "`{name}` is declared on lines {} and {}. Give `line` too.",
                first + 1,
                second + 1
            ));
        }
        declared.into_iter().chain(0..lines.len()).find_map(on).ok_or(format!("`{name}` is not in the file."))
    }
}

fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn before_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    let stands_alone =
        |at: &usize| !line[..*at].ends_with(is_of_name) && !line[at + word.len()..].starts_with(is_of_name);
    line.match_indices(word).map(|(at, _)| at).find(stands_alone).map(|at| &line[..at])
}

/// Gathers the file and the line's index from each of the protocol's shapes for a place.
fn collect(answer: &Value, file: &Path, found: &mut Vec<(PathBuf, usize)>) {
    if let Some(items) = answer.as_array() {
        return items.iter().for_each(|item| collect(item, file, found));
    }
    let item = ["location", "from", "to"].iter().find_map(|field| answer.get(field)).unwrap_or(answer);
    let path = ["uri", "targetUri"]
        .iter()
        .find_map(|field| path_of(&item[field]))
        .unwrap_or_else(|| file.to_owned());
    let own_range =
        ["targetSelectionRange", "selectionRange", "range"].iter().find_map(|field| item.get(field));
    let calls = answer.get("from").and(answer["fromRanges"].as_array()).into_iter().flatten();
    let lines = own_range.into_iter().chain(calls).filter_map(|range| range["start"]["line"].as_u64());
    found.extend(lines.map(|line| (path.clone(), line as usize)));
    if let Some(children) = item.get("children") {
        collect(children, file, found);
    }
}

fn hover_text(contents: &Value) -> String {
    match contents {
        Value::Array(parts) => parts.iter().map(hover_text).collect::<Vec<_>>().join("\n"),
        other => other.as_str().or(other["value"].as_str()).unwrap_or_default().trim().into(),
    }
}
