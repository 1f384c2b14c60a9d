//! Starts a shell that runs the wrapper, with pipes for its output and its report.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use nibiru_host::Env;
use nibiru_host::process::{Child, Handle, Pipe, Program};
use nibiru_host::sandbox::{self, Confinement};

pub(super) struct Process {
    pub(super) child: Child,
    pub(super) output: Pipe,
    pub(super) report: Pipe,
}

impl Process {
    /// With `joins_streams`, stderr is part of the output, and there is no report on it.
    pub(super) fn spawn(
        argv: &[OsString],
        cwd: &Path,
        env: &Env,
        stdin: Handle,
        confinement: Option<&Confinement>,
        joins_streams: bool,
    ) -> io::Result<Self> {
        let ((output, output_end), (report, report_end)) = (Pipe::open()?, Pipe::open()?);
        let stderr = if joins_streams { output_end.try_clone()? } else { report_end };
        let program = Program { argv, cwd, env, stdio: [stdin, output_end.into(), stderr.into()] };
        Ok(Self { child: sandbox::spawn(confinement, program)?, output, report })
    }
}
