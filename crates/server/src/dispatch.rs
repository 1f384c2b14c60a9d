//! Which request goes where, and whether it is answered at once or by a job.

use nibiru_protocol::request::*;
use nibiru_protocol::{Answer, Command, Pace, RequestError, split_command};
use tokio_util::sync::CancellationToken;

use crate::clients::Caller;
use crate::commands::AsPrompt;
use crate::hub::{Hub, Then};
use crate::requests::{
    Context, Outcome, drafts, export, extensions, jobs, memory, pending, plugins, providers, reports, rules,
    sessions, settings, sign_in, status_line, trust,
};
use crate::{commands, requests, review};

type Handler<R> = fn(R, &Context) -> Outcome<R>;

impl Hub {
    pub(crate) fn dispatch(&mut self, caller: Caller, request: Request) {
        match request {
            Request::Start(_) => self.conversation.start(caller, &self.workspace, &self.clients),
            Request::SwitchSession(SwitchSession { how }) => {
                self.conversation.switch(caller, how, &mut self.workspace, &mut self.clients)
            }
            Request::Submit(request) => {
                let outcome = self.submit(caller, request);
                self.clients.respond::<Submit>(caller, outcome);
            }
            Request::Run(Run { command: Command::Prompt(prompt) }) => {
                let outcome =
                    self.submit(caller, Submit { prompt, shown: None, delivery: Delivery::NextStep });
                self.clients.respond::<Run>(caller, outcome.map(|()| None));
            }
            Request::Run(Run { command }) => self.conversation.run(caller, command, &mut self.clients),
            Request::Respond(Respond { id, answer }) => {
                let ends_stepping = answer == Answer::Pace(Pace::WithoutPauses);
                let outcome = self.questions.answer(caller.client, id, answer, &mut self.clients);
                self.workspace.setup.step &= !ends_stepping || outcome.is_err();
                self.changed::<Respond>(caller, outcome);
            }
            Request::Refresh(_) => self.changed::<Refresh>(caller, Ok(())),
            Request::CompletePath(request) => {
                let (config, folders) = (self.workspace.config(), self.workspace.folders());
                let files = &mut self.belongings.entry(caller.client).or_default().files;
                let found = files.search(request, folders, config.settings.respect_gitignore);
                self.spawn::<CompletePath>(
                    caller,
                    async { found.await.map_err(|_| RequestError::Cancelled) },
                    false,
                );
            }
            Request::CheckPaths(CheckPaths { paths }) => {
                let folders = self.workspace.folders();
                self.clients.respond::<CheckPaths>(
                    caller,
                    Ok(paths.iter().map(|path| folders.resolve(path).exists()).collect()),
                );
            }
            Request::Export(request) => {
                let context = self.context(caller);
                self.clients
                    .respond::<Export>(caller, export::save(request, &self.clients.view().chat, &context));
            }
            Request::RunStatusLine(request) => {
                let cancel = CancellationToken::new();
                self.belongings.entry(caller.client).or_default().status_line =
                    Some(cancel.clone().drop_guard());
                let run = status_line::run(request, self.context(caller), self.began.elapsed());
                let run = async move {
                    cancel.run_until_cancelled(run).await.unwrap_or(Err(RequestError::Cancelled))
                };
                self.spawn::<RunStatusLine>(caller, run, false);
            }
            Request::GrantTrust(request) => {
                let outcome = trust::grant(request, &self.context(caller));
                self.workspace.setup.flags.trust |= !matches!(outcome, Ok(true) | Err(RequestError::NotOpen));
                self.workspace.forget_config();
                self.changed::<GrantTrust>(caller, outcome);
            }
            Request::ChooseModel(request) => {
                self.workspace.setup.model = Some(request.name.clone());
                self.write(caller, request, providers::choose_model);
            }
            Request::PrepareImages(request) => self.blocking(caller, request, drafts::prepare_images),
            Request::DescribeStatus(request) => self.read(caller, request, reports::status),
            Request::ListSettings(request) => self.read(caller, request, settings::list),
            Request::SaveSetting(request) => self.write(caller, request, settings::save),
            Request::SaveDefault(request) => self.write(caller, request, settings::save_default),
            Request::CheckFile(request) => self.write(caller, request, settings::check_file),
            Request::ListMemory(request) => self.read(caller, request, memory::list),
            Request::SwitchMemory(request) => self.write(caller, request, memory::switch),
            Request::ListSkills(request) => self.read(caller, request, extensions::skills),
            Request::ListAgents(request) => self.read(caller, request, extensions::agents),
            Request::CheckRule(request) => self.read(caller, request, rules::check),
            Request::ListDestinations(request) => self.read(caller, request, rules::destinations),
            Request::FindFolder(request) => self.read(caller, request, rules::find_folder),
            Request::SuggestRules(request) => self.later(caller, request, rules::suggest),
            Request::ReplayCalls(request) => self.later(caller, request, rules::replay),
            Request::ReviewTrust(request) => self.write(caller, request, trust::review),
            Request::Discard(request) => self.read(caller, request, pending::discard),
            Request::ListModels(request) => self.later(caller, request, providers::models),
            Request::ListProviders(request) => self.later(caller, request, providers::list),
            Request::SaveAddress(request) => self.write(caller, request, providers::save_address),
            Request::SaveKey(request) => self.write(caller, request, providers::save_key),
            Request::CheckModel(request) => self.read(caller, request, providers::check_model),
            Request::BeginSignIn(request) => self.later(caller, request, sign_in::begin),
            Request::PasteAddress(request) => self.read(caller, request, sign_in::paste),
            Request::AwaitSignIn(request) => self.later(caller, request, sign_in::finish),
            Request::ListCredentials(request) => self.read(caller, request, sign_in::credentials),
            Request::SignOut(request) => self.later(caller, request, sign_in::sign_out),
            Request::ListPlugins(request) => self.read(caller, request, plugins::list),
            Request::ChangePlugins(request) => self.later(caller, request, plugins::change),
            Request::ConfirmPlugin(request) => self.write(caller, request, plugins::confirm),
            Request::ListSessions(request) => self.blocking(caller, request, sessions::list),
            Request::FindSession(request) => self.blocking(caller, request, sessions::find),
            Request::ListJobs(request) => self.later(caller, request, jobs::list),
            Request::StartJob(request) => self.later(caller, request, jobs::start),
            Request::ActOnJob(request) => self.later(caller, request, jobs::act),
            Request::OpenApp(request) => self.later(caller, request, jobs::open_app),
            Request::PreviewMerge(request) => self.later(caller, request, jobs::preview),
            Request::MergeJob(request) => self.later(caller, request, jobs::merge),

            Request::ListScopes(request) => self.later(caller, request, review::list),
            Request::OpenReview(request) => self.later(caller, request, review::open),
            Request::ChangeReview(request) => self.later(caller, request, review::edits::change),
            Request::ChangeComments(request) => self.read(caller, request, review::change_comments),
            Request::SendComments(_) => {
                let outcome = review::prompts::of_comments(&self.context(caller))
                    .and_then(|it| self.submit(caller, it));
                self.clients.respond::<SendComments>(caller, outcome);
            }
            Request::AskForReview(AskForReview { scope }) => {
                let prompt = review::prompts::for_review(scope, self.context(caller));
                self.jobs.spawn(async move {
                    let prompt = prompt.await;
                    Box::new(move |hub: &mut Hub| {
                        let outcome = prompt.and_then(|it| hub.submit(caller, it));
                        hub.clients.respond::<AskForReview>(caller, outcome);
                    }) as Then
                });
            }

            Request::Diagnose(request) => self.blocking(caller, request, reports::diagnose),
            Request::Inspect(request) => self.blocking(caller, request, reports::inspect),
            Request::ReadUsage(request) => self.blocking(caller, request, reports::usage),
        }
    }

