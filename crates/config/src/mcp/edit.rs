//! Adds and removes MCP servers: in `.mcp.json` for the project, and under nibiru's home for the other scopes.

use std::path::PathBuf;

use jsonc_parser::cst::CstObject;
use serde_json::{Map, Value};

use super::PROJECT_FILE;
use crate::disk::Readers;
use crate::json::Document;
use crate::settings::edit::{edit_json, input};
use crate::state::{self, UserState};
use crate::trust::remember_own_edit;
use crate::{McpServer, Places, Problem, Scope, Source};

/// `definition` is as in `.mcp.json`. Returns the file that was written; a name that the scope has already fails.
pub fn add_mcp_server(
    places: &Places,
    scope: Scope,
    name: &str,
    definition: &Value,
) -> Result<PathBuf, Problem> {
    let path = file(places, scope);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return Err(Problem::new(
            path,
            format!("`{name}` is not a server's name; use letters, digits, `_` and `-`"),
        ));
    }
    let document = Document::of(&path, Map::from_iter([(name.to_owned(), definition.clone())]));
    let node = document.top().get(name).ok_or_else(|| Problem::new(&path, "a definition is an object"))?;
    let mut problems = Vec::new();
    let server = McpServer::parse(
        name.into(),
        &node,
        &Source::trusted(scope.layer(), &path),
        &mut str::to_owned,
        &mut problems,
    )?;
    problems.into_iter().next().map_or(Ok(()), Err)?;

    let taken = || Problem::new(&path, format!("already has a server named `{name}`; remove that one first"));
    if scope == Scope::Project {
        remember_own_edit(places, &[server.held_back()])?;
        edit_json(&path, Readers::Anyone, |top| {
            let servers = servers_of(top)
                .ok_or_else(|| Problem::new(&path, "`mcpServers` is not an object; fix it first"))?;
            servers.get(name).map_or(Ok(()), |_| Err(taken()))?;
            servers.append(name, input(definition));
            Ok(())
        })?;
    } else {
        state::update(&path, |state| {
            match stored(state, places, scope).insert(name.into(), definition.clone()) {
                Some(_) => Err(taken()),
                None => Ok(()),
            }
        })?;
    }
    Ok(path)
}

/// Returns whether the scope had it. One in Claude Code's own state cannot be removed, only switched off.
pub fn remove_mcp_server(places: &Places, scope: Scope, name: &str) -> Result<bool, Problem> {
    let path = file(places, scope);
    if !path.exists() {
        return Ok(false);
    }
    if scope != Scope::Project {
        return state::update(&path, |state| Ok(stored(state, places, scope).shift_remove(name).is_some()));
    }
    edit_json(&path, Readers::Anyone, |top| {
        let servers = top.object_value("mcpServers").unwrap_or_else(|| top.clone());
        Ok(servers.get(name).map(|server| server.remove()).is_some())
    })
}

/// Switches a server of any scope on or off, for this project.
pub fn set_mcp_server_enabled(places: &Places, name: &str, enabled: bool) -> Result<(), Problem> {
    state::update(&state_file(places), |state: &mut UserState| {
        let project = state.projects.entry(places.project().into()).or_default();
        for (list, belongs) in
            [(&mut project.enabled_mcp_servers, enabled), (&mut project.disabled_mcp_servers, !enabled)]
        {
            list.retain(|listed| listed != name);
            list.extend(belongs.then(|| name.to_owned()));
        }
        Ok(())
    })
}

pub(crate) fn state_file(places: &Places) -> PathBuf {
    places.nibiru_home.join("mcp.json")
}

fn file(places: &Places, scope: Scope) -> PathBuf {
    if scope == Scope::Project { places.start.join(PROJECT_FILE) } else { state_file(places) }
}

fn stored<'s>(state: &'s mut UserState, places: &Places, scope: Scope) -> &'s mut Map<String, Value> {
    match scope {
        Scope::User => &mut state.mcp_servers,
        _ => &mut state.projects.entry(places.project().into()).or_default().mcp_servers,
    }
}

/// A file that has its servers at the top keeps them there.
fn servers_of(top: &CstObject) -> Option<CstObject> {
    let is_unwrapped =
        top.get("mcpServers").is_none() && top.properties().iter().any(|it| it.object_value().is_some());
    if is_unwrapped { Some(top.clone()) } else { top.object_value_or_create("mcpServers") }
}
