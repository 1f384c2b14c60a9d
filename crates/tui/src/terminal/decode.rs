//! Turns the terminal's bytes into keys and replies. crossterm's reader is not used because it takes
//! the answer to a colour query for typing, and blocks while it waits for other answers. termina's parser drops the terminal's
//! name and xterm's modified keys, and takes two quick presses of Esc for one.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const ESC: u8 = 0x1b;
/// No real key or reply is longer; past this, an unfinished sequence is dropped.
const MAX_SEQUENCE: usize = 512;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token {
    Key(KeyEvent),
    PasteStart,
    Focus(bool),
    Reply(Reply),
    Unknown,
}

/// An answer to one of the queries sent at the start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reply {
    Background {
        light: bool,
    },
    KittyKeys,
    Name(String),
    /// Every terminal gives this one, so no other is still to come.
    Last,
}

/// The first token and its length, or `None` when more bytes are needed.
pub(super) fn token(bytes: &[u8]) -> Option<(Token, usize)> {
    let found = match bytes {
        [] | [ESC] | [ESC, b'[' | b']' | b'O' | b'P'] => None,
        [ESC, b'[', rest @ ..] => control_sequence(rest).map(|(token, length)| (token, length + 2)),
        [ESC, b'O', last, ..] => Some((named_key(*last, KeyModifiers::NONE), 3)),
        [ESC, b']', b'0'..=b'9', ..] | [ESC, b'P', b'>', ..] => control_string(bytes),
        [ESC, ESC, ..] => Some((key(KeyCode::Esc, KeyModifiers::NONE), 1)),
        [ESC, rest @ ..] => character(rest).map(|(token, length)| (with_alt(token), length + 1)),
        _ => character(bytes),
    };
    found.or_else(|| (bytes.len() > MAX_SEQUENCE).then_some((Token::Unknown, bytes.len())))
}

/// What the start of a sequence means when the rest never comes.
pub(super) fn unfinished(bytes: &[u8]) -> Token {
    match bytes {
        [ESC] => key(KeyCode::Esc, KeyModifiers::NONE),
        [ESC, byte] if byte.is_ascii() => with_alt(typed(char::from(*byte))),
        _ => Token::Unknown,
    }
}

fn key(code: KeyCode, modifiers: KeyModifiers) -> Token {
    Token::Key(KeyEvent::new(code, modifiers))
}

fn with_alt(token: Token) -> Token {
    match token {
        Token::Key(event) => key(event.code, event.modifiers | KeyModifiers::ALT),
        other => other,
    }
}

fn character(bytes: &[u8]) -> Option<(Token, usize)> {
    let head = &bytes[..bytes.len().min(4)];
    if let Some(first) = head.utf8_chunks().next()?.valid().chars().next() {
        return Some((typed(first), first.len_utf8()));
    }
    Some((Token::Unknown, str::from_utf8(head).err()?.error_len()?))
}

fn typed(character: char) -> Token {
    let control = |letter: u8| key(KeyCode::Char(char::from(letter)), KeyModifiers::CONTROL);
    match character {
        '\r' => key(KeyCode::Enter, KeyModifiers::NONE),
        '\t' => key(KeyCode::Tab, KeyModifiers::NONE),
        '\x1b' => key(KeyCode::Esc, KeyModifiers::NONE),
        '\x7f' | '\x08' => key(KeyCode::Backspace, KeyModifiers::NONE),
        '\0' => control(b' '),
        '\x01'..='\x1a' => control(character as u8 + 0x60),
        '\x1c'..='\x1f' => control(character as u8 + 0x40),
        _ if character.is_control() => Token::Unknown,
        _ => key(KeyCode::Char(character), KeyModifiers::NONE),
    }
}

fn control_sequence(bytes: &[u8]) -> Option<(Token, usize)> {
    let end = bytes.iter().position(|byte| !(0x20..0x40).contains(byte))?;
    let parameters = str::from_utf8(&bytes[..end]).unwrap_or_default();
    let number = |index: usize| parameters.split(';').nth(index)?.split(':').next()?.parse::<u32>().ok();
    let modifiers = modifiers(number(1).unwrap_or(1));
    let token = match (bytes[end], number(0)) {
        (0..0x20 | 0x7f.., _) => return Some((Token::Unknown, end)),
        (b'u', None) if parameters.starts_with('?') => Token::Reply(Reply::KittyKeys),
        (b'c', None) if parameters.starts_with('?') => Token::Reply(Reply::Last),
        (b'u', Some(code)) => coded_key(code, modifiers),
        (b'~', Some(27)) => coded_key(number(2).unwrap_or(0), modifiers),
        (b'~', Some(200)) => Token::PasteStart,
        (b'~', Some(code)) => numbered_key(code, modifiers),
        (b'I', None) => Token::Focus(true),
        (b'O', None) => Token::Focus(false),
        (last, None | Some(1)) => named_key(last, modifiers),
        _ => Token::Unknown,
    };
    Some((token, end + 1))
}

