//! Whether a server is listening on this machine.

/// A confined server counts, since the sandbox keeps its port open outside too. No connection is made, which
/// a debugger would take for its one client.
#[cfg(target_os = "linux")]
pub fn is_listening(port: u16) -> bool {
    const LISTEN: &str = "0A";
    let suffix = format!(":{port:04X}");
    let listens = |row: &str| {
        let mut fields = row.split_whitespace();
        fields.nth(1).is_some_and(|local| local.ends_with(&suffix)) && fields.nth(1) == Some(LISTEN)
    };
    ["/proc/self/net/tcp", "/proc/self/net/tcp6"]
        .into_iter()
        .any(|table| std::fs::read_to_string(table).is_ok_and(|rows| rows.lines().any(listens)))
}

/// This system has no table of sockets to read, so it connects.
#[cfg(not(target_os = "linux"))]
pub fn is_listening(port: u16) -> bool {
    use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
    let patience = std::time::Duration::from_millis(50);
    [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
        .into_iter()
        .any(|address| TcpStream::connect_timeout(&(address, port).into(), patience).is_ok())
}
