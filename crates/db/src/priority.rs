/// Lets the threads that buyers wait for go ahead of this one, but not so far that it could starve.
///
/// Only on Linux does each thread have a priority of its own.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, getpriority_process, setpriority_process};

        const STEPS: i32 = 10;
        getpriority_process(Some(getpid())).and_then(|main| setpriority_process(None, main + STEPS)).ok();
    }
}
