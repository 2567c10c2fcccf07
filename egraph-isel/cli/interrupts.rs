//! Cleans up when a signal ends the command: it stops the child that is running, and removes temporary files.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

struct Litter {
    paths: Vec<PathBuf>,
    children: Vec<u32>,
}

static LITTER: Mutex<Litter> = Mutex::new(Litter { paths: Vec::new(), children: Vec::new() });
/// Whether a signal has come. Until this is first read, signals have their usual effect.
static IS_ENDING: LazyLock<io::Result<Arc<AtomicBool>>> = LazyLock::new(watch);

/// As under `nohup`, or in the background of a script.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn watch() -> io::Result<Arc<AtomicBool>> {
    let mut fatal = vec![SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ];
    fatal.retain(|&own| !is_ignored(own));
    let (mut signals, is_ending) = (Signals::new(&fatal)?, Arc::new(AtomicBool::new(false)));
    for signal in fatal {
        signal_hook::flag::register(signal, is_ending.clone())?;
    }
    std::thread::Builder::new().spawn(move || signals.forever().for_each(end))?;
    Ok(is_ending)
}

fn end(signal: i32) {
    let litter = LITTER.lock().unwrap_or_else(PoisonError::into_inner);
    for &child in &litter.children {
        // SAFETY: neither call touches memory. The child must be gone before its folder can be.
        unsafe {
            libc::kill(child as libc::pid_t, signal);
            libc::waitpid(child as libc::pid_t, std::ptr::null_mut(), 0);
        }
    }
    for path in &litter.paths {
        let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// After a signal it never returns, so that the command ends by that signal and not with an error of its own.
fn litter() -> io::Result<MutexGuard<'static, Litter>> {
    let is_ending = IS_ENDING.as_ref().map_err(|error| io::Error::from(error.kind()))?;
    while is_ending.load(SeqCst) {
        std::thread::park();
    }
    Ok(LITTER.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Hands `work` a file or a folder that a signal removes. `make` returns what removes it otherwise.
pub fn with_temporary<P: AsRef<Path>, T>(
    make: impl FnOnce() -> io::Result<P>,
    work: impl FnOnce(P) -> T,
) -> io::Result<T> {
    let mut known = litter()?;
    let temporary = make()?;
    let path = temporary.as_ref().to_owned();
    known.paths.push(path.clone());
    drop(known);
    let done = work(temporary);
    litter()?.paths.retain(|known| *known != path);
    Ok(done)
}

/// Runs a child to its end, or to that of this command. Only the streams that are piped are captured.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let mut known = litter()?;
    let child = command.spawn()?;
    let id = child.id();
    known.children.push(id);
    drop(known);
    let output = child.wait_with_output();
    litter()?.children.retain(|&known| known != id);
    output
}
