//! The system's table of live processes.

/// Tells a process from a later one with the same id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub(super) pid: u32,
    started: u64,
}

pub(super) struct Process {
    pub(super) identity: Identity,
    pub(super) parent: u32,
    pub(super) session: u32,
}

/// The processes that may descend from this one: none older, and none in its own session.
pub(super) fn read() -> Vec<Process> {
    let Some(own) = describe(std::process::id()) else { return Vec::new() };
    let may_descend = |process: &Process| {
        process.identity.started >= own.identity.started && process.session != own.session
    };
    ids().into_iter().filter_map(describe).filter(may_descend).collect()
}

/// `None` once the process has ended, reaped or not.
pub(super) fn identify(pid: u32) -> Option<Identity> {
    describe(pid).map(|process| process.identity)
}

#[cfg(target_os = "linux")]
fn ids() -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(target_os = "linux")]
fn describe(pid: u32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name comes first, in brackets, and may hold anything.
    let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
    let fields: Vec<&str> = after_name.split_ascii_whitespace().take(20).collect();
    let [_, parent, _, session, _, _, flags, .., threads, _, started] = fields[..] else { return None };
    // Not only zombies: the last process of a sandbox takes a while to leave the kernel.
    const EXITING: u32 = 0x4;
    if flags.parse::<u32>().ok()? & EXITING != 0 && matches!(threads, "0" | "1") {
        return None;
    }
    let identity = Identity { pid, started: started.parse().ok()? };
    Some(Process { identity, parent: parent.parse().ok()?, session: session.parse().ok()? })
}

/// A variable of the environment that the process started with.
#[cfg(target_os = "linux")]
pub(super) fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut entries = environment.split(|byte| *byte == 0);
    let value = entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(value.to_vec()).ok()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn ids() -> Vec<u32> {
    let mut ids = vec![0_u32; 100_000];
    // SAFETY: the buffer is as long as the size given.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&ids[..]) as i32) };
    ids.truncate(count.max(0) as usize);
    ids
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn describe(pid: u32) -> Option<Process> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: the structure is plain data, valid when zeroed, and as long as the size given.
    let (info, filled, session) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let filled = libc::proc_pidinfo(pid as i32, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (info, filled, libc::getsid(pid as i32))
    };
    let identity = Identity { pid, started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec };
    let process = Process { identity, parent: info.pbi_ppid, session: session.try_into().ok()? };
    (filled == size && info.pbi_status != libc::SZOMB).then_some(process)
}

/// macOS trees are followed by parent and session alone.
#[cfg(target_os = "macos")]
pub(super) fn variable(_pid: u32, _name: &str) -> Option<String> {
    None
}

/// Known only where there is a `/proc`.
pub(super) fn ignores_hang_ups(pid: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (libc::SIGHUP - 1) != 0)
}

/// Empty where there is no `/proc`.
pub(super) fn command_line(pid: u32) -> String {
    String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default())
        .replace('\0', " ")
        .trim()
        .into()
}
