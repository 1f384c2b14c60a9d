//! The user's own words, as they come through a compaction.

use nibiru_session::Typed;

use crate::text::clip;

/// A message is left out whole rather than cut to less than this.
const SHORTEST_CLIP: usize = 600;
/// About what each message costs besides its text.
const FRAMING: usize = 32;
/// Past this many gaps, one line names them all.
const MAX_GAPS_NAMED: usize = 20;

/// Every message, in order. Past `budget` bytes long ones shrink first, and then the longest are left out:
/// a short message is cheap, and is the likeliest to be a standing instruction.
pub(super) fn quote(typed: &[Typed], budget: usize) -> String {
    let cost = |message: &Typed, cap: usize| FRAMING + message.text.len().min(cap + 4 * FRAMING);
    let total = |cap: usize| typed.iter().map(|message| cost(message, cap)).sum::<usize>();
    let mut cap = budget.max(SHORTEST_CLIP);
    while cap > SHORTEST_CLIP && total(cap) > budget {
        cap = (cap * 9 / 10).max(SHORTEST_CLIP);
    }

    // The newest message is the task at hand, so it goes last of all. Of equals, the older goes first.
    let mut by_length: Vec<_> = (0..typed.len().saturating_sub(1)).collect();
    by_length.sort_by_key(|&index| std::cmp::Reverse(typed[index].text.len()));
    let (mut kept, mut size) = (vec![true; typed.len()], total(cap));
    for index in by_length {
        if size <= budget {
            break;
        }
        kept[index] = false;
        size -= cost(&typed[index], cap);
    }

    let mut parts = Vec::new();
    for (number, message) in (1..).zip(typed).filter(|(number, _)| kept[number - 1]) {
        let text = clip(&message.text, cap + 3 * FRAMING);
        let cut = if text.len() < message.text.len() {
            format!(" cut=\"Recall `message {number}`\"")
        } else {
            String::new()
        };
        parts.push(format!("<message n=\"{number}\"{cut}>\n{text}\n</message>"));
    }
    parts.extend(
        gaps(&kept).map(|gaps| format!("Left out for room: {gaps}. Recall `message N` returns one.")),
    );
    parts.join("\n")
}

fn gaps(kept: &[bool]) -> Option<String> {
    let (mut ranges, mut next) = (Vec::new(), 1);
    for run in kept.chunk_by(|a, b| a == b) {
        match run {
            [false] => ranges.push(next.to_string()),
            [false, ..] => ranges.push(format!("{next}-{}", next + run.len() - 1)),
            _ => {}
        }
        next += run.len();
    }
    match ranges.len() {
        0 => None,
        1..=MAX_GAPS_NAMED => Some(format!("messages {}", ranges.join(", "))),
        _ => Some(format!("each message from 1 to {} that is not above", kept.len())),
    }
}
