//! Consent and permission updates in the JSON that hooks and SDK programs use.

use serde_json::Value;

use crate::{Behavior, Consent, Destination, PermissionUpdate};

impl Consent {
    /// Reads `{behavior: "allow", updatedInput?, updatedPermissions?}` or `{behavior: "deny", message?, interrupt?}`.
    pub fn from_json(decision: &Value) -> Option<Self> {
        match decision["behavior"].as_str()? {
            // The answer meant to change the call, so it must not run as it was.
            "allow" if !matches!(decision["updatedInput"], Value::Null | Value::Object(_)) => {
                Some(Self::Refuse {
                    note: Some("The approval's updatedInput is not an object.".into()),
                    interrupt: false,
                })
            }
            "allow" => Some(Self::Allow {
                input: decision.get("updatedInput").filter(|input| input.is_object()).cloned(),
                updates: items(&decision["updatedPermissions"]).filter_map(updates).flatten().collect(),
                note: None,
            }),
            "deny" => Some(Self::Refuse {
                note: decision["message"].as_str().filter(|text| !text.is_empty()).map(String::from),
                interrupt: decision["interrupt"] == true,
            }),
            _ => None,
        }
    }
}

fn updates(update: &Value) -> Option<Vec<PermissionUpdate>> {
    let place = match update["destination"].as_str() {
        Some("localSettings") => Destination::Local,
        Some("projectSettings") => Destination::Project,
        Some("userSettings") => Destination::User,
        _ => Destination::Session,
    };
    let behavior = Behavior::ALL.into_iter().find(|behavior| update["behavior"] == behavior.name());
    let rules = items(&update["rules"]).filter_map(rule_text).collect();
    let paths = items(&update["directories"]).filter_map(Value::as_str).map(Into::into);
    Some(match update["type"].as_str()? {
        "setMode" => vec![PermissionUpdate::SetMode(update["mode"].as_str()?.parse().ok()?)],
        "addRules" => vec![PermissionUpdate::AddRules { behavior: behavior?, rules, to: place }],
        "replaceRules" => vec![PermissionUpdate::ReplaceRules { behavior: behavior?, rules, to: place }],
        "removeRules" => vec![PermissionUpdate::RemoveRules { behavior: behavior?, rules, from: place }],
        "addDirectories" => paths.map(|path| PermissionUpdate::AddDirectory { path, to: place }).collect(),
        "removeDirectories" => {
            paths.map(|path| PermissionUpdate::RemoveDirectory { path, from: place }).collect()
        }
        _ => return None,
    })
}

fn rule_text(rule: &Value) -> Option<String> {
    let tool = rule["toolName"].as_str()?;
    Some(match rule["ruleContent"].as_str() {
        Some(content) => format!("{tool}({})", content.replace('\\', r"\\")),
        None => tool.to_owned(),
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
