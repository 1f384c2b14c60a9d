//! Approvals, plans and the model's questions, all as an editor's permission requests.

use agent_client_protocol::v1::schema::{
    self as acp, PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome, ToolCallStatus,
    ToolCallUpdate,
};
use nibiru_policy::Mode;
use nibiru_protocol::{Answer, Ask, Destination, MultipleChoice, Pick, Question};

use super::calls::{diffs, fenced};
use super::editor::Editor;

type Menu<T> = Vec<(PermissionOption, T)>;

/// `call` is the call as the editor has been shown it. A button has no room for a note, so a refusal ends the turn
/// and the user can say what to do instead.
pub(super) async fn ask(editor: Editor, question: Question, mut call: ToolCallUpdate) -> Answer {
    let refusal = Answer::pick(Pick::Refuse, "");
    call.fields.content = Some(match &question.ask {
        Ask::Interview(asked) => {
            return interview(&editor, &call, asked.questions.clone()).await.map_or(refusal, Answer::Choices);
        }
        Ask::Plan(review) => vec![review.plan.as_str().into()],
        Ask::Approval(approval) => {
            approval.preview.iter().flat_map(diffs).chain([fenced(&approval.verdict.reason())]).collect()
        }
        Ask::Network(access) => vec![fenced(&access.verdict.reason())],
        _ => return Answer::Dismiss,
    });
    let id = call.tool_call_id.clone();
    let pick =
        choose(&editor, call, question.menu.into_iter().map(option).collect()).await.unwrap_or(Pick::Refuse);
    // The sandbox's question is no call of the model's, so no result will end it.
    if let Ask::Network(_) = question.ask {
        let status = if pick == Pick::Refuse { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        let fields = acp::ToolCallUpdateFields::new().status(status);
        editor.update(acp::SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }
    Answer::pick(pick, "")
}

fn option((pick, label): (Pick, String)) -> (PermissionOption, Pick) {
    let option = match pick {
        Pick::Once => PermissionOption::new("allow", label, Kind::AllowOnce),
        Pick::AcceptEdits => PermissionOption::new("acceptEdits", label, Kind::AllowAlways),
        Pick::Always => PermissionOption::new(
            "always",
            format!("{label} {}", Destination::Local.reach()),
            Kind::AllowAlways,
        ),
        Pick::Proceed(Mode::Manual) => PermissionOption::new(Mode::Manual.name(), label, Kind::AllowOnce),
        Pick::Proceed(mode) => PermissionOption::new(mode.name(), label, Kind::AllowAlways),
        Pick::ProceedAfresh(_) => PermissionOption::new("clearContext", label, Kind::AllowAlways),
        Pick::Refuse => PermissionOption::new("reject", label, Kind::RejectOnce),
    };
    (option, pick)
}

/// One request for each question. `None` if the user would rather type an answer.
async fn interview(
    editor: &Editor,
    call: &ToolCallUpdate,
    questions: Vec<MultipleChoice>,
) -> Option<Vec<String>> {
    let mut answers = Vec::new();
    for MultipleChoice { question, options, .. } in questions {
        let list: String =
            options.iter().map(|it| format!("- **{}** {}\n", it.label, it.description)).collect();
        let mut call = call.clone();
        (call.fields.title, call.fields.content) = (Some(question), Some(vec![list.into()]));
        let menu = options.into_iter().enumerate().map(|(index, choice)| {
            (PermissionOption::new(index.to_string(), &choice.label, Kind::AllowOnce), Some(choice.label))
        });
        let other = (PermissionOption::new("reject", "Something else", Kind::RejectOnce), None);
        answers.push(choose(editor, call, menu.chain([other]).collect()).await??);
    }
    Some(answers)
}

/// `None` unless the editor names one of the options.
async fn choose<T>(editor: &Editor, call: ToolCallUpdate, menu: Menu<T>) -> Option<T> {
    let options = menu.iter().map(|(option, _)| option.clone()).collect();
    let reply = editor.ask(acp::RequestPermissionRequest::new(editor.session.clone(), call, options)).await?;
    let RequestPermissionOutcome::Selected(chosen) = reply.outcome else { return None };
    menu.into_iter().find(|(option, _)| option.option_id == chosen.option_id).map(|(_, meaning)| meaning)
}
