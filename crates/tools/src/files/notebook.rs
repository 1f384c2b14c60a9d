//! A Jupyter notebook, with each cell's place in the text so that an edit leaves the others untouched.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) struct Notebook {
    pub(super) cells: Vec<Cell>,
    /// The place of the list of cells, brackets included.
    pub(super) list: Range<usize>,
    pub(super) language: String,
    /// Cells have ids from format 4.5 on.
    pub(super) has_ids: bool,
}

pub(super) struct Cell {
    /// Its own id, or `cell-N` by position.
    pub(super) id: String,
    /// A JSON object.
    pub(super) fields: Value,
    pub(super) place: Range<usize>,
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    nbformat: u32,
    #[serde(default)]
    nbformat_minor: u32,
}

impl Notebook {
    pub(super) fn parse(text: &str) -> serde_json::Result<Self> {
        let place = |raw: &RawValue| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + raw.get().len()
        };
        let outline: Outline = serde_json::from_str(text)?;
        let mut cells = Vec::new();
        for raw in serde_json::from_str::<Vec<&RawValue>>(outline.cells.get())? {
            let fields = Value::Object(nibiru_model::foreign_json::parse(raw.get().as_bytes())?);
            let id = fields["id"].as_str().map_or_else(|| format!("cell-{}", cells.len()), str::to_owned);
            cells.push(Cell { id, fields, place: place(raw) });
        }
        let metadata = &outline.metadata;
        let language =
            metadata["language_info"]["name"].as_str().or(metadata["kernelspec"]["language"].as_str());
        Ok(Self {
            cells,
            list: place(outline.cells),
            language: language.unwrap_or("python").to_owned(),
            has_ids: (outline.nbformat, outline.nbformat_minor) >= (4, 5),
        })
    }
}

impl Cell {
    pub(super) fn kind(&self) -> &str {
        self.fields["cell_type"].as_str().unwrap_or("code")
    }

    pub(super) fn source(&self) -> String {
        joined(&self.fields["source"])
    }
}

/// Notebooks store text as one string or as a list of lines.
pub(super) fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
