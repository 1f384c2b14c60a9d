//! The system clipboard, through the programs that desktops come with.

use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nibiru_host::Env;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const TIME_LIMIT: Duration = Duration::from_secs(3);
/// `clip.exe` would read the text in the console's code page.
const WINDOWS_WRITER: &str =
    "Set-Clipboard ([IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd())";
const WINDOWS_IMAGE_READER: &str = "Add-Type -AssemblyName System.Windows.Forms; $png = [IO.MemoryStream]::new(); \
    [Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png); $png.WriteTo([Console]::OpenStandardOutput())";
const WRITERS: [&[&str]; 5] = [
    &["pbcopy"],
    &["wl-copy"],
    &["xclip", "-selection", "clipboard"],
    &["xsel", "-ib"],
    &["powershell.exe", "-NoProfile", "-Command", WINDOWS_WRITER],
];
const IMAGE_READERS: [&[&str]; 4] = [
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["osascript", "-e", "the clipboard as «class PNGf»"],
    &["powershell.exe", "-NoProfile", "-Command", WINDOWS_IMAGE_READER],
];

/// Asks the terminal to set the clipboard, which works over SSH too.
pub(crate) fn sequence(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text))
}

/// For terminals that ignore [`sequence`].
pub(crate) async fn write(text: &str, env: &Env) {
    for program in WRITERS {
        let run = async {
            let mut child = command(program, env).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().ok()?;
            child.stdin.take()?.write_all(text.as_bytes()).await.ok()?;
            child.wait().await.ok().filter(|status| status.success())
        };
        if let Ok(Some(_)) = tokio::time::timeout(TIME_LIMIT, run).await {
            return;
        }
    }
}

/// The clipboard's picture, as PNG.
pub(crate) async fn read_image(env: &Env) -> Option<Vec<u8>> {
    for program in IMAGE_READERS {
        let Ok(Ok(output)) = tokio::time::timeout(TIME_LIMIT, command(program, env).output()).await else {
            continue;
        };
        let bytes = from_applescript(&output.stdout).unwrap_or(output.stdout);
        if bytes.starts_with(b"\x89PNG") {
            return Some(bytes);
        }
    }
    None
}

fn from_applescript(output: &[u8]) -> Option<Vec<u8>> {
    let digits = str::from_utf8(output).ok()?.trim().strip_prefix("«data PNGf")?.strip_suffix('»')?;
    digits.as_bytes().chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

fn command(program: &[&str], env: &Env) -> Command {
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).env_clear().envs(env.iter()).stdin(Stdio::null()).stderr(Stdio::null());
    command.kill_on_drop(true);
    command
}
