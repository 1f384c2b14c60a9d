//! What can be asked about the session, and its choice of model.

use std::sync::Arc;

use nibiru_config::{HookEvent, Skill};
use nibiru_host::lock;
use nibiru_host::process::Repository;
use nibiru_protocol::{Choices, ModelInfo, Query, Report, SessionInfo, SlashCommand, Status};

use crate::agent::Agent;
use crate::permissions::selectable_modes;
use crate::rewind::Rewinder;
use crate::{costs, tasks};

impl Agent {
    pub(crate) async fn answer(self: &Arc<Self>, query: Query) -> Result<Report, String> {
        self.shared.reloader.refresh().await;
        let base = &self.base;
        let rewinder = self.rewinder();
        Ok(match query {
            Query::Context => Report::Context(self.context.report()),
            Query::Cost => Report::Cost(costs::read(base.config.paths.clone()).await?),
            Query::Tasks => Report::Tasks(base.tasks.list().iter().map(tasks::describe).collect()),
            Query::Hooks => Report::Hooks(self.hooks.statuses()),
            Query::Permissions => Report::Permissions(base.access.session.report(&base.access.policy())),
            Query::Aside(question) => {
                let answer = self.shared.closing.run_until_cancelled(self.answer_aside(&question)).await;
                Report::Aside(answer.ok_or("The session has ended.")??)
            }
            Query::Changes => rewinder.report_changes().await?,
            Query::RewindPoints => rewinder.report_rewind_points().await?,
            Query::RewindPreview(prompt_id) => rewinder.report_rewind_preview(prompt_id).await?,
            Query::Branches => rewinder.report_branches().await?,
            Query::Worktree => {
                let work = match &base.config.setup.current_worktree {
                    Some(worktree) => worktree.work(&base.config.loaded().config.env).await.ok(),
                    None => None,
                };
                Report::Worktree(work)
            }
            Query::Choices => {
                let loaded = base.config.loaded();
                let agents = loaded.agents.all.iter().map(|it| (it.name.clone(), it.description.clone()));
                Report::Choices(Choices {
                    models: loaded.models.usable(),
                    agents: agents.collect(),
                    output_styles: loaded.styles.all.iter().map(|style| style.name.clone()).collect(),
                })
            }
        })
    }

    pub(crate) fn rewinder(&self) -> Arc<Rewinder> {
        Arc::new(Rewinder::new(&self.base, self.shared.checkpoints.clone()))
    }

    pub(crate) fn status(&self) -> Status {
        let base = &self.base;
        let (conversation, totals, cwd) = (base.journal.view(), base.ledger.totals(), base.shell.cwd());
        base.model.follow_mode(base.access.mode());
        Status {
            model_alias: base.model.alias(),
            model: ModelInfo { window: base.model.window(), ..base.model.current().info().clone() },
            effort: base.model.effort(),
            mode: base.access.mode(),
            title: conversation.title.clone(),
            branch: Repository::around(&cwd).and_then(|repository| repository.branch()),
            cwd,
            added_dirs: base.access.policy().setup().working_directories.clone(),
            context_tokens: conversation.tokens(),
            usage: base.model.last_usage(),
            cost_usd: conversation.cost_usd,
            api_time: totals.api_time,
            lines_added: totals.lines_added,
            lines_removed: totals.lines_removed,
        }
    }

    pub(crate) fn info(&self) -> SessionInfo {
        let (base, loaded) = (&self.base, self.base.config.loaded());
        let listed =
            if self.servers.all().is_empty() { Vec::new() } else { self.toolbox.listed_server_tools() };
        let command = |skill: &Skill| SlashCommand {
            name: skill.name.clone(),
            description: skill.description.clone(),
            argument_hint: skill.argument_hint.clone().unwrap_or_default(),
        };
        let commands = lock(&loaded.skills)
            .all
            .iter()
            .filter(|skill| skill.user_invocable)
            .map(command)
            .collect::<Vec<_>>();
        SessionInfo {
            id: base.config.paths.id().to_owned(),
            transcript: base.config.paths.log().to_owned(),
            project_dir: base.config.setup.places.start.clone(),
            worktree: base.config.setup.current_worktree.clone(),
            tools: self.toolbox.offered().iter().map(|tool| tool.name().to_owned()).collect(),
            tool_kinds: self.toolbox.kinds(),
            commands: [commands, self.servers.commands()].concat(),
            mcp_servers: self.servers.statuses(&listed),
            agents: loaded.agents.all.iter().map(|agent| agent.name.clone()).collect(),
            plugins: loaded
                .config
                .enabled_plugins()
                .map(|plugin| (plugin.name.clone(), plugin.root.clone()))
                .collect(),
            output_style: loaded
                .styles
                .chosen(&loaded.config)
                .map_or("default", |style| &style.name)
                .to_owned(),
            modes: selectable_modes(&base.config.setup, &loaded.config),
        }
    }

    pub(crate) async fn switch_model(self: &Arc<Self>, name: &str) -> Result<(), String> {
        self.shared.reloader.refresh().await;
        let model = self.base.config.loaded().open_model(Some(name)).map_err(|error| error.to_string())?;
        let (from, to) = (self.base.model.current().info().clone(), model.info().clone());
        let fields = || self.hooks.model_switch_fields(&from, &to, name);
        if let Some(reason) = self.hooks.fire(HookEvent::PreModelSwitch, fields).await.block {
            return Err(reason);
        }
        model.measure_window().await;
        self.base.model.choose(model);
        self.base.model.note_name(name);
        self.base.events.status_changed();
        let outcome = self.hooks.fire(HookEvent::PostModelSwitch, fields).await;
        self.hooks.add_context(&outcome).map_err(|ending| ending.describe().unwrap_or_default())
    }
}
