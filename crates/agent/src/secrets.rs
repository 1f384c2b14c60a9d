//! Where the secrets of a configuration are.

use std::path::Path;

use nibiru_config::Config;
use nibiru_host::Env;
use nibiru_secrets::Secrets;

use crate::models;

pub(crate) const BRAVE_KEY: &str = "BRAVE_API_KEY";

/// For work outside a session, such as an export: every secret that a session in this folder would know.
pub fn known_secrets(config: &Config) -> Secrets {
    let secrets = Secrets::default();
    secrets.add_keys(models(config).keys());
    learn_from_config(&secrets, config);
    for folder in [config.places.project(), &config.places.start] {
        watch_project(&secrets, folder, &config.places.home);
    }
    secrets.refresh(&[], &|_| false);
    secrets
}

/// The variables that hold the keys of nibiru's own providers.
pub fn key_variables(models: &nibiru_model::Models) -> Vec<String> {
    models.key_variables().chain([BRAVE_KEY]).map(String::from).collect()
}

/// Takes the variables, and watches the `.env` files from the start folder up to the project's root.
pub(crate) fn learn_from_config(secrets: &Secrets, config: &Config) {
    secrets.add_keys(config.env.get(BRAVE_KEY).map(String::from));
    for env in [&config.env, &config.child_env] {
        learn_variables(secrets, env);
    }
    let places = &config.places;
    let above = places.start.ancestors().skip(1).take_while(|folder| folder.starts_with(places.project()));
    for folder in above.chain([places.start.as_path()]) {
        secrets.watch_folder(folder);
    }
    secrets.watch(config.child_env.path("CLAUDE_ENV_FILE"));
}

/// A home folder is not searched: it is huge, and macOS asks the user about some of its folders.
pub(crate) fn watch_project(secrets: &Secrets, folder: &Path, home: &Path) {
    if home.starts_with(folder) { secrets.watch_folder(folder) } else { secrets.watch_tree(folder) }
}

pub(crate) fn learn_variables(secrets: &Secrets, env: &Env) {
    secrets.add_variables(env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str())));
}