fn modifiers(parameter: u32) -> KeyModifiers {
    let bits = parameter.saturating_sub(1);
    [KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL, KeyModifiers::SUPER]
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| bits >> bit & 1 == 1)
        .fold(KeyModifiers::NONE, |all, (_, one)| all | one)
}

fn named_key(last: u8, modifiers: KeyModifiers) -> Token {
    let code = match last {
        b'A' => KeyCode::Up,
        b'B' => KeyCode::Down,
        b'C' => KeyCode::Right,
        b'D' => KeyCode::Left,
        b'F' => KeyCode::End,
        b'H' => KeyCode::Home,
        b'M' => KeyCode::Enter,
        b'P'..=b'S' => KeyCode::F(last - b'P' + 1),
        b'Z' => return key(KeyCode::BackTab, KeyModifiers::SHIFT),
        _ => return Token::Unknown,
    };
    key(code, modifiers)
}

fn numbered_key(number: u32, modifiers: KeyModifiers) -> Token {
    const FUNCTION_KEYS: [u32; 12] = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24];
    let code = match number {
        1 | 7 => KeyCode::Home,
        2 => KeyCode::Insert,
        3 => KeyCode::Delete,
        4 | 8 => KeyCode::End,
        5 => KeyCode::PageUp,
        6 => KeyCode::PageDown,
        _ => match (1..).zip(FUNCTION_KEYS).find(|(_, code)| *code == number) {
            Some((index, _)) => KeyCode::F(index),
            None => return Token::Unknown,
        },
    };
    key(code, modifiers)
}

/// A key as the kitty and xterm protocols report it, made the same as its plain form.
fn coded_key(code: u32, modifiers: KeyModifiers) -> Token {
    use KeyCode::{Char, Delete, Down, End, Enter, Home, Insert, Left, PageDown, PageUp, Right, Up};
    const KEYPAD_START: u32 = 57399;
    let keypad = || {
        let digits = "0123456789./*-+".chars().map(Char);
        let moves = [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete];
        digits.chain([Enter, Char('='), Char(',')]).chain(moves).nth(code.checked_sub(KEYPAD_START)? as usize)
    };
    let is_shortcut = modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
    match char::from_u32(code).map(|letter| if is_shortcut { on_latin_layout(letter) } else { letter }) {
        Some('\t') if modifiers == KeyModifiers::SHIFT => key(KeyCode::BackTab, modifiers),
        Some('[') if modifiers == KeyModifiers::CONTROL => key(KeyCode::Esc, KeyModifiers::NONE),
        Some('-' | '/' | '_') if modifiers.contains(KeyModifiers::CONTROL) => typed('\x1f'),
        Some('\u{e000}'..='\u{f8ff}') => keypad().map_or(Token::Unknown, |code| key(code, modifiers)),
        Some(shifted) if modifiers == KeyModifiers::SHIFT && !shifted.is_control() => {
            typed(shifted.to_ascii_uppercase())
        }
        Some(character) => match typed(character) {
            Token::Key(plain) => key(plain.code, plain.modifiers | modifiers),
            other => other,
        },
        None => Token::Unknown,
    }
}

/// The letter on the same key of a US keyboard. With these protocols, a terminal no longer works that out itself.
fn on_latin_layout(letter: char) -> char {
    const LAYOUTS: [(&str, &str); 2] = [
        ("йцукенгшщзхъфывапролджэячсмитьбюіїєў", "qwertyuiop[]asdfghjkl;'zxcvbnm,.s]'o"),
        ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ];
    let mut keys = LAYOUTS.iter().flat_map(|(own, latin)| own.chars().zip(latin.chars()));
    keys.find(|(own, _)| letter.to_lowercase().eq([*own])).map_or(letter, |(_, latin)| latin)
}

fn control_string(bytes: &[u8]) -> Option<(Token, usize)> {
    let end = 2 + bytes[2..].iter().position(|byte| matches!(*byte, 0x07 | ESC))?;
    let length = end + if bytes[end] == ESC { 2 } else { 1 };
    bytes.get(length - 1)?;
    let text = String::from_utf8_lossy(&bytes[2..end]);
    let name = || text.strip_prefix(">|").map(|name| Reply::Name(name.to_owned()));
    Some((background(&text).or_else(name).map_or(Token::Unknown, Token::Reply), length))
}

fn background(reply: &str) -> Option<Reply> {
    let (_, channels) = reply.strip_prefix("11;rgb")?.split_once(':')?;
    let mut luma = 0.0;
    for (channel, weight) in channels.split('/').zip([0.299, 0.587, 0.114]) {
        luma += weight * f64::from(channel.chars().next()?.to_digit(16)?) / 15.0;
    }
    Some(Reply::Background { light: luma > 0.5 })
}
