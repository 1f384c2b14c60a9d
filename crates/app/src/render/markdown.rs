//! A model's Markdown. HTML in it is text, no image loads, and a link leads only to the web.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::code;

/// Text that is still being written is not highlighted, as it is laid out again and again.
pub(crate) fn markdown(text: &str, is_final: bool) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let (mut block, mut links) = (None::<(String, String)>, Vec::new());
    let events = Parser::new_ext(text, options).filter_map(|event| {
        Some(match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                block = Some((
                    if let CodeBlockKind::Fenced(language) = kind {
                        language.to_string()
                    } else {
                        String::new()
                    },
                    String::new(),
                ));
                return None;
            }
            Event::Text(more) if block.is_some() => {
                block.as_mut()?.1.push_str(&more);
                return None;
            }
            Event::End(TagEnd::CodeBlock) => {
                let (language, source) = block.take()?;
                Event::Html(code::block(&source, if is_final { &language } else { "" }).into_string().into())
            }
            Event::Html(source) | Event::InlineHtml(source) => Event::Text(source),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let is_safe =
                    url::Url::parse(&dest_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
                links.push(is_safe);
                let address = is_safe.then(|| maud::html! { (dest_url.as_ref()) }.into_string())?;
                Event::Html(
                    format!(
                        r#"<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">"#
                    )
                    .into(),
                )
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(links.pop()?.then_some("</a>")?.into()),
            // The page has the headings above these, and its policy forbids the style that aligns a column.
            Event::Start(Tag::Heading { level, .. }) => {
                Event::Html(if level <= HeadingLevel::H2 { "<h2>" } else { "<h3>" }.into())
            }
            Event::End(TagEnd::Heading(level)) => {
                Event::Html(if level <= HeadingLevel::H2 { "</h2>" } else { "</h3>" }.into())
            }
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()]))
            }
            event => event,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    PreEscaped(html)
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_it_becomes_markup_or_a_request() {
        let text = "<script>a</script>\n\nb <img src=x> ![c](https://e.test/p.png) [d](javascript:alert(1)) [e](https://e.test/\"onclick=f) \
            [g](#/devices)\n\n```\"><b>\n<i>\n```";
        let html = super::markdown(text, true).into_string();
        for markup in ["<script", "<img", "javascript", "\"onclick", "#/devices", "<b>", "<i>"] {
            assert!(!html.contains(markup), "{markup} in {html}");
        }
        assert_eq!(html.matches("<a href=\"https://e.test/").count(), 2, "{html}");
    }
}
