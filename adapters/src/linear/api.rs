//! Sends Linear's GraphQL operations, and classes their failures.

use caf_domain::{Failure, FailureKind, Timestamp};
use caf_ports::Result;
use graphql_client::GraphQLQuery;
use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::web::service::Service;
use crate::web::values::DateTime;
use crate::web::{Http, Reply, authorization, checked_token, checked_url};

const KEY_VARIABLE: &str = "LINEAR_API_KEY";

type DateTimeOrDuration = String;

macro_rules! operations {
    ($($name:ident),*) => {$(
        #[derive(GraphQLQuery)]
        #[graphql(schema_path = "src/linear/schema.graphql", query_path = "src/linear/queries.graphql")]
        pub(super) struct $name;
    )*};
}

operations!(ListComments, FindComment, PostComment, EditComment, DeleteComment, Touched, Tickets);
operations!(States, TeamStates, MoveTicket, LinkPull, Blockers, Commands);

pub(super) struct Api {
    pub service: Service,
    pub http: Http,
    pub url: Url,
    key: SecretString,
}

#[derive(Deserialize)]
struct Success<T> {
    data: T,
}

#[derive(Default, Deserialize)]
struct Problems {
    errors: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    message: String,
    extensions: Extensions,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extensions {
    code: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    user_presentable_message: Option<String>,
}

impl Api {
    pub fn new(http: &Http, api_url: &str, key: &SecretString) -> Result<Self> {
        Ok(Self {
            service: Service::new("Linear", KEY_VARIABLE),
            http: http.clone(),
            url: checked_url(api_url, "linear.apiUrl")?,
            key: checked_token(key, KEY_VARIABLE)?,
        })
    }

    /// `action` completes "Linear refused to".
    pub async fn call<Q: GraphQLQuery>(&self, action: &str, variables: Q::Variables) -> Result<Q::ResponseData> {
        self.service.ready()?;
        let request = self.http.client(&self.url)?.post(self.url.clone()).header(AUTHORIZATION, self.authorization()?);
        let reply = Reply::fetch(self.service.name, request.json(&Q::build_query(variables))).await?;

        // Errors come with a 200 or a 400 alike, so the body is read first.
        match serde_json::from_slice::<Problems>(&reply.body).unwrap_or_default().errors.into_iter().next() {
            None if reply.head.status.is_success() => Ok(self.service.parse::<Success<_>>(action, &reply)?.data),
            problem => Err(self.failure(action, &reply, problem.unwrap_or_default())),
        }
    }

    pub fn authorization(&self) -> Result<HeaderValue> {
        authorization("", &self.key)
    }

    fn failure(&self, action: &str, reply: &Reply, problem: Problem) -> Failure {
        let Extensions { code, kind, user_presentable_message } = problem.extensions;
        let mut reason = [problem.message].into_iter().chain(user_presentable_message).collect::<Vec<_>>().join(": ");
        let status = match (reply.head.status.as_u16(), code.as_deref(), kind.as_deref()) {
            (429, ..) | (_, Some("RATELIMITED"), _) | (.., Some("ratelimited")) => {
                return self.service.hold(reset(reply));
            }
            (_, Some("AUTHENTICATION_ERROR"), _) | (.., Some("authentication error")) => StatusCode::UNAUTHORIZED,
            _ if reason.contains("Bearer prefix") => StatusCode::UNAUTHORIZED,
            (.., Some("internal error" | "lock timeout" | "network error")) => StatusCode::BAD_GATEWAY,
            (_, Some("FORBIDDEN"), _) | (.., Some("forbidden")) => {
                reason =
                    format!("{}. Give {KEY_VARIABLE} read and write access to the team", reason.trim_end_matches('.'));
                StatusCode::FORBIDDEN
            }
            _ => reply.head.status,
        };
        self.service.failure(action, status, &reason)
    }
}

/// When the rate limit ends. There are two quotas: if requests are left, the complexity points ran out.
fn reset(reply: &Reply) -> Option<Timestamp> {
    let quota = if reply.number("x-ratelimit-requests-remaining") == Some(0) { "requests" } else { "complexity" };
    reply.retry_after().or(reply.number(&format!("x-ratelimit-{quota}-reset")).map(Timestamp))
}

/// Succeeds if the mutation did, or if its error contains one of the lower-case phrases that mean it was `already`
/// done.
pub(super) fn done(action: &str, success: Result<bool>, already: &[&str]) -> Result<()> {
    let says = |failure: &Failure| already.iter().any(|words| failure.message.to_lowercase().contains(words));
    match success {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::refused(format!("Linear refused to {action}, and gave no reason."))),
        Err(failure) if failure.kind == FailureKind::Refused && says(&failure) => Ok(()),
        Err(failure) => Err(failure),
    }
}
