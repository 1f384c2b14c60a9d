//! AskUserQuestion. The answers come back as part of the input.

use std::collections::BTreeMap;
use std::path::Path;

use async_trait::async_trait;
use nibiru_policy::Effect;
use nibiru_protocol::{MultipleChoice, ToolKind};
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) struct AskUserQuestion;

#[derive(Deserialize, JsonSchema)]
struct Input {
    questions: Vec<MultipleChoice>,
    #[serde(default)]
    #[schemars(skip)]
    answers: BTreeMap<String, String>,
}

#[async_trait]
impl Tool for AskUserQuestion {
    fn name(&self) -> &str {
        "AskUserQuestion"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Question
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/AskUserQuestion.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let Input { questions, .. } = parse_input(input)?;
        let has_choices = |question: &MultipleChoice| (2..=4).contains(&question.options.len());
        if !(1..=4).contains(&questions.len()) || !questions.iter().all(has_choices) {
            return Err("Invalid input: ask 1 to 4 questions, each with 2 to 4 options.".into());
        }
        Ok(Intent { subject: questions[0].question.clone(), effects: vec![Effect::Interaction] })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        let Input { questions, answers } = parse_input(&input)?;
        let answer =
            |question: &MultipleChoice| answers.get(&question.question).map_or("(no answer)", String::as_str);
        let lines: String = questions
            .iter()
            .map(|question| format!("\n{} {}", question.question, answer(question)))
            .collect();
        let summary = questions.iter().map(answer).collect::<Vec<_>>().join("; ");
        let structured = json!({"questions": questions, "answers": answers});
        Ok(Output::text(format!("The user answered:{lines}"), structured).summarised(summary))
    }
}
