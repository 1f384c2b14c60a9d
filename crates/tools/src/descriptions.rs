//! The tools' descriptions by name, for showing them without making the tools.

macro_rules! embed {
    ($($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!("../prompts/", stringify!($name), ".md")))),*]
    };
}

pub const DESCRIPTIONS: &[(&str, &str)] = embed!(Bash Edit Glob Grep NotebookEdit PowerShell Read TaskStop Wait WebFetch WebSearch Write apply_patch);
