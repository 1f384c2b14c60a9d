//! The NotebookEdit tool.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::clipped;
use super::notebook::Notebook;
use super::rewrite::{Current, Draft, Rewrite, copy_of};
use super::splice::TextFile;
use crate::Failure;

const MAX_LISTED_BYTES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct NotebookEdit {
    notebook_path: String,
    new_source: Option<String>,
    /// An insert goes after this cell, or first without one
    cell_id: Option<String>,
    /// Needed to insert
    cell_type: Option<CellType>,
    #[serde(default)]
    edit_mode: Mode,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CellType {
    Code,
    Markdown,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Replace,
    Insert,
    Delete,
}

impl Rewrite for NotebookEdit {
    const NAME: &str = "NotebookEdit";
    const IS_RARELY_USED: bool = true;
    const DESCRIPTION: &str = include_str!("../../prompts/NotebookEdit.md");

    fn check(&self) -> Result<(), Failure> {
        Err(match self.edit_mode {
            Mode::Insert if self.cell_type.is_none() => "`cell_type` is needed to insert a cell.",
            Mode::Replace | Mode::Delete if self.cell_id.is_none() => {
                "`cell_id` is needed. Read shows the ids."
            }
            Mode::Replace | Mode::Insert if self.new_source.is_none() => "`new_source` is needed.",
            _ => return Ok(()),
        }
        .into())
    }

    fn path(&self) -> &str {
        &self.notebook_path
    }

    fn draft(&self, current: &Current) -> Result<Option<Draft>, Failure> {
        let Some(old) = current.bytes.as_deref().map(TextFile::new) else { return Ok(None) };
        if self.edit_mode != Mode::Insert {
            current.require_fresh("the edit")?;
        }
        let notebook = Notebook::parse(&old.text).map_err(|error| {
            format!("{} is not a valid notebook: {error}. Fix its JSON with Edit.", self.notebook_path)
        })?;
        let index = self.cell_id.as_deref().map(|id| find(&notebook, id)).transpose()?;
        let target = index.filter(|_| self.edit_mode != Mode::Insert).map(|index| &notebook.cells[index]);
        let layout = Layout::of(&old.text, &notebook);

        let mut fields = target.map_or_else(|| blank_cell(&notebook, &old.text), |cell| cell.fields.clone());
        self.fill(&mut fields);
        let (verb, (place, text)) = match (self.edit_mode, index) {
            (Mode::Replace, Some(index)) => {
                ("Replaced", (notebook.cells[index].place.clone(), layout.cell(&fields)))
            }
            (Mode::Delete, Some(index)) => ("Deleted", deletion(&notebook, index)),
            (_, after) => ("Inserted", layout.insertion(&notebook, after, &fields)),
        };
        let bytes = old.splice_lines(&[(place, text.into())])?;

        let id = match (target, fields["id"].as_str()) {
            (Some(cell), _) => cell.id.clone(),
            (None, Some(id)) => id.to_owned(),
            (None, None) => format!("cell-{}", index.map_or(0, |index| index + 1)),
        };
        let mut structured = json!({
            "new_source": self.new_source.as_deref().unwrap_or_default(),
            "cell_id": id,
            "cell_type": fields["cell_type"],
            "language": notebook.language,
            "edit_mode": self.edit_mode,
            "notebook_path": current.path.to_string_lossy(),
            "original_file": copy_of(&old.text),
            "updated_file": copy_of(&old.encoding.decode(&bytes)),
        });
        if let Some(cell) = target {
            structured["old_source"] = cell.source().into();
        }
        Ok(Some(Draft { bytes, message: format!("{verb} cell {id} in {}.", self.notebook_path), structured }))
    }
}

impl NotebookEdit {
    /// Sets a cell's source and type, leaving exactly the fields that the type allows.
    fn fill(&self, cell: &mut Value) {
        let source = self.new_source.as_deref().unwrap_or_default();
        cell["source"] = source.split_inclusive('\n').collect();
        if let Some(kind) = self.cell_type {
            cell["cell_type"] = json!(kind);
        }
        let is_code = cell["cell_type"] == "code";
        if is_code {
            cell["execution_count"] = Value::Null;
            cell["outputs"] = json!([]);
        }
        let foreign: &[&str] = if is_code { &["attachments"] } else { &["execution_count", "outputs"] };
        if let Some(fields) = cell.as_object_mut() {
            fields.retain(|name, _| !foreign.contains(&name.as_str()));
        }
    }
}

fn find(notebook: &Notebook, id: &str) -> Result<usize, Failure> {
    let by_position =
        || id.trim_start_matches("cell-").parse().ok().filter(|&index| index < notebook.cells.len());
    notebook.cells.iter().position(|cell| cell.id == id).or_else(by_position).ok_or_else(|| {
        let ids: Vec<_> = notebook.cells.iter().map(|cell| cell.id.as_str()).collect();
        format!("There is no cell {id}. The cells are: [{}].", clipped(&ids.join(", "), MAX_LISTED_BYTES))
            .into()
    })
}

/// Its fields are in Jupyter's order, and its id depends only on the notebook, so that a preview is exact.
fn blank_cell(notebook: &Notebook, text: &str) -> Value {
    let mut cell =
        json!({"cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": []});
    if notebook.has_ids {
        cell["id"] = blake3::hash(text.as_bytes()).to_hex()[..8].into();
        cell.sort_all_objects();
    }
    cell
}

fn deletion(notebook: &Notebook, index: usize) -> (Range<usize>, String) {
    let cells = &notebook.cells;
    match (index.checked_sub(1), cells.get(index + 1)) {
        (_, Some(next)) => (cells[index].place.start..next.place.start, String::new()),
        (Some(previous), None) => (cells[previous].place.end..cells[index].place.end, String::new()),
        (None, None) => (notebook.list.clone(), "[]".into()),
    }
}

/// One level of the file's indentation; empty if it is all on one line.
struct Layout<'a>(&'a str);

impl<'a> Layout<'a> {
    fn of(text: &'a str, notebook: &Notebook) -> Self {
        let line = text[..notebook.list.start].rsplit_once('\n').map_or("", |(_, line)| line);
        Self(&line[..line.len() - line.trim_start().len()])
    }

    fn line_break(&self, depth: usize) -> String {
        if self.0.is_empty() { String::new() } else { format!("\n{}", self.0.repeat(depth)) }
    }

    fn cell(&self, fields: &Value) -> String {
        let pretty = format!("{fields:#}");
        let lines = pretty.lines().enumerate().map(|(index, line)| {
            let text = line.trim_start_matches(' ');
            if index == 0 {
                text.to_owned()
            } else {
                self.line_break(2 + (line.len() - text.len()) / 2) + text
            }
        });
        lines.collect()
    }

    fn insertion(&self, notebook: &Notebook, after: Option<usize>, fields: &Value) -> (Range<usize>, String) {
        let (cell, gap) = (self.cell(fields), self.line_break(2));
        match (after.map(|index| notebook.cells[index].place.end), notebook.cells.first()) {
            (Some(end), _) => (end..end, format!(",{gap}{cell}")),
            (None, Some(first)) => (first.place.start..first.place.start, format!("{cell},{gap}")),
            (None, None) => (notebook.list.clone(), format!("[{gap}{cell}{}]", self.line_break(1))),
        }
    }
}
