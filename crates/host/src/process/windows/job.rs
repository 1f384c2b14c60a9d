//! A job object holds a process and all that it starts. They end when it is closed, also by nibiru's death.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use windows_sys::Win32::System::JobObjects::*;

use crate::lock;
use crate::win32::{checked, owned};

/// As a shell reports a process that was killed.
const KILLED: u32 = 137;

static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// Ends every child and all that they left behind. Call it once, as the program exits.
pub fn end_all() {
    std::mem::take(&mut *lock(&JOBS)).iter().for_each(|job| job.end());
}

pub(super) struct Job(OwnedHandle);

impl Job {
    /// Takes in a process that was started suspended, so that it has started nothing yet, and lets it run.
    ///
    /// Git Bash takes all its children out of a job that `may_be_left`.
    pub(super) fn around(process: RawHandle, may_be_left: bool) -> io::Result<Arc<Self>> {
        // SAFETY: both arguments may be null.
        let job = Arc::new(Self(unsafe { owned(CreateJobObjectW(null(), null())) }?));
        job.limit(
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | if may_be_left { JOB_OBJECT_LIMIT_BREAKAWAY_OK } else { 0 },
        )?;
        // SAFETY: both handles are open.
        unsafe {
            checked(AssignProcessToJobObject(job.0.as_raw_handle(), process))?;
            checked((NtResumeProcess(process) >= 0).into())?;
        }
        let jobs = &mut *lock(&JOBS);
        jobs.retain(|job| job.is_in_use());
        jobs.push(job.clone());
        Ok(job)
    }

    pub(super) fn end(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }

    /// Lets what is in it outlive nibiru.
    pub(super) fn release(self: &Arc<Self>) {
        let _ = self.limit(JOB_OBJECT_LIMIT_BREAKAWAY_OK);
        lock(&JOBS).retain(|job| !Arc::ptr_eq(job, self));
    }

    pub(super) fn is_in_use(&self) -> bool {
        let mut count = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (kind, size) = (JobObjectBasicAccountingInformation, size_of_val(&count) as u32);
        // SAFETY: the structure is the one for this kind.
        let answered = unsafe {
            QueryInformationJobObject(self.0.as_raw_handle(), kind, (&raw mut count).cast(), size, null_mut())
        };
        answered == 0 || count.ActiveProcesses > 0
    }

    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure is the one for this kind.
        checked(unsafe {
            SetInformationJobObject(self.0.as_raw_handle(), kind, (&raw const limits).cast(), size)
        })
    }
}
