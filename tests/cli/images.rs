//! Conversations with more images than a request can hold.

use base64::Engine;
use nibiru_testkit::{Request, Step};

use crate::support::{Scene, assert_has, read};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const NOTICE: &str = "An image or document was here";

fn images_in(request: &Request) -> usize {
    String::from_utf8_lossy(&request.bytes).matches("image/png").count()
}

/// A PNG may have anything after its end.
fn png(padding: usize) -> Vec<u8> {
    [base64::prelude::BASE64_STANDARD.decode(PIXEL).unwrap(), vec![0; padding]].concat()
}

#[test]
fn past_a_hundred_images_the_older_half_goes_at_once() {
    let scene = Scene::new(vec![read("shot.png"); 104]).with("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "1000000");
    scene.write("shot.png", png(0));
    assert_has(&scene.ask("go", &[]).stderr, "The 51 oldest images");
    let requests = scene.server.requests();
    assert_eq!([100, 101, 104].map(|step| images_in(&requests[step])), [100, 50, 53]);
    assert_eq!(requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count(), 1);
    assert_has(&scene.last().results()[0], NOTICE);

    let before = scene.last();
    scene.ask("go on", &["-c"]);
    assert!(scene.last().extends(&before));
}

#[test]
fn a_request_that_is_too_large_loses_its_oldest_images_and_no_text() {
    let steps = [Step::bash("echo early-words")].into_iter().chain(vec![read("shot.png"); 6]);
    let scene = Scene::new(steps.chain([Step::error(413, "Request exceeds the maximum size")]));
    scene.write("shot.png", png(100_000));
    assert_has(&scene.ask("go", &[]).stderr, "The 3 oldest images");
    let gone: Vec<_> = scene.last().results().iter().map(|result| result.contains(NOTICE)).collect();
    assert_eq!(gone, [false, true, true, true, false, false, false]);
    assert!(scene.server.asides().is_empty() && scene.last().results()[0] == "early-words");
}
