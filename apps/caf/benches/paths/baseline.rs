//! The stand-in for the Node service: Fastify, BullMQ and Redis, from a folder outside the project.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use caf_fixtures::deployment::Deployment;
use caf_fixtures::port::ReservedPort;
use caf_fixtures::process::until;
use caf_fixtures::services::LINEAR_WEBHOOK_SECRET;
use caf_fixtures::services::linear::READY_STATE_ID;
use serde_json::Value;
use tempfile::TempDir;

/// A server that prints to nowhere, so that reading its log costs the cores nothing. It is killed when dropped.
pub struct Server(Child);

impl Server {
    fn start(command: &mut Command, port: Option<u16>) -> Self {
        let server =
            Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the program is installed"));
        assert!(
            until(|| port.is_none_or(|port| TcpStream::connect(("127.0.0.1", port)).is_ok())),
            "{command:?} never listened"
        );
        server
    }

    /// `caf up` or `caf serve`, once it listens.
    pub fn caf(shop: &Deployment, command: &str) -> Self {
        Self::start(&mut shop.command(&[command]), Some(shop.port))
    }

    pub fn worker(shop: &Deployment) -> Self {
        Self::start(&mut shop.command(&["worker"]), None)
    }

    /// Redis with no persistence, for both sides, and its URL.
    pub fn redis() -> (Self, String) {
        let reserved = ReservedPort::any();
        let port = reserved.number();
        let mut command = Command::new("redis-server");
        command.args([
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--requirepass",
            "made-up-password",
            "--port",
            &port.to_string(),
        ]);
        (Self::start(&mut command, Some(port)), format!("redis://:made-up-password@127.0.0.1:{port}"))
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Baseline(TempDir);

impl Baseline {
    pub fn install(folder: &Path) -> Self {
        let copy = TempDir::new().expect("a temporary folder");
        for file in ["package.json", "server.mjs", "worker.mjs", "load.py", "load.lua"] {
            std::fs::copy(folder.join(file), copy.path().join(file))
                .unwrap_or_else(|error| panic!("the baseline's {file}: {error}"));
        }
        let install = Command::new("npm").arg("install").current_dir(&copy).output().expect("npm is installed");
        assert!(install.status.success(), "{}", String::from_utf8_lossy(&install.stderr));
        Self(copy)
    }

    pub fn server(&self, redis_url: &str) -> (Server, u16) {
        let reserved = ReservedPort::any();
        let port = reserved.number();
        (Server::start(self.node("server.mjs", redis_url).env("PORT", port.to_string()), Some(port)), port)
    }

    pub fn worker(&self, redis_url: &str) -> Server {
        Server::start(&mut self.node("worker.mjs", redis_url), None)
    }

    /// Sends signed deliveries to a port for three seconds, and gives how many were answered in each.
    pub fn deliveries_per_second(&self, port: u16) -> f64 {
        let mut load = Command::new("python3");
        load.arg("load.py")
            .args([&port.to_string(), LINEAR_WEBHOOK_SECRET, READY_STATE_ID, "SHOP"])
            .current_dir(&self.0);
        // The script prepares 600 MB of requests in a file. On the disk, every fsync would queue behind that.
        load.env("TMPDIR", "/dev/shm");
        let output = load.stderr(Stdio::inherit()).output().expect("python3 is installed");
        let result: Value = serde_json::from_slice(&output.stdout).expect("the load script needs wrk");
        assert_eq!(result["errors"], 0, "{result}");
        result["per_second"].as_f64().expect("a rate")
    }

    fn node(&self, script: &str, redis_url: &str) -> Command {
        let mut node = Command::new("node");
        node.arg(script)
            .current_dir(&self.0)
            .env("REDIS_URL", redis_url)
            .env("LINEAR_WEBHOOK_SECRET", LINEAR_WEBHOOK_SECRET);
        node
    }
}
