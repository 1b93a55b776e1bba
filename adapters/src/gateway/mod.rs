//! The way from an agent to its model. It holds the real credential, and counts what each reply costs.
//!
//! Each attempt of an agent has a gateway of its own, with a stand-in key that is good for nothing else.

mod account;
mod client;
mod fetches;
mod reply;
mod request;

use std::io;
use std::sync::Arc;

use account::Account;
use async_trait::async_trait;
use caf_domain::{Counted, Prices, Usage, Usd};
pub(crate) use client::Client;
pub(crate) use fetches::{FETCHES, Fetches, Part};
use futures_util::FutureExt;
use http::response::Parts;
use http::{HeaderMap, StatusCode};
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use secrecy::SecretString;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use url::Url;

use crate::sandbox::{Sandbox, Service};

/// A larger head of a request is refused. This also bounds what each connection buffers.
const LARGEST_HEAD: usize = 64 * 1024;
/// Further requests of one attempt wait. Those under way when the budget runs out are what it can be overshot by.
const MOST_AT_ONCE: usize = 16;

/// What differs from one model API to another.
#[async_trait]
pub(crate) trait Provider: Send + Sync {
    /// The address that a request's path is appended to.
    fn base_url(&self) -> &Url;

    /// Whether agents may POST to this path.
    fn serves(&self, path: &str) -> bool;

    /// Whether a reply from this path is paid for.
    fn charges_for(&self, path: &str) -> bool;

    /// Whether a request's header, named in lower case, is passed on.
    fn passes_header(&self, name: &str) -> bool;

    /// The model that a request's body asks for, or why it is not passed on.
    fn model_of(&self, body: &[u8]) -> Result<String, String>;

    /// Adds the real credential to a request, and gives it.
    async fn authorize(&self, headers: &mut HeaderMap) -> Result<SecretString, String>;

    /// Reads one event of a streamed reply, or a whole reply, as JSON.
    fn read(&self, json: &[u8], progress: &mut Progress);

    /// An error's body, in the API's own form.
    fn error(&self, status: StatusCode, message: &str) -> String;

    /// Told that a request is about to be sent.
    fn sending(&self) {}

    /// Told why a request got no reply.
    fn unanswered(&self, _why: &str) {}

    /// Told of a reply whose status is no success.
    fn rejected(&self, _head: &Parts, _body: &str) {}
}

/// What a reply has shown of its cost so far.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// `None` until it has given any figure.
    pub usage: Option<Usage>,
    /// The figures are those of the whole reply.
    pub is_final: bool,
    /// The bytes that the model has written, by which a reply that is cut off is priced.
    pub written: u64,
}

/// One attempt's gateway. It stops when dropped.
pub(crate) struct Gateway {
    attempt: Arc<Attempt>,
    _stops: DropGuard,
}

/// What the requests of one attempt share.
struct Attempt {
    provider: Box<dyn Provider>,
    client: Client,
    stand_in: String,
    account: Account,
    turns: Arc<Semaphore>,
    /// In KiB. Bounds the memory that requests hold until they are answered.
    room: Semaphore,
    stop: CancellationToken,
    replies: TaskTracker,
}

impl Gateway {
    pub fn open(
        provider: impl Provider + 'static,
        client: Client,
        prices: Arc<Prices>,
        budget: Usd,
    ) -> io::Result<Self> {
        let (mut random, stop) = ([0; 24], CancellationToken::new());
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let attempt = Attempt {
            provider: Box::new(provider),
            client,
            stand_in: format!("caf-stand-in-{}", hex::encode(random)),
            account: Account::new(prices, budget),
            turns: Arc::new(Semaphore::new(MOST_AT_ONCE)),
            room: Semaphore::new(2 * request::LARGEST_BODY / 1024),
            stop: stop.clone(),
            replies: TaskTracker::new(),
        };
        Ok(Self { attempt: attempt.into(), _stops: stop.drop_guard() })
    }

    /// The key that the agent is given.
    pub fn stand_in(&self) -> &str {
        &self.attempt.stand_in
    }

    pub async fn serve_in(&self, sandbox: &Sandbox) -> io::Result<Service> {
        let attempt = self.attempt.clone();
        sandbox.service(move |stream| serve(stream, attempt.clone()).boxed()).await
    }

    /// Changes as replies come in.
    pub fn counted(&self) -> watch::Receiver<Counted> {
        self.attempt.account.subscribe()
    }

    /// Whether it has refused a request because the budget was spent.
    pub fn has_refused(&self) -> bool {
        self.attempt.account.has_refused()
    }

    /// Cuts off the replies that are under way, and gives the cost of all, and the model that got most of it.
    pub async fn close(self) -> (Counted, Option<String>) {
        let Attempt { stop, replies, account, .. } = &*self.attempt;
        stop.cancel();
        replies.close();
        replies.wait().await;
        (*account.subscribe().borrow(), account.main_model())
    }
}

async fn serve(stream: TcpStream, attempt: Arc<Attempt>) {
    let answer = service_fn(|request| request::answer(request, attempt.clone()).map(Ok::<_, io::Error>));
    let mut http = hyper::server::conn::http1::Builder::new();
    // An error here is a malformed request or a hang-up, and concerns only this connection.
    let _ = http.max_buf_size(LARGEST_HEAD).serve_connection(TokioIo::new(stream), answer).await;
}
