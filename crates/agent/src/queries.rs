//! What a front end can ask about the session, and its choice of model.

use std::sync::Arc;

use nibiru_config::{HookEvent, Skill};

use crate::agent::Agent;
use crate::permissions::selectable_modes;
use crate::{Choices, Event, PermissionsReport, Query, Report, SessionInfo, SlashCommand, lock};

impl Agent {
    pub(crate) async fn answer(self: &Arc<Self>, query: Query) -> Result<Report, String> {
        self.refresh().await;
        let shared = &self.shared;
        Ok(match query {
            Query::Context => Report::Context(self.context_report()),
            Query::Cost => Report::Cost(shared.costs().await?),
            Query::Tasks => {
                Report::Tasks(shared.tasks.list().iter().map(|task| shared.describe_task(task)).collect())
            }
            Query::Hooks => Report::Hooks(self.hook_statuses()),
            Query::Permissions => {
                let setup = self.policy().setup().clone();
                Report::Permissions(PermissionsReport {
                    rules: setup.permissions,
                    working_dirs: [vec![setup.places.start], setup.working_directories].concat(),
                    refusals: shared.permissions.refusals(),
                })
            }
            Query::Changes => self.report_changes().await?,
            Query::RewindPoints => self.report_rewind_points().await?,
            Query::RewindPreview(prompt_id) => self.report_rewind_preview(prompt_id).await?,
            Query::Branches => self.report_branches().await?,
            Query::Worktree => {
                let work = match &shared.setup.current_worktree {
                    Some(worktree) => worktree.work(&shared.loaded().config.env).await.ok(),
                    None => None,
                };
                Report::Worktree(work)
            }
            Query::Choices => {
                let loaded = shared.loaded();
                let agents = loaded.agents.all.iter().map(|it| (it.name.clone(), it.description.clone()));
                Report::Choices(Choices {
                    models: loaded.models.usable(),
                    agents: agents.collect(),
                    output_styles: loaded.styles.all.iter().map(|style| style.name.clone()).collect(),
                })
            }
        })
    }

    pub(crate) fn announce_session(&self) {
        let (shared, loaded) = (&self.shared, self.shared.loaded());
        let Some(main) = shared.main() else { return };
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
        shared.emit(Event::Session(SessionInfo {
            id: shared.paths.id().to_owned(),
            transcript: shared.paths.log().to_owned(),
            project_dir: shared.setup.places.start.clone(),
            worktree: shared.setup.current_worktree.clone(),
            tools: main.offered_tools().iter().map(|tool| tool.name().to_owned()).collect(),
            commands: [commands, main.server_commands()].concat(),
            mcp_servers: main.server_statuses(),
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
            modes: selectable_modes(&shared.setup, &loaded.config),
        }));
    }

    pub(crate) async fn switch_model(self: &Arc<Self>, name: &str) -> Result<(), String> {
        self.refresh().await;
        let model = self.shared.loaded().open_model(Some(name)).map_err(|error| error.to_string())?;
        let (from, to) = (self.model().info().clone(), model.info().clone());
        let fields = || self.model_switch_fields(&from, &to, name);
        if let Some(reason) = self.fire(HookEvent::PreModelSwitch, fields).await.block {
            return Err(reason);
        }
        model.measure_window().await;
        self.choose(model);
        self.emit_status();
        let outcome = self.fire(HookEvent::PostModelSwitch, fields).await;
        self.add_context(&outcome).map_err(|ending| ending.describe().unwrap_or_default())
    }
}
