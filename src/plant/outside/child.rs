//! A child process that exchanges lines of JSON. Threads tend its pipes, so that no wait on it is endless.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::interrupt::{self, Running};
use crate::{Error, Result, words};

/// The longest line that a child may print.
const LINE_BYTES: u64 = 128 << 20;
/// How much of the end of its standard error is kept.
const LAST_WORDS: usize = 2000;
/// How long it gets to stop by itself when its input ends, and again after a request to terminate.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Child {
    name: String,
    process: std::process::Child,
    /// `None` once it has been stopped.
    running: Option<Running>,
    /// `None` once its input has been ended.
    requests: Option<Sender<String>>,
    /// Whether any of its lines had `"done": true`, whatever else was wrong with that line.
    pub said_done: bool,
    replies: Receiver<Vec<u8>>,
    errors: Arc<Mutex<Vec<u8>>>,
    error_reader: JoinHandle<()>,
    /// Keeps the thread that started the process alive.
    _parent: Sender<()>,
}

impl Child {
    /// Starts `command` in `folder`, without a shell.
    pub fn start(command: &[String], folder: &Path) -> Result<Self> {
        let Some((name, arguments)) = command.split_first() else {
            return Err(Error::invalid("the command is empty")
                .hint(r#"give one such as ["python3", "robot.py"]"#)
                .argument("command"));
        };
        let folder = std::path::absolute(folder.join(".")).map_err(|cause| crate::files::unreadable(folder, &cause))?;
        let mut command = Command::new(if name.contains('/') { folder.join(name) } else { name.into() });
        command.args(arguments).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        tie_to_parent(&mut command);
        let running = Some(Running::begin()?);

        // The tie is to the starting thread, so that has to be one of the child's own.
        let ((started, outcome), (parent, released)) = (channel(), channel::<()>());
        thread::spawn(move || (started.send(command.spawn()).is_ok(), released.recv()));
        let spawned = outcome.recv().unwrap_or_else(|cause| Err(std::io::Error::other(cause)));
        let mut process = spawned.map_err(|cause| {
            Error::failed(format!("cannot start `{name}`: {cause}"))
                .hint("no shell is involved: give the program and each argument as items of a list")
                .argument("command")
        })?;

        let ((requests, pending), (deliver, replies)) = (channel::<String>(), sync_channel(1));
        let (input, output, error) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        thread::spawn(move || {
            input.map(|mut input| pending.iter().try_for_each(|line| input.write_all(line.as_bytes())))
        });
        thread::spawn(move || {
            let Some(mut output) = output.map(BufReader::new) else { return };
            let mut line = Vec::new();
            // It is heard out even when nobody listens: a broken pipe could end it before the machine is at rest.
            while output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                deliver.send(std::mem::take(&mut line)).ok();
            }
        });
        let errors = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&errors);
        let error_reader = thread::spawn(move || error.into_iter().for_each(|error| keep_tail(error, &kept)));
        Ok(Self {
            name: name.clone(),
            process,
            running,
            requests: Some(requests),
            said_done: false,
            replies,
            errors,
            error_reader,
            _parent: parent,
        })
    }

    /// Sends `request`, if there is one, and waits for a reply. Any failure stops the child.
    pub fn ask<T: DeserializeOwned>(&mut self, request: Option<Value>, seconds: f64) -> Result<T> {
        if let Some(request) = request {
            self.check_silent(Duration::ZERO)?;
            // A child that has died shows as the end of its output.
            self.requests.iter().for_each(|requests| _ = requests.send(format!("{request}\n")));
        }
        let line = self.receive(seconds)?;
        self.heed(&line)?;
        serde_json::from_slice(&line).map_err(|cause| self.nonsense(&line, &cause.to_string()))
    }

    /// Fails unless it may be sent a request.
    pub fn check_running(&mut self) -> Result<()> {
        interrupt::check().inspect_err(|_| _ = self.stop())?;
        match self.requests {
            Some(_) => Ok(()),
            None => Err(Error::failed(format!("`{}` has been stopped by an earlier error", self.name))),
        }
    }

    /// Fails if it prints a line within `time`, when none is due.
    pub fn check_silent(&mut self, time: Duration) -> Result<()> {
        self.check_running()?;
        let deadline = Instant::now() + time;
        while let Ok(line) = self.replies.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            if !line.trim_ascii().is_empty() {
                self.heed(&line)?;
                return Err(self.nonsense(&line, "nothing was asked"));
            } else if Instant::now() > deadline + GRACE {
                break;
            }
        }
        Ok(())
    }

    /// Looks for the two things that any line may say.
    fn heed(&mut self, line: &[u8]) -> Result<()> {
        let Ok(Alarms { done, error }) = serde_json::from_slice(line) else { return Ok(()) };
        self.said_done |= done == true;
        let text = match error {
            Value::Null | Value::Bool(false) => return Ok(()),
            Value::String(text) => text,
            other => other.to_string(),
        };
        Err(self.fail(format!("reports: {}", printable(text.as_bytes())), "see to the cause, and run again"))
    }

    /// Stops the child, and returns the error that it `did` something, with its last words.
    pub fn fail(&mut self, did: String, hint: &str) -> Error {
        self.stop();
        wait_until(Duration::from_millis(500), || self.error_reader.is_finished());
        let last_words = printable(&self.errors.lock().unwrap_or_else(PoisonError::into_inner));
        let said = if last_words.is_empty() { String::new() } else { format!(". Its last words:\n{last_words}") };
        Error::failed(format!("the process `{}` {did}{said}", self.name)).hint(hint)
    }

    /// Tells it to bring the machine to rest, without waiting for that.
    pub fn end_input(&mut self) {
        self.requests = None;
        self.replies = channel().1;
    }

    /// Ends its input, then asks it to terminate, then kills it and whatever it started.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        self.end_input();
        if let Some(_running) = self.running.take() {
            if !self.ends_within(GRACE) {
                signal_group(&self.process, false);
                self.ends_within(GRACE);
            }
            signal_group(&self.process, true);
            self.process.kill().ok();
        }
        self.process.wait().ok()
    }

    fn receive(&mut self, seconds: f64) -> Result<Vec<u8>> {
        let began = Instant::now();
        while began.elapsed().as_secs_f64() < seconds {
            self.check_running()?;
            // Something that the child started may hold its output open after it has died.
            let ended = self.ends_within(Duration::ZERO);
            match self.replies.recv_timeout(Duration::from_millis(if ended { 100 } else { 10 })) {
                Ok(line) if line.trim_ascii().is_empty() => {}
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) if !ended => {}
                Err(_) => {
                    let status = self.stop().map_or(String::new(), |status| format!(" ({status})"));
                    return Err(
                        self.fail(format!("ended without a reply{status}"), "run the command by hand to see why")
                    );
                }
            }
        }
        let hint = "it has to flush its output after each line; if it is only slow, raise `timeout`";
        Err(self.fail(format!("gave no reply in {} s", words::number(seconds)), hint))
    }

    fn nonsense(&mut self, line: &[u8], cause: &str) -> Error {
        const SHOWN: usize = 200;
        let (shown, more) = (printable(&line[..line.len().min(SHOWN)]), if line.len() > SHOWN { "…" } else { "" });
        let cause = printable(&cause.as_bytes()[..cause.len().min(SHOWN)]);
        let hint =
            "its standard output is for the protocol alone, with finite numbers; print anything else to standard error";
        self.fail(format!("printed `{shown}{more}`, which is not the reply that was due ({cause})"), hint)
    }

    fn ends_within(&mut self, time: Duration) -> bool {
        wait_until(time, || !matches!(self.process.try_wait(), Ok(None)))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

#[derive(serde::Deserialize)]
struct Alarms {
    #[serde(default)]
    done: Value,
    #[serde(default)]
    error: Value,
}

fn wait_until(time: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !done() {
        if began.elapsed() >= time {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}

fn keep_tail(mut pipe: impl Read, kept: &Mutex<Vec<u8>>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(&buffer[..length]);
        let excess = kept.len().saturating_sub(LAST_WORDS);
        kept.drain(..excess);
    }
}

/// Without the control characters that would command a terminal.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().replace(|c: char| c.is_control() && c != '\n', " ")
}

/// Gives the child a process group of its own. On Linux it is also told to terminate if this program is killed.
fn tie_to_parent(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "only `pre_exec` runs code in the child; this is one async-signal-safe system call")]
    unsafe {
        use rustix::process::{Signal, set_parent_process_death_signal};
        std::os::unix::process::CommandExt::pre_exec(command, || {
            Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
        });
    }
}

#[cfg(unix)]
fn signal_group(leader: &std::process::Child, kill: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    kill_process_group(Pid::from_child(leader), if kill { Signal::KILL } else { Signal::TERM }).ok();
}

#[cfg(not(unix))]
fn signal_group(_: &std::process::Child, _: bool) {}
