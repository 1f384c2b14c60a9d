//! A notebook's cells and their outputs, as the model is shown them.

use base64::prelude::{BASE64_STANDARD, Engine};
use nibiru_model::Content;
use nibiru_protocol::words::counted;
use serde_json::{Value, json};

use super::Request;
use crate::Output;
use crate::files::notebook::{Cell, Notebook, joined};
use crate::files::{clipped, image_content};

/// How much of one cell's printed output is shown.
const MAX_PRINTED_BYTES: usize = 4000;
const MAX_IMAGES: usize = 10;

pub(super) fn read(request: &Request, bytes: &[u8], notebook: &Notebook) -> Output {
    let (mut content, mut cells) = (Vec::new(), Vec::new());
    let mut room = request.room;
    let mut images_left = if request.context.sees_images { MAX_IMAGES } else { 0 };
    for cell in notebook.cells.iter().skip(request.first - 1).take(request.count) {
        let text = describe(cell);
        if text.len() > room && !cells.is_empty() {
            break;
        }
        content.push(Content::text(clipped(&text, room)));
        room = room.saturating_sub(text.len());
        let images: Vec<_> = outputs(cell).filter_map(image).take(images_left).collect();
        images_left -= images.len();
        content.extend(images);
        cells.push(json!({
            "cell_id": cell.id,
            "cellType": cell.kind(),
            "source": cell.source(),
            "language": notebook.language,
            "execution_count": cell.fields["execution_count"],
            "outputs": outputs(cell)
                .map(|output| json!({"output_type": output["output_type"], "text": printed(output)}))
                .collect::<Value>(),
        }));
    }

    let (total, next) = (notebook.cells.len(), request.first + cells.len());
    // Only a page's first cell can be clipped.
    let is_clipped =
        notebook.cells.get(request.first - 1).is_some_and(|cell| cell.source().len() > request.room);
    let shown = request.first + usize::from(is_clipped)..next;
    request.seen.saw_lines(request.path, Some(bytes), shown, next > total);
    if cells.is_empty() {
        content.push(Content::text(format!("[The notebook has {}.]", counted(total, "cell"))));
    } else if next <= total {
        content.push(Content::text(format!("[The notebook has {total} cells. Go on with offset {next}.]")));
    }
    let summary = counted(cells.len(), "cell");
    let structured =
        json!({"type": "notebook", "file": {"filePath": request.path.to_string_lossy(), "cells": cells}});
    Output { content, structured, summary, ..Output::default() }
}

fn describe(cell: &Cell) -> String {
    let printed = outputs(cell).map(printed).collect::<Vec<_>>().join("\n");
    let output = match &*printed {
        "" => String::new(),
        _ => format!("<output>\n{}\n</output>\n", clipped(&printed, MAX_PRINTED_BYTES)),
    };
    format!("<cell id=\"{}\" type=\"{}\">\n{}\n{output}</cell>\n", cell.id, cell.kind(), cell.source())
}

fn outputs(cell: &Cell) -> impl Iterator<Item = &Value> {
    cell.fields["outputs"].as_array().into_iter().flatten()
}

fn printed(output: &Value) -> String {
    let text = match output["output_type"].as_str() {
        Some("stream") => joined(&output["text"]),
        Some("error") => {
            let frames = output["traceback"].as_array().into_iter().flatten().map(joined);
            let headline = format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]));
            [headline].into_iter().chain(frames).collect::<Vec<_>>().join("\n")
        }
        _ => joined(&output["data"]["text/plain"]),
    };
    crate::shell::clean_terminal_output(text.trim_end().as_bytes())
}

fn image(output: &Value) -> Option<Content> {
    let data = output["data"].get("image/png").or(output["data"].get("image/jpeg"))?;
    image_content(&BASE64_STANDARD.decode(joined(data).replace(char::is_whitespace, "")).ok()?).ok()
}
