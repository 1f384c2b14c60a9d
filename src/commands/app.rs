//! `nibiru app`

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nibiru_app::Access;
use nibiru_config::Places;
use nibiru_host::file::{self, Claim};
use nibiru_host::signals::Signals;
use nibiru_host::{platform, process, socket};
use nibiru_protocol::words::ago;
use nibiru_server::fleet::Fleet;
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use tokio::net::TcpListener;

use super::console::table;
use super::say;

/// Held while the app runs.
const LOCK: &str = "lock";
/// There once it listens. It only tells which process that is.
const SOCKET: &str = "socket";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// The port on this machine. Without it, the last one is used again
    #[arg(long)]
    port: Option<u16>,
    /// Run in the background, until `nibiru app stop`
    #[arg(long)]
    background: bool,
    /// Open this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print nothing, and let nobody new in
    #[arg(long, hide = true)]
    quiet: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print an address and a QR code that let one more device in
    Pair {
        /// Where that device reaches the app, such as the HTTPS address of `tailscale serve`
        #[arg(long)]
        url: Option<String>,
    },
    /// List the devices that may use the app
    Devices,
    /// Revoke a device's access immediately
    Revoke { id: String },
    /// Stop serving the app. Sessions go on
    Stop,
}

impl Options {
    pub(super) async fn run(self, places: Places) -> Result<i32> {
        let access = Access::new(&places);
        match &self.command {
            None => return self.start(&access, places).await.map(|()| 0),
            Some(Command::Pair { url }) => {
                let address = access.invite(url.as_deref(), "/")?;
                let code = QrCode::new(&address)?.render::<Dense1x2>().build();
                // Black on white, whatever the terminal's own colours.
                code.lines().try_for_each(|line| writeln!(io::stdout(), "\x1b[30;107m{line}\x1b[m"))?;
                say(format!("{address}\nIt works once, within five minutes."))?;
                if url.is_none() {
                    say(
                        "A phone reaches that address only through an SSH forward. For Tailscale, add --url.",
                    )?;
                }
            }
            Some(Command::Devices) => {
                let row = |it: nibiru_app::Device| {
                    vec![it.id, it.name, it.origin, format!("paired {}", ago(it.paired.into()))]
                };
                let listed = table(access.devices()?.into_iter().map(row));
                say(if listed.is_empty() { "No device is paired." } else { listed.trim_end() })?;
            }
            Some(Command::Revoke { id }) => access.revoke(id)?,
            Some(Command::Stop) => {
                socket::end_listener(&access.file(SOCKET)?, false).await.context("the app is not running")?
            }
        }
        Ok(0)
    }

    async fn start(&self, access: &Access, places: Places) -> Result<()> {
        if self.background && !Claim::is_held(&access.file(LOCK)?) {
            self.start_apart(access, &places).await?;
        }
        let Some(_claim) = Claim::take(&access.file(LOCK)?)? else {
            if let Some(running) = access
                .port()?
                .filter(|running| self.port.is_some_and(|wanted| wanted != *running && wanted != 0))
            {
                bail!("the app is running on port {running}; `nibiru app stop` ends it");
            }
            return self.invite(access, &places);
        };
        let (port, mut signals) =
            (self.port.or(access.port()?).unwrap_or_default(), Signals::that_end_a_run()?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        access.remember_port(listener.local_addr()?.port())?;
        let owner = socket::Listener::bind(&access.file(SOCKET)?)?;
        self.invite(access, &places)?;
        tokio::select! {
            served = nibiru_app::serve(listener, places, crate::background::read_options) => Ok(served?),
            () = async { while owner.accept().await.is_ok() {} } => Ok(()),
            _ = signals.next() => Ok(()),
        }
    }

    /// Returns once another process serves it.
    async fn start_apart(&self, access: &Access, places: &Places) -> Result<()> {
        let (log, port) = (access.file("log")?, self.port.map(|port| format!("--port={port}")));
        let arguments: Vec<_> = ["app", "--quiet"].into_iter().chain(port.as_deref()).collect();
        let errors = platform::private_options().create(true).write(true).truncate(true).open(&log)?;
        let mut exit = process::spawn_detached(&arguments, &places.start, &places.env, errors)?;
        while socket::connect(&access.file(SOCKET)?).await.is_err() {
            if exit.try_recv().is_ok() {
                bail!("{}", file::read_text(&log, 1 << 20)?.trim().trim_start_matches("Error: "));
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    }

    fn invite(&self, access: &Access, places: &Places) -> Result<()> {
        if self.quiet {
            return Ok(());
        }
        let job = self.session.as_ref().map(|name| Fleet::new(places).find(name)).transpose()?;
        let address = access.invite(None, &job.map_or("/".into(), |found| format!("/s/{}", found[0].id)))?;
        say(format!(
            "{address}\nThat address works once, within five minutes. The browser that opens it stays paired."
        ))?;
        if !self.no_open {
            nibiru_host::open_browser(&address, &places.env);
        }
        Ok(())
    }
}
