//! What each check asks, and how it judges the answer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nibiru_model::{Arguments, Author, Block, Call, Content, Effort, Media, Message, Reply, Stop, ToolSpec};
use serde_json::json;

use super::Status;
use super::exchange::{Exchange, Failure};
use crate::words::excerpt;

const TOOL: &str = "open_box";
/// What the boxes hold. No prompt names either, so an answer that has one has read the result.
const CONTENTS: [&str; 2] = ["harmonica", "thimble"];
const ONE_BOX: &str = "Open box 1 with the tool, and tell me what is in it.";
const IMAGE: &[u8] = include_bytes!("green-yellow.png");
/// Above the longest of the providers' minimums for a cached prefix, which is 4,096.
const CACHED_TOKENS: u64 = 5000;
const FILLER: &str = "This line is here to make the request long enough for a cache to keep it.\n";
const FILLER_TOKENS: u64 = 17;

type Outcome = Result<(Status, String), Failure>;

#[derive(Clone, Copy)]
pub(super) enum Probe {
    Text,
    Call,
    Result,
    Parallel,
    Image,
    Reasoning,
    Cache,
}

impl Probe {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Call => "tool call",
            Self::Result => "tool result",
            Self::Parallel => "parallel calls",
            Self::Image => "image",
            Self::Reasoning => "replayed reasoning",
            Self::Cache => "cache hit",
        }
    }

    pub(super) async fn run(self, exchange: &mut Exchange<'_>) -> Outcome {
        if matches!(self, Self::Call | Self::Result | Self::Parallel | Self::Reasoning) {
            exchange.tools = vec![tool()];
        }
        match self {
            Self::Text => text(exchange).await,
            Self::Call => call(exchange).await,
            Self::Result => result(exchange).await,
            Self::Parallel => parallel(exchange).await,
            Self::Image => image(exchange).await,
            Self::Reasoning => reasoning(exchange).await,
            Self::Cache => cache(exchange).await,
        }
    }
}

async fn text(exchange: &mut Exchange<'_>) -> Outcome {
    let reply = exchange.ask("Say hello.").await?;
    if reply.text().trim().is_empty() {
        return Err(said(&reply).into());
    }
    let usage = if reply.usage.prompt() == 0 { ", with no count of tokens" } else { "" };
    Ok((Status::Works, format!("{}{usage}", said(&reply))))
}

/// Its own call goes back too, since that is where signatures and ids are checked.
async fn call(exchange: &mut Exchange<'_>) -> Outcome {
    let reply = exchange.ask(ONE_BOX).await?;
    let Some(call) = reply.calls().next() else {
        return Err(format!("no call came: {}", said(&reply)).into());
    };
    match &call.arguments {
        Arguments::Broken { problem, .. } => return Err(format!("the call is broken: {problem}").into()),
        Arguments::Parsed(arguments) if call.name != TOOL || arguments.get("number").is_none() => {
            let call = excerpt(&format!("{}({arguments})", call.name));
            return Err(format!("the call does not fit the tool: {call}").into());
        }
        Arguments::Parsed(_) => {}
    }
    answer_calls(exchange, reply.calls());
    exchange.send().await?;
    Ok((Status::Works, "it called the tool, and the call was accepted back".into()))
}

/// The call is made up, as after a change of model, so this does not depend on the check before it.
async fn result(exchange: &mut Exchange<'_>) -> Outcome {
    let call = Call::new(TOOL, Arguments::Parsed(json!({"number": 1})));
    let author = Author { provider: "nibiru".into(), model: "check".into() };
    exchange.messages.push(Message::User { content: vec![Content::text(ONE_BOX)] });
    exchange.messages.push(Message::Assistant { author, blocks: vec![Block::Call(call.clone())] });
    answer_calls(exchange, [&call].into_iter());
    let reply = exchange.send().await?;
    if !mentions(&reply, &CONTENTS[..1]) {
        return Err(format!("the result was accepted, but not used: {}", said(&reply)).into());
    }
    Ok((Status::Works, "it read the result".into()))
}

