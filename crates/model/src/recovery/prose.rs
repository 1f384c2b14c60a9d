//! Walks Markdown past its code, where a tag is an example and not an act.

pub(super) struct Prose<'a> {
    text: &'a [u8],
    at: usize,
    line_is_blank: bool,
    has_text: bool,
    /// A blank line has followed some text, and all lines since have been indented.
    may_be_indented_code: bool,
    /// The character and the length of the run that opened the code we are in.
    fence: Option<(u8, usize)>,
    span: Option<usize>,
}

impl<'a> Prose<'a> {
    pub(super) fn new(text: &'a str, at: usize) -> Self {
        Self {
            text: text.as_bytes(),
            at,
            line_is_blank: true,
            has_text: false,
            may_be_indented_code: false,
            fence: None,
            span: None,
        }
    }

    /// The offset of the next `<` outside code blocks and code spans.
    pub(super) fn next_tag(&mut self) -> Option<usize> {
        loop {
            let (at, byte) = (self.at, *self.text.get(self.at)?);
            self.at += 1;
            match byte {
                b'\n' => self.start_line(),
                b' ' | b'\t' | b'\r' => {}
                _ => {
                    if matches!(byte, b'`' | b'~') {
                        self.at += self.text[self.at..].iter().take_while(|next| **next == byte).count();
                        self.cross_run(byte, self.at - at);
                    }
                    (self.line_is_blank, self.has_text) = (false, true);
                    if byte == b'<' && self.fence.is_none() && self.span.is_none() {
                        return Some(at);
                    }
                }
            }
        }
    }

    /// Passes over the line if it is in an indented block.
    fn start_line(&mut self) {
        let rest = &self.text[self.at..];
        let is_indented = rest.starts_with(b"    ") || rest.starts_with(b"\t");
        self.may_be_indented_code |= self.line_is_blank && self.has_text;
        self.may_be_indented_code &= is_indented && self.fence.is_none();
        if self.may_be_indented_code {
            self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        }
        (self.line_is_blank, self.span) = (true, None);
    }

    fn cross_run(&mut self, byte: u8, length: usize) {
        match (self.fence, self.span) {
            (Some((opener, needed)), _) if self.line_is_blank && byte == opener && length >= needed => {
                self.fence = None
            }
            // Three backticks also open a block after a list marker or a sentence.
            (None, None) if length >= 3 && (self.line_is_blank || byte == b'`') => {
                self.fence = Some((byte, length))
            }
            (None, None) if byte == b'`' => self.span = Some(length),
            (None, Some(needed)) if byte == b'`' && length == needed => self.span = None,
            _ => {}
        }
    }
}
