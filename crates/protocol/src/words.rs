//! Numbers and texts, fit for a row on a screen.

use std::time::SystemTime;

/// "1 line", "2 lines".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A count of tokens in a few characters: 950, 1.2k, 85k, 3.4M.
pub fn tokens(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..9950 => format!("{:.1}k", count as f64 / 1e3),
        9950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn whole_seconds(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// The first `limit` characters of `text`, on one line.
pub fn start_of(text: &str, limit: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let start: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() { start + "…" } else { start }
}

/// Whether a reader would miss `c` or take it for a plain space, or it could steer a terminal.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
            | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// Spells out the characters that a reader would miss, or that could steer a terminal.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The fence is longer than any run of backticks inside.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// A letter or mark of Chinese, Japanese or Korean, where no space need come before a mention.
pub fn is_cjk(c: char) -> bool {
    is_cjk_punctuation(c)
        || matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}

/// No space follows these, so a mention may end at one.
pub fn is_cjk_punctuation(c: char) -> bool {
    is_cjk_stop(c) || "（）「」『』【】《》〈〉〔〕“”‘’…—".contains(c)
}

/// Unlike brackets, these are seldom in a file's name.
pub fn is_cjk_stop(c: char) -> bool {
    "，。、；：！？．｡､".contains(c)
}

/// How many items a list for the user or the model names.
const MAX_NAMED: usize = 20;

pub fn first_few(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = items.len().checked_sub(MAX_NAMED).filter(|&more| more > 0);
    items.take(MAX_NAMED).chain(more.map(|more| format!("{more} more"))).collect()
}

pub fn ago(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub fn cost(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "<$0.01".to_owned() } else { format!("${:.2}", usd.abs()) }
}

pub fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}
