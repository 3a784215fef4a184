use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use crate::Port;

const PATIENCE: Duration = Duration::from_secs(90);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A command that can be started, signalled and started again, with its output kept.
pub struct Process {
    pub command: Command,
    child: Option<Child>,
    log: NamedTempFile,
}

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::null()).process_group(0);
        let mut process = Self { command, child: None, log: NamedTempFile::with_prefix("sellout-log-")? };
        process.restart()?;
        Ok(process)
    }

    /// Kills it first if it is running.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        let log = std::fs::File::options().append(true).open(&self.log)?;
        let child = self.command.stdout(log.try_clone()?).stderr(log).spawn();
        self.child =
            Some(child.with_context(|| format!("{} could not be started", self.command.get_program().display()))?);
        Ok(())
    }

    pub fn id(&self) -> Option<u32> {
        self.child.as_ref().map(Child::id)
    }

    pub fn log_path(&self) -> &Path {
        self.log.path()
    }

    /// All that it has printed, over all its starts.
    pub fn output(&self) -> String {
        String::from_utf8_lossy_owned(std::fs::read(&self.log).unwrap_or_default())
    }

    pub fn signal(&self, signal: Signal) {
        self.child.iter().for_each(|child| _ = kill_process(Pid::from_child(child), signal));
    }

    /// `kill -9`, for its children too.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
            child.wait().ok();
        }
    }

    pub fn wait_for_exit(&mut self) -> Result<ExitStatus> {
        poll("the process to end", || self.exit_status()).with_context(|| self.output())
    }

    pub fn wait_for_port(&mut self, port: &Port) -> Result<()> {
        self.wait_for(&format!("port {port}"), |_| port.is_listening())
    }

    /// Fails at once, with its output, if the process ends first.
    pub fn wait_for(&mut self, what: &str, is_ready: impl Fn(&Self) -> bool) -> Result<()> {
        let outcome = wait_until(what, || match self.exit_status()? {
            Some(status) => bail!("the process ended with {status} before {what} was ready"),
            None => Ok(is_ready(self).then_some(())),
        });
        outcome.with_context(|| self.output())
    }

    fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.as_mut().context("the process is not running")?.try_wait()?;
        // Its id is free for another process now, and must not be signalled again.
        self.child.take_if(|_| status.is_some());
        Ok(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Makes waits and commands fail from now on, so that their callers return and stop the servers that they have started.
pub fn interrupt() {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn unless_interrupted() -> Result<()> {
    ensure!(!IS_INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

pub fn wait_until<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    poll(what, || unless_interrupted().and_then(|()| look()))
}

fn poll<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if let Some(found) = look()? {
            return Ok(found);
        }
        sleep(Duration::from_millis(10));
    }
    bail!("waited {PATIENCE:?} for {what}")
}

/// Runs a command to its end, and gives what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    unless_interrupted()?;
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("{program} could not be started"))?;
    let [printed, complaints] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
    if !output.status.success() {
        bail!("{program} ended with {}: {printed}{complaints}", output.status);
    }
    Ok(printed)
}
