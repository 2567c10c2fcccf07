//! Holds an interrupt back while temporary files exist, so that none is left behind.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct State {
    /// How many callers want to wait. Without any, a signal has its usual effect.
    waiting: usize,
    is_idle: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

static STATE: Mutex<Option<State>> = Mutex::new(None);

/// An interrupt takes effect when the last of these is dropped.
pub struct Postponed(());

fn install() -> io::Result<State> {
    let state = State { waiting: 0, is_idle: Arc::new(true.into()), received: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, state.received.clone(), signal as usize)?;
        flag::register_conditional_default(signal, state.is_idle.clone())?;
    }
    Ok(state)
}

pub fn postpone() -> io::Result<Postponed> {
    let mut guard = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    let state = guard.take().map_or_else(install, Ok)?;
    let state = guard.insert(state);
    if state.received.load(SeqCst) != 0 {
        return Err(io::ErrorKind::Interrupted.into());
    }
    state.waiting += 1;
    state.is_idle.store(false, SeqCst);
    Ok(Postponed(()))
}

impl Drop for Postponed {
    fn drop(&mut self) {
        let Some(state) = &mut *STATE.lock().unwrap_or_else(PoisonError::into_inner) else { return };
        state.waiting -= 1;
        state.is_idle.store(state.waiting == 0, SeqCst);
        if let (0, signal @ 1..) = (state.waiting, state.received.load(SeqCst)) {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}
