//! Pooled connections, time limits, and what Redis's errors mean for the user.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::Failure;
use caf_ports::{HealthCheck, Result};
use deadpool_redis::redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionInfo, FromRedisValue, RedisError, ScriptInvocation, TlsCertificates,
    cmd, pipe,
};
use deadpool_redis::{Connection, Manager, Pool, PoolError, Runtime};
use secrecy::ExposeSecret;

use super::RedisSettings;

const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(5);

/// Long enough to carry a checkpoint between machines.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Short enough for a webhook's sender to see a 503.
const QUEUE_TIME_LIMIT: Duration = Duration::from_secs(8);

/// The pool tests a connection before each use and replaces a dead one, which is how a restart is survived.
#[derive(Clone)]
pub(super) struct Redis {
    pool: Pool,
    info: Arc<ConnectionInfo>,
}

impl Redis {
    pub async fn connect(settings: &RedisSettings) -> Result<Self> {
        let url = settings.url.expose_secret();
        let client = match settings.root_certificate.clone() {
            None => Client::open(url),
            root_cert => Client::build_with_tls(url, TlsCertificates { client_tls: None, root_cert }),
        };
        let info = client.map_err(unusable)?.get_connection_info().clone();
        if settings.holds_store && info.redis_settings().password().is_none_or(str::is_empty) {
            return Err(Failure::refused(
                "store.engine is redis, but REDIS_URL has no password, so an agent could rewrite any run. \
                 Set requirepass in Redis, and write redis://:password@host:6379",
            ));
        }
        let redis = Self::pooled(info.into())?;
        let greeting = async { Ok(cmd("PING").query_async(&mut redis.pool.get().await?).await?) };
        match greeting.await {
            Ok(()) => Ok(redis),
            Err(PoolError::Backend(error)) if may_be_starting(&error) => Err(redis.failure(error)),
            Err(PoolError::Backend(error)) => Err(Failure::refused(redis.failure(error))),
            Err(other) => Err(redis.failure(other)),
        }
    }

    /// A separate pool to the same server, for commands that block.
    pub fn separate_pool(&self) -> Result<Self> {
        Self::pooled(self.info.clone())
    }

    fn pooled(info: Arc<ConnectionInfo>) -> Result<Self> {
        let limits = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIME_LIMIT));
        let manager = Manager::new_with_config((*info).clone(), limits.set_response_timeout(Some(TIME_LIMIT)));
        let pool = Pool::builder(manager.map_err(unusable)?)
            .max_size(8)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(TIME_LIMIT))
            .recycle_timeout(Some(CONNECT_TIME_LIMIT));
        Ok(Self { pool: pool.build().map_err(unusable)?, info })
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        command.query_async(&mut self.connection().await?).await.map_err(|error| self.failure(error))
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        script.invoke_async(&mut self.connection().await?).await.map_err(|error| self.failure(error))
    }

    /// The key's value, which becomes `proposal` if it has none.
    pub async fn first_value(&self, key: &str, proposal: &str) -> Result<String> {
        let mut connection = self.connection().await?;
        let reply = pipe().atomic().set_nx(key, proposal).ignore().get(key).query_async(&mut connection).await;
        reply.map(|(value,)| value).map_err(|error| self.failure(error))
    }

    /// Applies the queue's time limit and our error message to a BullMQ call, which does not use this pool.
    pub async fn queue_call<T>(&self, work: impl Future<Output = Result<T, impl Display>>) -> Result<T> {
        let result =
            tokio::time::timeout(QUEUE_TIME_LIMIT, work).await.map_err(|_| self.failure("no answer in time"))?;
        result.map_err(|error| self.failure(error))
    }

    /// Every Redis error is transient: it is no ticket's fault, and an operator can fix it while CAF waits.
    pub fn failure(&self, error: impl Display) -> Failure {
        Failure::transient(format!(
            "Redis at {} failed: {error}. Check that it runs and has free memory, and that REDIS_URL and its password \
             are right",
            self.info.addr()
        ))
    }

    async fn connection(&self) -> Result<Connection> {
        self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => self.failure(error),
            other => self.failure(other),
        })
    }
}

/// Whether waiting may help. An untrusted certificate or unknown host is an I/O error too, and only its text shows
/// that.
fn may_be_starting(error: &RedisError) -> bool {
    let is_mistake = ["certificate", "not known"].iter().any(|words| error.to_string().contains(words));
    error.code() == Some("LOADING") || error.is_io_error() && !is_mistake
}

/// Milliseconds, clamped to the range that Redis accepts as a time to live.
pub(super) fn millis(span: Duration) -> u64 {
    span.as_millis().clamp(1, 1 << 52) as u64
}

fn unusable(error: impl Display) -> Failure {
    Failure::refused(format!(
        "REDIS_URL cannot be used: {error}. Write redis://:password@host:6379, or rediss:// for TLS"
    ))
}

#[async_trait]
impl HealthCheck for Redis {
    fn name(&self) -> &'static str {
        "redis"
    }

    async fn is_up(&self) -> bool {
        self.query::<()>(&cmd("PING")).await.is_ok()
    }
}