    fn submit(&mut self, caller: Caller, Submit { mut prompt, shown, delivery }: Submit) -> Outcome<Submit> {
        let has_screens = self.clients.capabilities(caller.client).screens;
        // A browser sends a prompt again if its connection broke before the response.
        if has_screens && self.clients.has_taken(&prompt.id) {
            return Ok(());
        }
        // A person puts a space first to send a slash as text.
        let is_text = prompt.verbatim || has_screens && !prompt.text.starts_with('/');
        let name = split_command(&prompt.text).filter(|_| !is_text).map(|(name, _)| name);
        let as_prompt = name.and_then(commands::as_prompt);
        match (as_prompt, name) {
            (Some(AsPrompt::Run(built_in)), _) => prompt.built_in = Some(built_in),
            (None, Some(name)) if has_screens => {
                commands::require(name, self.clients.view(), || self.workspace.config())?
            }
            _ => {}
        }
        self.conversation.submit(
            prompt,
            shown,
            delivery,
            as_prompt == Some(AsPrompt::Clear),
            &mut self.clients,
        );
        Ok(())
    }

    fn read<R: TypedRequest>(&mut self, caller: Caller, request: R, handler: Handler<R>) {
        let context = self.context(caller);
        self.clients.respond::<R>(caller, handler(request, &context));
    }

    /// For a request that changes the user's files, or follows a change.
    fn write<R: TypedRequest>(&mut self, caller: Caller, request: R, handler: Handler<R>) {
        self.workspace.forget_config();
        let outcome = handler(request, &self.context(caller));
        self.workspace.forget_config();
        self.changed::<R>(caller, outcome);
    }

    fn blocking<R: TypedRequest>(&mut self, caller: Caller, request: R, handler: Handler<R>) {
        let context = self.context(caller);
        self.spawn::<R>(caller, requests::off_thread(move || handler(request, &context)), false);
    }

    /// For a request that waits for the network or the user, and may then change files.
    fn later<R: TypedRequest, F: Future<Output = Outcome<R>> + Send + 'static>(
        &mut self,
        caller: Caller,
        request: R,
        handler: fn(R, Context) -> F,
    ) {
        let context = self.context(caller);
        self.spawn::<R>(caller, handler(request, context), true);
    }

    fn spawn<R: TypedRequest>(
        &mut self,
        caller: Caller,
        job: impl Future<Output = Outcome<R>> + Send + 'static,
        may_write: bool,
    ) {
        self.jobs.spawn(async move {
            let outcome = job.await;
            Box::new(move |hub: &mut Hub| {
                if may_write {
                    hub.workspace.forget_config();
                    hub.update_preferences();
                }
                hub.clients.respond::<R>(caller, outcome);
            }) as Then
        });
    }

    /// Responds once the clients have the preferences as they are now.
    fn changed<R: TypedRequest>(&mut self, caller: Caller, outcome: Outcome<R>) {
        self.update_preferences();
        self.clients.respond::<R>(caller, outcome);
    }

    fn context(&mut self, caller: Caller) -> Context {
        let view = self.clients.view();
        Context {
            config: self.workspace.config(),
            folders: self.workspace.folders(),
            setup: self.workspace.setup.clone(),
            launch: self.workspace.launch.clone(),
            job_arguments: self.job_arguments.clone(),
            review_edits: self.review_edits.clone(),
            info: view.info.clone(),
            status: view.status.clone(),
            pending: self.belongings.entry(caller.client).or_default().pending.clone(),
        }
    }
}
