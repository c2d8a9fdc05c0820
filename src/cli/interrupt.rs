//! Ctrl-C and SIGTERM end the program only after its processes have had their time to bring a machine to rest.

use std::io::{self, IsTerminal};
use std::sync::Mutex;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::console;
use crate::{Error, Pipeline, Result};

/// Held from a signal to the program's end.
static ENDING: Mutex<()> = Mutex::new(());

/// Listens for the signals. Once one has come, dropping it waits for that signal to end the program.
pub struct Listener;

impl Listener {
    pub fn start() -> Result<Self> {
        // A terminal that closes is a stop too. Under `nohup`, which has to go on ignoring it, neither stream is one.
        let hang_up = (io::stdout().is_terminal() || io::stderr().is_terminal()).then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))
            .map_err(|cause| Error::failed(format!("cannot listen for Ctrl-C: {cause}")))?;
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let _ending = ENDING.lock();
            Pipeline::interrupt().iter().for_each(|kept| console::remark(format!("interrupted: {kept}\n")));
            // Dying of the signal, and not with a status, is what stops a shell's loop as well.
            signal_hook::low_level::emulate_default_handler(signal).ok();
        });
        Ok(Self)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        drop(ENDING.lock());
    }
}