async fn parallel(exchange: &mut Exchange<'_>) -> Outcome {
    let prompt = "Open box 1 and box 2 with two calls in the same reply. Then tell me what is in each.";
    let reply = exchange.ask(prompt).await?;
    let count = reply.calls().count();
    if let Some(broken) = reply.calls().find(|call| call.arguments.value().is_none()) {
        return Err(format!("the arguments of a call to {} are broken", excerpt(&broken.name)).into());
    }
    if count < 2 {
        return Ok((Status::NotSeen, format!("it made {count} of 2 calls in one reply")));
    }
    answer_calls(exchange, reply.calls());
    let reply = exchange.send().await?;
    if !mentions(&reply, &CONTENTS) {
        return Err(format!("not both results were used: {}", said(&reply)).into());
    }
    Ok((Status::Works, format!("it made {count} calls at once, and read their results")))
}

async fn image(exchange: &mut Exchange<'_>) -> Outcome {
    if !exchange.model.info().sees_images {
        return Ok((Status::Skipped, "this model takes no images".into()));
    }
    let image = Content::Image(Media { media_type: "image/png".into(), data: STANDARD.encode(IMAGE) });
    let question = Content::text("Name the two colours in this image, in English.");
    exchange.messages.push(Message::User { content: vec![image, question] });
    let reply = match exchange.send().await {
        Err(failure) if failure.is_about_block => return Ok((Status::NotSeen, failure.detail)),
        reply => reply?,
    };
    if !mentions(&reply, &["green", "yellow"]) {
        return Err(format!("the image is green and yellow, but {}", said(&reply)).into());
    }
    Ok((Status::Works, "it named the image's colours".into()))
}

async fn reasoning(exchange: &mut Exchange<'_>) -> Outcome {
    exchange.effort = Effort::High;
    let prompt =
        "Work out the remainder of 7 to the power of 23, divided by 13. Open the box with that number.";
    let reply = exchange.ask(prompt).await?;
    let is_thinking = |block: &Block| matches!(block, Block::Thinking { .. });
    if !reply.blocks.iter().any(is_thinking) {
        return Ok((Status::NotSeen, "its reply had no reasoning".into()));
    }
    answer_calls(exchange, reply.calls());
    if reply.calls().next().is_none() {
        exchange.messages.push(Message::User { content: vec![Content::text("Repeat the number.")] });
    }

    let mut stripped = exchange.messages.clone();
    for message in &mut stripped {
        if let Message::Assistant { blocks, .. } = message {
            blocks.retain(|block| !is_thinking(block));
            for block in blocks {
                // Gemini's reasoning goes back as a signature on another block.
                if let Block::Call(Call { native, .. }) | Block::Text { native, .. } = block {
                    *native = None;
                }
            }
        }
    }
    let body = |messages| exchange.model.encode(&exchange.request(messages)).json;
    if body(&stripped) == body(&exchange.messages) {
        return Ok((Status::NotSeen, "its reasoning came in a form that cannot be sent back".into()));
    }
    exchange.send().await?;
    Ok((Status::Works, "its reasoning was accepted back".into()))
}

async fn cache(exchange: &mut Exchange<'_>) -> Outcome {
    let tokens = CACHED_TOKENS.min(exchange.model.info().window / 3);
    exchange.system += "\n";
    exchange.system += &FILLER.repeat((tokens / FILLER_TOKENS) as usize);
    exchange.ask("Say one.").await?;
    let usage = exchange.ask("Say two.").await?.usage;
    let status = if usage.cache_read > usage.prompt() / 2 { Status::Works } else { Status::NotSeen };
    Ok((status, format!("{} of {} tokens were read from the cache", usage.cache_read, usage.prompt())))
}

fn tool() -> ToolSpec {
    let number = json!({"type": "integer", "description": "The box's number"});
    ToolSpec {
        name: TOOL.into(),
        description: "Opens one box, and returns what is in it.".into(),
        schema: json!({"type": "object", "properties": {"number": number}, "required": ["number"]}),
    }
}

fn answer_calls<'c>(exchange: &mut Exchange<'_>, calls: impl Iterator<Item = &'c Call>) {
    for (call, thing) in calls.zip(CONTENTS.into_iter().cycle()) {
        exchange.messages.push(Message::Result {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            content: vec![Content::text(format!("The box holds a {thing}."))],
            is_error: false,
        });
    }
}

fn mentions(reply: &Reply, words: &[&str]) -> bool {
    let text = reply.text().to_lowercase();
    words.iter().all(|word| text.contains(word))
}

fn said(reply: &Reply) -> String {
    match reply.text().trim() {
        "" if reply.stop == Stop::OutputLimit => "the reply reached its limit before any text".into(),
        "" => "the reply had no text".into(),
        text => format!("it said \"{}\"", excerpt(text)),
    }
}
