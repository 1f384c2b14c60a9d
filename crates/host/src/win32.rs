//! What the callers of Windows' own functions share.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentProcess, INFINITE, OpenProcessToken, SetEvent, WaitForMultipleObjects,
};

pub(crate) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

pub(crate) fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// The handle must be one that a call has just returned.
pub(crate) unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    checked((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: nobody else has it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Blocks, and gives the place of the first that is ready.
pub(crate) fn wait_for_any(objects: &[&dyn AsRawHandle]) -> usize {
    let handles: Vec<_> = objects.iter().map(|object| object.as_raw_handle()).collect();
    // SAFETY: the list is as long as the count, and its handles are borrowed.
    unsafe { WaitForMultipleObjects(handles.len() as u32, handles.as_ptr(), 0, INFINITE) as usize }
}

/// What takes the place of a signal: an event that is named after a process.
pub(crate) struct Event(pub OwnedHandle);

impl Event {
    /// Creates it, or opens the one that is there.
    pub(crate) fn of(process: u32, purpose: &str) -> io::Result<Self> {
        let (name, owner) = (wide(format!(r"Local\nibiru-{purpose}-{process}")), OwnerOnly::new(false)?);
        // SAFETY: the name ends in a NUL, and the descriptor outlives the call.
        unsafe { owned(CreateEventW(&owner.attributes(), 0, 0, name.as_ptr())) }.map(Self)
    }

    pub(crate) fn set(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        checked(unsafe { SetEvent(self.0.as_raw_handle()) })
    }
}

/// A security descriptor that lets in this user and the system, and inherits nothing.
pub(crate) struct OwnerOnly(*mut c_void);

impl OwnerOnly {
    pub(crate) fn new(is_passed_on: bool) -> io::Result<Self> {
        let (flags, user, mut descriptor) = (if is_passed_on { "OICI" } else { "" }, user_id()?, null_mut());
        let text = wide(format!("D:P(A;{flags};GA;;;{user})(A;{flags};GA;;;SY)"));
        // SAFETY: the text ends in a NUL, and the size is optional.
        checked(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &raw mut descriptor,
                null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// They point into `self`.
    pub(crate) fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.0,
            bInheritHandle: 0,
        }
    }
}

impl Drop for OwnerOnly {
    fn drop(&mut self) {
        // SAFETY: the system has allocated it for us.
        unsafe { LocalFree(self.0) };
    }
}

fn user_id() -> io::Result<String> {
    let (mut token, mut user, mut length, mut text) = (null_mut(), [0_u64; 32], 0, null_mut());
    // SAFETY: the buffer is aligned, and longer than any user's record. The text ends in a NUL, and is ours to free.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let (token, size) = (owned(token)?, size_of_val(&user) as u32);
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.as_mut_ptr().cast(),
            size,
            &raw mut length,
        ))?;
        checked(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &raw mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
