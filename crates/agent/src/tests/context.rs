use nibiru_session::{PromptRecord, Record};
use serde_json::json;

use super::Parts;
use crate::Content;
use crate::context::Context;

fn context(parts: &Parts) -> Context {
    let (shared, toolbox) = parts.toolbox();
    Context::new(&parts.base, parts.hooks.clone(), toolbox, shared.confiner)
}

#[tokio::test]
async fn the_model_is_told_each_fact_once_and_again_when_it_changes() {
    let parts = Parts::with(json!({}));
    parts.workspace.write("CLAUDE.md", "Use tabs.\n");
    let context = context(&parts);
    context.brief().await.unwrap();
    assert_eq!(parts.conversation().matches("Use tabs.").count(), 1);
    context.brief().await.unwrap();
    assert_eq!(parts.conversation().matches("Use tabs.").count(), 1);

    parts.workspace.write("CLAUDE.md", "Use four spaces.\n");
    context.brief().await.unwrap();
    let told = parts.conversation();
    assert!(told.find("Use tabs.").unwrap() < told.find("Use four spaces.").unwrap());
}

#[tokio::test]
async fn a_compaction_keeps_the_users_words_and_tells_the_instructions_afresh() {
    let parts = Parts::with(json!({}));
    parts.workspace.write("CLAUDE.md", "Use tabs.\n");
    let context = context(&parts);
    context.brief().await.unwrap();
    let content = vec![Content::text("Never touch the lock file.")];
    parts
        .base
        .journal
        .record(Record::Prompt(PromptRecord { uuid: "p".into(), typed: None, content }))
        .unwrap();
    context.compact_now("the build").await.unwrap();

    assert!(parts.model.asides()[0].mentions("the build"));
    let told = parts.conversation();
    for kept in ["The notes.", "Never touch the lock file.", "Use tabs."] {
        assert_eq!(told.matches(kept).count(), 1, "{kept}");
    }
    let report = context.report();
    assert_eq!(report.categories.iter().map(|category| category.tokens).sum::<u64>(), report.used);
}
