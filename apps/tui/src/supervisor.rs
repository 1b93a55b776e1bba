//! Starts, stops and watches the services.

use std::future::pending;
use std::panic::resume_unwind;
use std::sync::Arc;

use caf_domain::Timestamp;
use caf_ports::{CancellationToken, Result};
use tokio::task::JoinSet;

use crate::logs::Log;
use crate::{Host, Service};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Off,
    Running {
        since: Timestamp,
    },
    Stopping,
    Restarting,
    /// Holds the exit code, or `None` if the service could not be started.
    Crashed(Option<i32>),
}

impl State {
    pub fn is_alive(self) -> bool {
        !matches!(self, Self::Off | Self::Crashed(_))
    }
}

#[derive(Default)]
struct Slot {
    state: State,
    has_started: bool,
    stop: CancellationToken,
    kill: CancellationToken,
}

/// Runs the services. Dropping it kills them.
pub struct Supervisor {
    host: Arc<dyn Host>,
    log: Arc<Log>,
    slots: [Slot; Service::ALL.len()],
    /// Each task returns its service's result, or `None` if the service was killed.
    tasks: JoinSet<(Service, Option<Result<i32>>)>,
}

impl Supervisor {
    pub fn new(host: Arc<dyn Host>, log: Arc<Log>) -> Self {
        Self { host, log, slots: Default::default(), tasks: JoinSet::new() }
    }

    pub fn state(&self, service: Service) -> State {
        self.slots[service as usize].state
    }

    pub fn has_started(&self, service: Service) -> bool {
        self.slots[service as usize].has_started
    }

    pub fn alive(&self) -> Vec<Service> {
        Service::ALL.into_iter().filter(|service| self.state(*service).is_alive()).collect()
    }

    /// Starts the service, or restarts it if it is running.
    pub fn start(&mut self, service: Service) {
        if self.state(service).is_alive() {
            return self.ask_to_end(service, State::Restarting, |slot| &slot.stop);
        }
        let slot = Slot { state: State::Running { since: self.host.now() }, has_started: true, ..Slot::default() };
        let (host, log, stop, kill) = (self.host.clone(), self.log.clone(), slot.stop.clone(), slot.kill.clone());
        self.slots[service as usize] = slot;
        log.note(service, "started", host.now());
        self.tasks.spawn(async move {
            let print = |line: &str| log.printed(service, line, host.now());
            (service, kill.run_until_cancelled(host.run(service, stop, &print)).await)
        });
    }

    pub fn stop(&mut self, service: Service) {
        self.ask_to_end(service, State::Stopping, |slot| &slot.stop);
    }

    pub fn kill(&mut self, service: Service) {
        self.ask_to_end(service, State::Stopping, |slot| &slot.kill);
    }

    /// Waits until a service ends, and returns an error message if it failed unexpectedly. Cancel safe.
    pub async fn next_end(&mut self) -> Option<String> {
        let Some(ended) = self.tasks.join_next().await else { return pending().await };
        let (service, end) = ended.unwrap_or_else(|panic| resume_unwind(panic.into_panic()));
        let slot = &mut self.slots[service as usize];
        let was = slot.state;
        let (state, words) = match end {
            None => (State::Off, "was killed".into()),
            Some(Err(failure)) => (State::Crashed(None), format!("could not start: {failure}")),
            Some(Ok(code @ 1..)) if !slot.stop.is_cancelled() => {
                (State::Crashed(Some(code)), format!("exited with code {code}"))
            }
            Some(Ok(_)) => (State::Off, "stopped".into()),
        };
        slot.state = state;
        self.log.note(service, &words, self.host.now());
        if was == State::Restarting {
            self.start(service);
        }
        matches!(was, State::Running { .. }).then(|| format!("The {service} {words}"))
    }

    fn ask_to_end(&mut self, service: Service, state: State, how: fn(&Slot) -> &CancellationToken) {
        let slot = &mut self.slots[service as usize];
        if slot.state.is_alive() {
            slot.state = state;
            how(slot).cancel();
        }
    }
}
