//! Works out what a rename makes of each file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::server::{Server, path_of};
use super::{Error, Place, documents};
use crate::Revision;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    range: Range,
    new_text: String,
}

#[derive(Deserialize)]
struct Range {
    start: Position,
    end: Position,
}

#[derive(Deserialize)]
struct Position {
    line: usize,
    character: usize,
}

impl Server {
    pub(super) async fn rename(&self, place: &Place, name: &str) -> Result<Vec<Revision>, Error> {
        let text = self.open(&place.path)?;
        self.open_users(place, &text).await?;
        let mut params = place.params(&text)?;
        params["newName"] = name.into();
        let answer = self.rpc.request("textDocument/rename", params).await?;
        let unfit =
            || Error::Refused("its edits do not fit the files, or move some, so none was made".into());
        let revise = |(path, edits): (PathBuf, Vec<TextEdit>)| {
            let before = documents::read(&path)?;
            Some(Revision { after: Some(apply(&before, &edits)?), before: Some(before), path })
        };
        edits_by_file(&answer)
            .ok_or_else(unfit)?
            .into_iter()
            .map(|edits| revise(edits).ok_or_else(unfit))
            .collect()
    }
}

fn edits_by_file(answer: &Value) -> Option<BTreeMap<PathBuf, Vec<TextEdit>>> {
    let lists: Vec<(Value, &Value)> = match answer["documentChanges"].as_array() {
        Some(changes) => changes.iter().map(|it| (it["textDocument"]["uri"].clone(), &it["edits"])).collect(),
        None => answer["changes"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(uri, edits)| (uri.as_str().into(), edits))
            .collect(),
    };
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (uri, edits) in lists {
        by_file.entry(path_of(&uri)?).or_default().extend(Vec::<TextEdit>::deserialize(edits).ok()?);
    }
    Some(by_file)
}

/// `None` if edits overlap, or lie outside the text.
fn apply(text: &str, edits: &[TextEdit]) -> Option<String> {
    let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset = |position: &Position| {
        let (start, mut units) = (*starts.get(position.line)?, 0);
        let line = text[start..].lines().next().unwrap_or_default();
        let is_there = |(_, c): &(usize, char)| {
            units += c.len_utf16();
            units > position.character
        };
        Some(start + line.char_indices().find(is_there).map_or(line.len(), |(at, _)| at))
    };
    let placed =
        edits.iter().map(|edit| Some((offset(&edit.range.start)?, offset(&edit.range.end)?, &edit.new_text)));
    let mut placed = placed.collect::<Option<Vec<_>>>()?;
    placed.sort_by_key(|(start, ..)| *start);
    placed.dedup();
    let (mut revised, mut copied) = (String::new(), 0);
    for (start, end, new) in placed {
        revised.extend([text.get(copied..start).filter(|_| start <= end)?, new]);
        copied = end;
    }
    Some(revised + &text[copied..])
}
