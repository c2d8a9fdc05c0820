//! Ends every process in good order when the program itself is told to stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use super::Process;
use crate::{Error, Result};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static PROCESSES: Mutex<Vec<Weak<Process>>> = Mutex::new(Vec::new());
/// The children that have not been stopped, with those that are still starting and those that are being dropped.
static CHILDREN: AtomicUsize = AtomicUsize::new(0);

/// Counts a child as running, until it is dropped.
#[derive(Debug)]
pub struct Running(());

impl Running {
    pub fn begin() -> Result<Self> {
        CHILDREN.fetch_add(1, SeqCst);
        let running = Self(());
        check().map(|()| running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        CHILDREN.fetch_sub(1, SeqCst);
    }
}

/// Fails once the program has been interrupted.
pub fn check() -> Result<()> {
    if INTERRUPTED.load(SeqCst) { Err(Error::failed("the run was interrupted")) } else { Ok(()) }
}

pub fn register(process: &Arc<Process>) -> Result<()> {
    let mut processes = PROCESSES.lock().unwrap_or_else(PoisonError::into_inner);
    processes.retain(|process| process.strong_count() > 0);
    processes.push(Arc::downgrade(process));
    check()
}

/// Ends the input of every process that a plant has started, and gives each its time to bring its machine to rest.
/// None starts afterwards. Returns, in words, where the finished episodes are kept.
pub fn interrupt() -> Vec<String> {
    let processes: Vec<Arc<Process>> = {
        let processes = PROCESSES.lock().unwrap_or_else(PoisonError::into_inner);
        let alive = processes.iter().filter_map(Weak::upgrade).collect();
        INTERRUPTED.store(true, SeqCst);
        alive
    };
    let kept = std::thread::scope(|scope| {
        let endings: Vec<_> = processes.iter().map(|process| scope.spawn(|| process.wind_up())).collect();
        endings.into_iter().filter_map(|ending| ending.join().ok().flatten()).collect()
    });
    while CHILDREN.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_millis(2));
    }
    kept
}
