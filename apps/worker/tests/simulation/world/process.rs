//! A worker's process: it stands behind every port, and can crash, freeze or see a call fail at any of them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use caf_domain::{Event, Failure, TicketKey, Timestamp, TrackerName, text};
use caf_ports::{CancellationToken, Clock, Observer, Result};
use caf_worker::{Ports, Worker};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::host::Desk;
use super::{LEASE, State, World};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The worker restarts on the same disk.
    Crash,
    /// A worker on another machine is all that is left.
    LoseMachine,
    /// It stops gently, and another machine goes on.
    Deploy,
    /// It wakes after another machine has taken over.
    Freeze,
    Fail,
}

/// Whether a fault strikes before or after its call takes effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

#[derive(Default)]
pub struct Faults {
    /// Every call so far: its name, and whether it changes anything.
    pub calls: Vec<(&'static str, bool)>,
    /// By a call's place in `calls`.
    pub planned: BTreeMap<usize, (Fault, When)>,
    /// Calls that fail this many more times.
    pub failing: BTreeMap<&'static str, (usize, Failure)>,
    pub drops_wake_ups: bool,
    pub frozen: usize,
    pub has_frozen: bool,
}

impl Faults {
    fn of_call(&mut self, name: &'static str, writes: bool) -> Result<Option<(Fault, When)>> {
        self.calls.push((name, writes));
        if let Some((left @ 1.., failure)) = self.failing.get_mut(name) {
            *left -= 1;
            return Err(failure.clone());
        }
        Ok(self.planned.remove(&(self.calls.len() - 1)))
    }
}

#[derive(Clone)]
pub struct Process {
    pub world: World,
    pub machine: usize,
    life: Arc<Mutex<Life>>,
    shutdown: CancellationToken,
}

#[derive(Default)]
struct Life {
    task: Option<AbortHandle>,
    dead: bool,
    frozen_until: Option<Instant>,
}

impl Process {
    pub fn new(world: &World, machine: usize) -> Self {
        Self { world: world.clone(), machine, life: Arc::default(), shutdown: CancellationToken::new() }
    }

    pub fn start(world: &World, machine: usize) {
        let process = Self::new(world, machine);
        let port = Arc::new(process.clone());
        let desk = |name| Arc::new(Desk { process: process.clone(), name }) as _;
        let ports = Ports {
            store: port.clone(),
            queue: port.clone(),
            transcripts: port.clone(),
            workspace: port.clone(),
            agents: port.clone(),
            commands: port.clone(),
            git_hosts: caf_ports::GitHosts::default().with(None, port.clone()),
            trackers: vec![desk(TrackerName::GITHUB), desk(TrackerName::LINEAR)],
            pollers: vec![port.clone()],
            observers: vec![port.clone()],
            clock: port,
        };
        let (worker, shutdown) = (Worker::new(ports, world.state().settings.clone()), process.shutdown.clone());
        let task = tokio::spawn(async move { worker.run(shutdown).await });
        process.life.lock().unwrap().task = Some(task.abort_handle());
        world.state().processes.push(process);
    }

    pub async fn read<T>(&self, name: &'static str, call: impl FnOnce(&mut State) -> T) -> Result<T> {
        self.call(name, false, call).await
    }

    pub async fn write<T>(&self, name: &'static str, call: impl FnOnce(&mut State) -> T) -> Result<T> {
        self.call(name, true, call).await
    }

    async fn call<T>(&self, name: &'static str, writes: bool, call: impl FnOnce(&mut State) -> T) -> Result<T> {
        self.awake().await;
        let fault = self.world.state().faults.of_call(name, writes)?;
        self.suffer(fault, When::Before).await?;
        let answer = call(&mut self.world.state());
        self.suffer(fault, When::After).await?;
        Ok(answer)
    }

    async fn suffer(&self, fault: Option<(Fault, When)>, now: When) -> Result<()> {
        match fault.filter(|(_, when)| *when == now) {
            Some((Fault::Fail, _)) => return Err(Failure::transient("The connection was reset.")),
            Some((fault, _)) => self.strike(fault),
            None => {}
        }
        self.awake().await;
        Ok(())
    }

    pub fn strike(&self, fault: Fault) {
        let mut life = self.life.lock().unwrap();
        match fault {
            Fault::Crash | Fault::LoseMachine => {
                life.dead = true;
                life.task.iter().for_each(AbortHandle::abort);
            }
            Fault::Deploy => self.shutdown.cancel(),
            Fault::Freeze => {
                let (world, thaw) = (self.world.clone(), Instant::now() + 3 * LEASE);
                life.frozen_until = Some(thaw);
                world.state().faults.frozen += 1;
                world.state().faults.has_frozen = true;
                tokio::spawn(async move {
                    // Long enough for it to find out that it was replaced.
                    sleep_until(thaw + LEASE / 2).await;
                    world.state().faults.frozen -= 1;
                });
            }
            Fault::Fail => return,
        }
        let other = self.world.state().processes.len();
        Self::start(&self.world, if fault == Fault::Crash { self.machine } else { other });
    }

    pub async fn awake(&self) {
        loop {
            let (dead, frozen_until) = self.life.lock().map(|life| (life.dead, life.frozen_until)).unwrap();
            match frozen_until.filter(|thaw| *thaw > Instant::now()) {
                _ if dead => sleep(Duration::MAX).await,
                Some(thaw) => sleep_until(thaw).await,
                None => return,
            }
        }
    }
}

impl Clock for Process {
    fn now(&self) -> Timestamp {
        self.world.state().now()
    }
}

impl Observer for Process {
    fn observe(&self, key: &TicketKey, event: &Event) {
        self.world.state().notices.extend(text::notice(key, event));
    }
}
