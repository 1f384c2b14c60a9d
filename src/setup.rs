//! Turns the arguments into what a session starts from.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use nibiru_agent::{Front, SessionChoice, Setup};
use nibiru_config::{Flags, Places, Scope};
use nibiru_host::file;
use nibiru_policy::{Mode, Rule, split_rules};

use crate::args::{Args, ConfigArgs};

const MAX_PROMPT_FILE_BYTES: u64 = 10 << 20;

pub(crate) fn from_args(args: &Args, places: Places, front: Front) -> Result<Setup> {
    let Args { model, session, behaviour, config, .. } = args;
    let mut setup = config.setup(places, front)?;
    setup.allow_bypass = config.allow_dangerously_skip_permissions;

    setup.session = match (&session.resume, session.latest) {
        (Some(Some(name)), _) => SessionChoice::Named(name.clone()),
        (Some(None), _) if front != Front::Terminal => {
            bail!("--resume needs a session's id or name; -c takes the newest")
        }
        (_, true) => SessionChoice::Latest,
        (_, false) => SessionChoice::New,
    };
    if session.session_id.is_some() && setup.session != SessionChoice::New && !session.fork_session {
        bail!("--session-id names a new session, so with -c or -r it needs --fork-session");
    }
    setup.session_id = session.session_id.map(|id| id.to_string());
    setup.fork = session.fork_session;
    setup.title = session.name.clone();
    setup.worktree = session.worktree.clone().map(Option::unwrap_or_default);
    setup.keep_session = !session.no_session_persistence;

    setup.model = model.local.as_ref().map(|_| nibiru_model::EMBEDDED.to_owned()).or(model.model.clone());
    setup.local = embedded_model(&setup.places, model.local.clone())?;
    setup.effort = model.effort;
    setup.fallback_models = model.fallback_model.clone();

    setup.system_prompt = text_or_file(&behaviour.system_prompt, &behaviour.system_prompt_file)?;
    setup.append_system_prompt =
        text_or_file(&behaviour.append_system_prompt, &behaviour.append_system_prompt_file)?;
    setup.profile = behaviour.profile.clone();
    setup.agent = behaviour.agent.clone();
    setup.tools = behaviour.tools.as_deref().map(tool_names).transpose()?.flatten();

    let init = (args.init || args.init_only).then_some("init");
    setup.opening.setup_trigger = init.or(args.maintenance.then_some("maintenance"));
    setup.opening.hooks_only = args.init_only;

    if args.step && front == Front::Host {
        bail!("--step waits for a person, so it cannot be combined with --input-format stream-json");
    }
    setup.step = args.step;
    let inherited = setup.places.env.number("CLAUDE_CODE_MAX_TURNS").and_then(|turns| turns.try_into().ok());
    setup.max_turns = args.max_turns.or(inherited.filter(|turns| *turns > 0));
    setup.max_budget_usd = args.max_budget_usd;
    let schema = args.json_schema.as_deref().map(serde_json::from_str);
    setup.json_schema = schema.transpose().context("--json-schema is not valid JSON")?;
    args.sdk.apply(&mut setup)?;
    Ok(setup)
}

impl ConfigArgs {
    pub(crate) fn setup(&self, places: Places, front: Front) -> Result<Setup> {
        let mut setup = Setup::new(places, front);
        (setup.flags, setup.mode) = (self.flags(front)?, self.mode());
        setup.sandbox_helper = std::env::current_exe().ok();
        Ok(setup)
    }

    pub(crate) fn flags(&self, front: Front) -> Result<Flags> {
        let sources = self.setting_sources.as_deref().map(Scope::parse_list).transpose();
        Ok(Flags {
            settings: self.settings.clone(),
            setting_sources: sources.map_err(|problem| anyhow!("--setting-sources: {problem}"))?,
            bare: self.bare,
            trust: self.trust,
            headless: front != Front::Terminal,
            mode: self.mode(),
            allowed_tools: self.allowed_tools.clone(),
            disallowed_tools: self.disallowed_tools.clone(),
            add_dirs: self.add_dir.clone(),
            plugin_dirs: self.plugin_dir.clone(),
            agents: self.agents.clone(),
            mcp_configs: self.mcp_config.clone(),
            strict_mcp_config: self.strict_mcp_config,
        })
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        self.dangerously_skip_permissions.then_some(Mode::BypassPermissions).or(self.permission_mode)
    }
}

/// `None` stands for all of them.
fn tool_names(lists: &[String]) -> Result<Option<Vec<String>>> {
    let names = lists.iter().flat_map(|list| split_rules(list));
    let names = names.map(|name| Ok(Rule::parse(name)?.tool().to_owned())).collect::<Result<Vec<_>>>();
    Ok(Some(names.context("--tools")?).filter(|names| !names.iter().any(|name| name == "default")))
}

fn text_or_file(text: &Option<String>, path: &Option<PathBuf>) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(text.clone()) };
    file::read_text(path, MAX_PROMPT_FILE_BYTES)
        .map(Some)
        .with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) type Embedded = Option<std::sync::Arc<dyn nibiru_model::Provider>>;

/// It costs nothing until it is asked, so it is always on offer.
#[cfg(feature = "local")]
pub(crate) fn embedded_model(places: &Places, chosen: Option<Option<PathBuf>>) -> Result<Embedded> {
    use nibiru_local::{LocalModel, Weights};
    let weights = chosen.flatten().map_or(Weights::Default, |path| Weights::File(places.start.join(path)));
    let http = nibiru_model::http::Http::new(&places.env.texts());
    let model =
        LocalModel::new(places.nibiru_home.join("models"), weights, http, places.env.get("HF_ENDPOINT"));
    Ok(Some(std::sync::Arc::new(model)))
}

#[cfg(not(feature = "local"))]
pub(crate) fn embedded_model(_: &Places, chosen: Option<Option<PathBuf>>) -> Result<Embedded> {
    anyhow::ensure!(
        chosen.is_none(),
        "this build has no embedded model; build nibiru with the `local` feature"
    );
    Ok(None)
}
