//! One server and three workers, and what happens to them.

use std::time::{Duration, Instant};

use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::{Running, Signal};
use fastrand::Rng;

use crate::support::{Engine, eventually};

pub const LEASE: Duration = Duration::from_secs(3);

pub struct Fleet<'a> {
    server: Member<'a>,
    workers: [Member<'a>; 3],
    pub kills: u64,
    pub freezes: u64,
}

impl<'a> Fleet<'a> {
    /// With the Redis store, the workers share no file.
    pub fn start(shop: &'a Deployment, engine: Engine) -> Self {
        let here = || caf_orchestrator::load::FILE_NAME.to_owned();
        let config = |name| if engine == Engine::RedisStore { shop.another_machine(name) } else { here() };
        let workers = ["a", "b", "c"].map(|name| Member::start(shop, "worker", config(name)));
        Self { server: Member::start(shop, "serve", here()), workers, kills: 0, freezes: 0 }
    }

    /// Kills a worker and starts it again, or freezes it, mostly for longer than its lease. Does nothing, and gives
    /// `false`, if the dice choose one that is frozen, or only one is awake.
    pub fn strike(&mut self, dice: &mut Rng) -> bool {
        let (chosen, kills, leases) = (dice.usize(..self.workers.len()), dice.bool(), 0.5 + 2.0 * dice.f64());
        if self.workers.iter().filter(|worker| worker.frozen_until.is_some()).count() > 1
            || self.workers[chosen].frozen_until.is_some()
        {
            return false;
        }
        let worker = &mut self.workers[chosen];
        worker.tend();
        if kills {
            worker.restart();
            self.kills += 1;
        } else {
            worker.process.send(Signal::STOP);
            worker.frozen_until = Some(Instant::now() + LEASE.mul_f64(leases));
            self.freezes += 1;
        }
        true
    }

    pub fn tend(&mut self) {
        self.workers.iter_mut().chain([&mut self.server]).for_each(Member::tend);
    }

    pub fn has_frozen(&self) -> bool {
        self.workers.iter().any(|worker| worker.frozen_until.is_some())
    }

    /// Webhooks are lost until it listens again.
    pub fn restart_server(&mut self) {
        self.server.restart();
    }

    /// Each must still be able to stop in good order.
    pub fn stop(self) {
        for mut member in self.workers.into_iter().chain([self.server]) {
            eventually("its start", || {
                member.tend();
                member.frozen_until.is_none() && member.process.output().contains("INFO")
            });
            member.process.signal(Signal::TERM).with_code(0);
        }
    }
}

struct Member<'a> {
    shop: &'a Deployment,
    command: &'static str,
    config: String,
    process: Running,
    frozen_until: Option<Instant>,
}

impl<'a> Member<'a> {
    fn start(shop: &'a Deployment, command: &'static str, config: String) -> Self {
        Self { process: shop.start(&[command, "--config", &config]), shop, command, config, frozen_until: None }
    }

    fn restart(&mut self) {
        self.process.kill();
        *self = Self::start(self.shop, self.command, self.config.clone());
    }

    /// Ends a freeze that is over. CAF does not start without its Redis, and a service manager then tries again; no
    /// other end is excused.
    fn tend(&mut self) {
        if !self.process.is_alive() {
            self.process.expect("Error: Redis at");
            self.restart();
        } else if self.frozen_until.take_if(|until| *until <= Instant::now()).is_some() {
            self.process.send(Signal::CONT);
        }
    }
}
