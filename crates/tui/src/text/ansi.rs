//! Reads the output of the user's status-line command.

use super::style::ATTRIBUTES;
use super::{Color, Line, Span, Style, Theme};
use nibiru_host::escapes::{self, Params, Token};

/// The lines of `output` with their colours, attributes and links. Every other sequence is dropped.
pub fn parse_ansi(output: &str, theme: &Theme) -> Vec<Line> {
    let (mut style, mut link) = (Style::PLAIN, String::new());
    let mut lines = Vec::new();
    for text in output.lines() {
        let mut line = Line::default();
        escapes::scan(text.as_bytes(), |token| match token {
            Token::Text(text) | Token::Unclosed(text) => {
                line.push_span(
                    &Span::new(String::from_utf8_lossy(text), theme.fit(style)).linked(if theme.plain {
                        ""
                    } else {
                        &link
                    }),
                );
            }
            Token::Control { action: 'm', params } => apply(params, &mut style),
            Token::Command([b'8', b';', rest @ ..]) => {
                link = String::from_utf8_lossy(rest).split_once(';').map_or("", |(_, url)| url).to_owned()
            }
            _ => {}
        });
        lines.push(line);
    }
    lines
}

fn apply(params: &Params, style: &mut Style) {
    let mut fields = params.iter();
    while let Some([code, parts @ ..]) = fields.next() {
        let Ok(code) = u8::try_from(*code) else { continue };
        match code {
            0 => *style = Style::PLAIN,
            30..=37 => style.fg = Color::Indexed(code - 30),
            40..=47 => style.bg = Color::Indexed(code - 40),
            90..=97 => style.fg = Color::Indexed(code - 82),
            100..=107 => style.bg = Color::Indexed(code - 92),
            39 => style.fg = Color::Default,
            49 => style.bg = Color::Default,
            38 | 48 | 58 => {
                // The colon form may name a colour space before the red.
                let color = match parts {
                    [] => color(fields.by_ref().flatten()),
                    [kind, _, rest @ ..] if rest.len() == 3 => color([kind].into_iter().chain(rest)),
                    parts => color(parts.iter()),
                };
                match (code, color) {
                    (38, Some(color)) => style.fg = color,
                    (48, Some(color)) => style.bg = color,
                    _ => {}
                }
            }
            _ => {
                for (attribute, on, off) in ATTRIBUTES {
                    if code == off || (code == on && parts == [0]) {
                        style.attributes &= !attribute;
                    } else if code == on {
                        style.attributes |= attribute;
                    }
                }
            }
        }
    }
}

fn color<'a>(mut fields: impl Iterator<Item = &'a u16>) -> Option<Color> {
    let mut next = || u8::try_from(*fields.next()?).ok();
    match next()? {
        5 => Some(Color::Indexed(next()?)),
        2 => Some(Color::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}
