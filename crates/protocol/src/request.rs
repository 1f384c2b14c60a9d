//! What a client can ask of the server, each with the type of its response.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::*;

/// A request, which knows what it is answered with.
pub trait TypedRequest: Into<Request> + Send + 'static {
    type Response: Send;

    /// `None` for the response to another kind of request.
    fn read(response: Response) -> Option<Self::Response>;

    fn respond(response: Self::Response) -> Response;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $kind:ty),* })? -> $response:ty;)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub enum Request { $($name($name),)* }

        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub enum Response { $($name($response),)* }

        $(
            requests!(@item $(#[$doc])* $name $({ $($field: $kind),* })?);

            impl From<$name> for Request {
                fn from(request: $name) -> Self {
                    Self::$name(request)
                }
            }

            impl TypedRequest for $name {
                type Response = $response;

                fn read(response: Response) -> Option<$response> {
                    if let Response::$name(response) = response { Some(response) } else { None }
                }

                fn respond(response: $response) -> Response {
                    Response::$name(response)
                }
            }
        )*
    };
    (@item $(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub struct $name;
    };
    (@item $(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub struct $name { $(pub $field: $kind,)* }
    };
}

requests! {
    /// Starts the agent. Gives back the prompts that still waited when a resumed session last ended.
    Start -> Vec<String>;
    /// Ends the agent and starts another, as `Start` does. If that fails, the earlier one comes back.
    SwitchSession { how: Switch } -> Vec<String>;
    /// Sends what the user has typed. `shown` is the text with its long pastes folded.
    Submit { prompt: Prompt, shown: Option<String>, delivery: Delivery } -> ();
    /// Answered once the agent has obeyed. Until an agent runs, the command waits for it.
    Run { command: Command } -> Option<Report>;
    Respond { id: QuestionId, answer: Answer } -> ();
    /// Scales images, given in base64, for a prompt.
    PrepareImages { images: Vec<String> } -> Vec<Content>;
    /// `relist` walks the project again. `is_repeat` waits for news of a walk that is under way.
    CompletePath { query: String, relist: bool, is_repeat: bool } -> Completions;
    /// Which of these mentions name a file or a folder.
    CheckPaths { paths: Vec<String> } -> Vec<bool>;
    /// Saves the conversation as Markdown, with its secrets masked.
    Export { path: String } -> Notice;
    RunStatusLine { columns: usize, rows: usize, vim_mode: Option<String> } -> String;
    DescribeStatus -> Vec<(String, String)>;

    /// Takes in the settings that have changed on disk.
    Refresh -> ();
    /// As `Refresh`, after the user has edited this file. Gives what is wrong with it.
    CheckFile { path: PathBuf } -> Vec<Notice>;
    ListSettings -> Vec<Row<Setting>>;
    /// Empty text takes the setting out of its file.
    SaveSetting { key: String, text: String } -> Vec<Notice>;
    /// Saves a choice in the user's own settings.
    SaveDefault { key: String, value: Option<String> } -> Notice;
    ListMemory -> Vec<Row<MemoryItem>>;
    /// Switches it on or off.
    SwitchMemory { item: MemoryItem } -> Vec<Notice>;
    ListSkills -> Vec<Row<SkillInfo>>;
    ListAgents -> Vec<Row<AgentInfo>>;
    /// Gives the rule as nibiru writes it, and why it cannot allow, if it cannot.
    CheckRule { text: String } -> (String, Option<String>);
    /// The places that a rule can be saved in.
    ListDestinations -> Vec<Row<Destination>>;
    /// Gives a folder's real path.
    FindFolder { typed: String } -> PathBuf;

    /// `None` if nothing waits for trust.
    ReviewTrust -> Option<TrustReview>;
    /// Trusts what that review has shown. Gives whether the answer could be stored.
    GrantTrust { token: Token } -> bool;
    /// Forgets a review, a fetched plugin or a sign-in.
    Discard { token: Token } -> ();

    ListModels -> Vec<Row<String>>;
    ListProviders -> Vec<Row<Provider>>;
    SaveAddress { provider: String, address: String } -> ();
    /// An empty key keeps the one that is there.
    SaveKey { provider: String, key: String } -> Vec<Notice>;
    /// Fails if no session could use the model or the provider of this name.
    CheckModel { name: String } -> ();
    /// Makes it the default, and the model of the next `Start`.
    ChooseModel { name: String } -> Notice;
    /// Gives the address to open.
    BeginSignIn { provider: String } -> (Token, String);
    /// For a browser on another machine: the address at which it ended.
    PasteAddress { token: Token, address: String } -> ();
    /// Waits for the sign-in to end, and gives what to tell the user.
    AwaitSignIn { token: Token } -> Vec<String>;
    ListCredentials -> Vec<Row<String>>;
    SignOut { name: String } -> Notice;

    ListPlugins -> Vec<Row<PluginItem>>;
    ChangePlugins { action: PluginAction, name: String } -> PluginOutcome;
    ConfirmPlugin { token: Token } -> PluginOutcome;

    ListSessions { everywhere: bool } -> Vec<Row<StoredSession>>;
    /// Gives the id of the session with this title, id or start of an id.
    FindSession { name: String } -> String;

    /// Answers once the list differs from `known`, or at once without one.
    ListJobs { known: Option<Vec<Job>> } -> Vec<Job>;
    /// Starts a background session in this one's folder, and gives its id.
    StartJob { prompt: String } -> String;
    ActOnJob { id: String, action: JobAction } -> ();
    /// Starts the app unless it runs, and gives an address that opens this session in it.
    OpenApp -> String;
    PreviewMerge { id: String } -> MergePreview;
    /// Fails if the result would no longer be the one with this fingerprint.
    MergeJob { id: String, fingerprint: String } -> MergeOutcome;

    /// `is_for_model` gives none if the user has a `/review` of their own, which knows no scopes.
    ListScopes { is_for_model: bool } -> Vec<Row<Scope>>;
    /// Without a scope it takes the first that has changes, of this session, what is uncommitted, and the branch.
    OpenReview { scope: Option<Scope> } -> Review;
    /// Gives what it has done.
    ChangeReview { scope: Scope, action: ReviewAction } -> String;
    ChangeComments { action: CommentAction } -> Vec<Comment>;
    /// Sends the model all comments as one prompt.
    SendComments -> ();
    /// Gives the model that scope's diff, with the prompt `/review`.
    AskForReview { scope: Scope } -> ();

    Diagnose -> Vec<Section>;
    Inspect { arguments: String } -> Inspected;
    /// `None` for the usual number of days. Names are cut to `name_width`.
    ReadUsage { days: Option<u16>, name_width: usize } -> UsageTables;
    /// Gives a summary, and the rules.
    SuggestRules -> (String, Vec<Row<SuggestedRule>>);
    /// Judges this session's calls by today's rules. Gives a summary, and what differs.
    ReplayCalls -> (String, Vec<Section>);
}

/// When a prompt reaches a model that is at work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// It interrupts the turn.
    Now,
    NextStep,
    /// It waits until the agent is idle.
    AfterTurn,
}
