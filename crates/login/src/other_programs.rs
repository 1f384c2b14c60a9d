//! What people have set up for Ollama, AWS and Google Cloud, in the variables that nibiru's providers read.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;

use nibiru_config::Config;
use nibiru_host::file;

const OLLAMA_PORT: u16 = 11434;
const MAX_AWS_CONFIG_BYTES: u64 = 16 << 20;

/// The configuration's variables, and those that follow from other programs' set-up. No credential file is opened.
pub fn provider_variables(config: &Config) -> BTreeMap<String, String> {
    let mut variables = config.env.texts();
    let found = [
        ("OLLAMA_HOST", config.env.get("OLLAMA_HOST").map(ollama_url)),
        ("AWS_PROFILE", aws_profile(config).map(Into::into)),
        ("AWS_DEFAULT_REGION", aws_region(config)),
        ("GOOGLE_APPLICATION_CREDENTIALS", google_default_credentials(config)),
    ];
    for (name, value) in found {
        if let Some(value) = value {
            variables.insert(name.into(), value);
        }
    }
    variables
}

/// By Ollama's own rules, the scheme, the host and the port can each be left out.
fn ollama_url(host: &str) -> String {
    let host = host.trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest, usual_port) = match host.split_once("://") {
        Some(("https", rest)) => ("https", rest, 443),
        Some((scheme, rest)) => (scheme, rest, 80),
        None => ("http", host, OLLAMA_PORT),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (name, port) = match authority.rsplit_once(':') {
        Some((name, port)) if !authority.ends_with(']') && authority.parse::<Ipv6Addr>().is_err() => {
            (name, port.parse().unwrap_or(usual_port))
        }
        _ => (authority, usual_port),
    };
    let name = match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        // The server reads the same variable, as the address to listen on.
        Ok(address) if address.is_unspecified() => "localhost".into(),
        Ok(IpAddr::V6(address)) => format!("[{address}]"),
        _ if name.is_empty() || name == "127.0.0.1" && port == OLLAMA_PORT => "localhost".into(),
        _ => name.to_owned(),
    };
    format!("{scheme}://{name}:{port}{path}")
}

/// The one that is named, or else the default one if AWS's own program is set up.
fn aws_profile(config: &Config) -> Option<&str> {
    let files = [
        aws_file(config, "AWS_CONFIG_FILE", "config"),
        aws_file(config, "AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    ];
    let default = || files.iter().any(|path| path.is_file()).then_some("default");
    config.env.get("AWS_PROFILE").map(str::trim).or_else(default)
}

fn aws_file(config: &Config, variable: &str, name: &str) -> PathBuf {
    let places = &config.places;
    match config.env.get(variable) {
        Some(path) => file::located(path, &places.start, &places.home),
        None => places.home.join(".aws").join(name),
    }
}

/// The profile's `region`, unless a variable gives one.
fn aws_region(config: &Config) -> Option<String> {
    if config.env.get("AWS_REGION").or(config.env.get("AWS_DEFAULT_REGION")).is_some() {
        return None;
    }
    let (profile, path) = (aws_profile(config)?, aws_file(config, "AWS_CONFIG_FILE", "config"));
    let mut is_inside = false;
    for line in file::read_text(&path, MAX_AWS_CONFIG_BYTES).ok()?.lines() {
        if let Some((section, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let name =
                section.trim().strip_prefix("profile ").map(|name| name.trim().trim_matches(['"', '\'']));
            is_inside = name == Some(profile) || profile == "default" && section.trim() == "default";
        } else if is_inside
            && let Some((key, value)) = line.split_once('=')
            && key.trim() == "region"
        {
            return value.split_whitespace().next().map(Into::into);
        }
    }
    None
}

/// The file that `gcloud auth application-default login` writes. Without one, `gcloud` would ask a metadata service.
fn google_default_credentials(config: &Config) -> Option<String> {
    if config.env.get("GOOGLE_APPLICATION_CREDENTIALS").is_some() {
        return None;
    }
    let folder =
        config.env.path("CLOUDSDK_CONFIG").unwrap_or_else(|| config.places.home.join(".config/gcloud"));
    let path = folder.join("application_default_credentials.json");
    path.is_file().then(|| path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::ollama_url;

    #[test]
    fn ollama_host_takes_each_of_ollamas_forms() {
        for (host, url) in [
            ("0.0.0.0", "http://localhost:11434"),
            ("127.0.0.1:11434", "http://localhost:11434"),
            ("[::]:9", "http://localhost:9"),
            (":4321", "http://localhost:4321"),
            ("gpu-box", "http://gpu-box:11434"),
            ("gpu-box:99999", "http://gpu-box:11434"),
            (" \"10.1.2.3:80\" ", "http://10.1.2.3:80"),
            ("::1", "http://[::1]:11434"),
            ("[::1]", "http://[::1]:11434"),
            ("[::1]:7", "http://[::1]:7"),
            ("http://gpu-box", "http://gpu-box:80"),
            ("https://llm.example.com/ollama", "https://llm.example.com:443/ollama"),
        ] {
            assert_eq!(ollama_url(host), url, "{host}");
        }
    }
}
