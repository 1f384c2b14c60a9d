//! The macOS sandbox: a Seatbelt profile, run by `sandbox-exec`. Only the profile's text is tested.

use std::ffi::OsString;
use std::path::Path;

use super::guard::DEPENDENCY_FOLDERS;
use super::layout::{Access, Layout};

#[cfg(target_os = "macos")]
pub(super) use backend::Backend;

/// What any program needs in order to start. The keychain, the pasteboard, Launch Services and Apple
/// events are not among it: each can hand out secrets or start a program outside. Nor is the certificate
/// service, which fetches addresses that a certificate names, past the proxy.
/// `kern.procargs` holds other processes' variables, nibiru's keys among them, and the user's terminals hold what they type.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper" "com.apple.FSEvents"))
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/tty") (subpath "/dev/fd"))
(deny file-read-data (regex #"^/dev/ttys"))
(allow file-ioctl (regex #"^/dev/ttys"))
(allow file-read* file-write* (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// A profile and its parameters. Paths go in as parameters, so that none can be read as a rule.
#[derive(Default)]
struct Profile {
    rules: String,
    parameters: Vec<OsString>,
}

impl Profile {
    /// The last rule that matches decides. `closed_ports` are this machine's own services.
    fn new(layout: &Layout, closed_ports: &[u16]) -> Self {
        let mut profile = Self { rules: BASE.to_owned(), ..Self::default() };
        if layout.limits.allows_certificate_service {
            profile.add(r#"(allow mach-lookup (global-name "com.apple.trustd.agent"))"#.to_owned());
        }
        for (path, access) in &layout.places {
            let place = profile.parameter(path);
            match access {
                Access::Cache => {}
                Access::Write => {
                    profile.add(format!("(allow file-read* file-write* (subpath {place}))"));
                    profile.allow_sockets(&place);
                    if layout.guard.roots.contains(path) {
                        profile.protect_below(path, &place, layout);
                    }
                }
                Access::Protect => profile.add(format!("(deny file-write* (subpath {place}))")),
                Access::Replace(_) | Access::HideFolder => {
                    profile.add(format!("(deny file-read-data file-write* (subpath {place}))"));
                }
                Access::Show => profile.add(format!("(allow file-read* (subpath {place}))")),
            }
        }
        for socket in &layout.limits.unix_sockets {
            let place = profile.parameter(socket);
            profile.allow_sockets(&place);
        }
        for port in closed_ports {
            profile.add(format!("(deny network-outbound (remote ip \"localhost:{port}\"))"));
        }
        profile
    }

    /// Protects names, paths that may not exist yet, and the folders that lead to those.
    fn protect_below(&mut self, root: &Path, place: &str, layout: &Layout) {
        let below = |names: &mut dyn Iterator<Item = &str>, end: &str| {
            let names = names.map(in_any_case).collect::<Vec<_>>();
            format!(
                "(regex (string-append \"^\" (regex-quote {place}) \"/(.*/)?({}){end}\"))",
                names.join("|")
            )
        };
        if !layout.guard.names.is_empty() {
            let protected = below(&mut layout.guard.names.iter().map(String::as_str), "(/|$)");
            let dependencies = below(&mut DEPENDENCY_FOLDERS.iter().copied(), "/");
            self.add(format!("(deny file-write* (require-all {protected} (require-not {dependencies})))"));
        }
        for fixed in layout.guard.fixed.iter().filter(|fixed| fixed.starts_with(root)) {
            let place = self.parameter(fixed);
            self.add(format!("(deny file-write* (subpath {place}))"));
            for folder in fixed.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
                let place = self.parameter(folder);
                self.add(format!("(deny file-write-unlink (literal {place}))"));
            }
        }
    }

    fn allow_sockets(&mut self, place: &str) {
        self.add(format!("(allow network-bind network-inbound (local unix-socket (subpath {place})))"));
        self.add(format!("(allow network-outbound (remote unix-socket (subpath {place})))"));
    }

    fn add(&mut self, rule: String) {
        self.rules += &(rule + "\n");
    }

    fn parameter(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.parameters.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        self.parameters.push(definition);
        format!("(param \"{name}\")")
    }
}

/// A pattern for a name. The disk ignores case, so a new `.Claude` would be read as `.claude`.
fn in_any_case(name: &str) -> String {
    let piece = |c: char| match c {
        'a'..='z' | 'A'..='Z' => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        '0'..='9' | '/' | '-' | '_' => c.into(),
        '.' => "[.]".into(),
        _ => ".".into(),
    };
    name.chars().map(piece).collect()
}

/// The TCP ports in the output of `netstat -an` that something listens on.
fn listening_ports(netstat: &str) -> Vec<u16> {
    let listeners = netstat.lines().filter(|line| line.contains("LISTEN"));
    listeners.filter_map(|line| line.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok()).collect()
}

#[cfg(target_os = "macos")]
mod backend {
    use std::ffi::OsString;
    use std::io;
    use std::process::Command;

    use tokio_util::sync::CancellationToken;

    use super::super::blocked::Blocked;
    use super::super::{Missing, SandboxOptions, Support, Terms, proxy, try_out};
    use super::{Profile, listening_ports};
    use crate::process::{Child, Program};

    pub(in crate::sandbox) struct Backend;

    impl Backend {
        pub(in crate::sandbox) async fn probe(_: &SandboxOptions, terms: &Terms) -> Result<Self, Missing> {
            try_out(|program| Self.spawn(terms, program)).await?;
            Ok(Self)
        }

        pub(in crate::sandbox) fn support(&self) -> Support {
            Support::Full
        }

        pub(in crate::sandbox) fn spawn(&self, terms: &Terms, program: Program) -> io::Result<Child> {
            let netstat = Command::new("/usr/sbin/netstat")
                .env_clear()
                .current_dir("/")
                .args(["-anp", "tcp"])
                .output()?;
            let mut closed = listening_ports(&String::from_utf8_lossy(&netstat.stdout));
            closed.retain(|port| !terms.network.lists("localhost", *port));
            let profile = Profile::new(&terms.layout, &closed);
            let listener = std::net::TcpListener::bind(("127.0.0.1", 0))?;
            listener.set_nonblocking(true)?;
            let mut env = terms.layout.environment(program.env, false);
            proxy::announce(&mut env, listener.local_addr()?.port());

            let mut argv: Vec<OsString> =
                vec!["/usr/bin/sandbox-exec".into(), "-p".into(), profile.rules.into()];
            argv.extend(profile.parameters.into_iter().chain(["--".into()]).chain(program.argv.to_vec()));
            terms.log.note(Blocked::Unwatched);
            let (listener, network) = (tokio::net::TcpListener::from_std(listener)?, terms.network.clone());
            let gone = CancellationToken::new();
            let child = Child::spawn(Program { argv: &argv, env: &env, ..program })?
                .holding(gone.clone().drop_guard());
            tokio::spawn(async move {
                while let Some(Ok((client, _))) = gone.run_until_cancelled(listener.accept()).await {
                    let (network, gone) = (network.clone(), gone.clone());
                    tokio::spawn(async move { proxy::serve(client, &network, &gone).await });
                }
            });
            Ok(child)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::{Limits, SandboxOptions, TempFolder};
    use super::*;

    #[test]
    fn later_rules_narrow_earlier_ones_and_no_path_is_in_the_text() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let project = root.join("odd\") (allow default");
        std::fs::create_dir_all(project.join(".git")).unwrap();
        std::fs::write(project.join(".env"), "").unwrap();
        let limits = Limits {
            writable: vec![project.clone()],
            protected_names: vec![".git".into(), ".nibiru".into()],
            hidden: vec![project.join(".env")],
            ..Limits::default()
        };
        let options = SandboxOptions {
            helper: "unused".into(),
            env: Default::default(),
            cache_dir: root.join("caches"),
            project: project.clone(),
            temp: Arc::new(TempFolder::new(&Default::default())),
            ask: Arc::new(|_| Box::pin(async { false })),
        };
        let layout = Layout::new(limits, &options, &mut Default::default()).unwrap();
        let Profile { rules, parameters } = Profile::new(&layout, &[5432]);

        let position = |rule: &str, path: &Path| {
            let named = parameters.iter().filter_map(|definition| definition.to_str()?[2..].split_once('='));
            let names = named.filter(|(_, value)| Path::new(value) == path);
            names
                .filter_map(|(name, _)| rules.find(&format!("({rule} (subpath (param \"{name}\")))")))
                .max()
                .unwrap()
        };
        let writable = position("allow file-read* file-write*", &project);
        assert!(writable < position("deny file-write*", &project.join(".git")));
        assert!(writable < position("deny file-read-data file-write*", &project.join(".env")));
        assert!(writable < rules.find("([.][gG][iI][tT]|[.][nN][iI][bB][iI][rR][uU])(/|$)").unwrap());
        assert!(rules.ends_with("(deny network-outbound (remote ip \"localhost:5432\"))\n"));
        assert!(!rules.contains("odd") && !rules.contains("trustd"));
        let limits = Limits { allows_certificate_service: true, ..Limits::default() };
        let weaker = Layout::new(limits, &options, &mut Default::default()).unwrap();
        assert!(Profile::new(&weaker, &[]).rules.contains("com.apple.trustd.agent"));
        assert_eq!(rules.matches('(').count(), rules.matches(')').count());
    }

    #[test]
    fn listening_ports_are_read_from_netstat() {
        let table = "tcp4 0 0 127.0.0.1.5432 *.* LISTEN\ntcp6 0 0 *.80 *.* LISTEN\ntcp4 0 0 10.0.0.2.50000 10.0.0.1.443 ESTABLISHED";
        assert_eq!(listening_ports(table), [5432, 80]);
    }
}
