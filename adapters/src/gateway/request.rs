//! Admits an agent's request, and sends it on with the real credential.

use std::sync::Arc;

use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;

use super::Attempt;
use super::reply::{self, Reply};
use crate::web::root_cause;

/// The Messages API takes no more either.
pub const LARGEST_BODY: usize = 32 << 20;

pub struct Refusal(pub StatusCode, pub String);

pub async fn answer(request: Request<Incoming>, attempt: Arc<Attempt>) -> Reply {
    let answered = async {
        let (head, body) = request.into_parts();
        admit(&head, &body, &attempt)?;
        let gone = || Refusal(StatusCode::SERVICE_UNAVAILABLE, "This attempt has ended.".into());
        let turn = attempt.turns.clone().acquire_owned().await.map_err(|_| gone())?;
        // In a task of its own, so that a reply is counted even if the agent hangs up before it comes.
        let ((answer, answered), theirs) = (oneshot::channel(), attempt.clone());
        attempt.replies.spawn(attempt.stop.clone().run_until_cancelled_owned(async move {
            match send(head, body, &theirs).await {
                Ok(sent) => reply::pass_on(sent, &theirs, answer).await,
                Err(refusal) => drop(answer.send(Err(refusal))),
            }
            drop(turn);
        }));
        answered.await.map_err(|_| gone())?
    };
    answered.await.unwrap_or_else(|Refusal(status, message)| {
        let mut reply = Response::new(Either::Right(Full::from(attempt.provider.error(status, &message))));
        *reply.status_mut() = status;
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        reply
    })
}

/// What can be refused before the body is read.
fn admit(head: &Parts, body: &Incoming, attempt: &Attempt) -> Result<(), Refusal> {
    let header = |name| head.headers.get(name).map(HeaderValue::as_bytes);
    let bearer = header(AUTHORIZATION.as_str()).and_then(|value| value.strip_prefix(b"Bearer "));
    if !header("x-api-key").into_iter().chain(bearer).any(|key| key.ct_eq(attempt.stand_in.as_bytes()).into()) {
        Err(Refusal(StatusCode::UNAUTHORIZED, "This is not the key of this attempt.".into()))
    } else if head.method != Method::POST || !attempt.provider.serves(head.uri.path()) {
        Err(Refusal(StatusCode::NOT_FOUND, "CAF passes on only requests for the model's replies.".into()))
    } else if body.size_hint().lower() > LARGEST_BODY as u64 {
        Err(too_large())
    } else {
        Ok(())
    }
}

/// A request that has been sent, and the head of its reply.
pub struct Sent {
    pub reply: Response<reqwest::Body>,
    /// `None` if the endpoint costs nothing.
    pub model: Option<String>,
    pub length: u64,
    pub credential: secrecy::SecretString,
}

async fn send(head: Parts, body: Incoming, attempt: &Attempt) -> Result<Sent, Refusal> {
    let provider = &attempt.provider;
    let kib = body.size_hint().upper().unwrap_or(LARGEST_BODY as u64).div_ceil(1024);
    let _room = attempt.room.acquire_many(kib as u32).await;
    let body = match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        Err(error) => return Err(Refusal(StatusCode::BAD_REQUEST, format!("The request is malformed: {error}"))),
    };
    let model = provider.model_of(&body).map_err(|why| Refusal(StatusCode::BAD_REQUEST, why))?;
    if !attempt.account.admits() {
        return Err(Refusal(StatusCode::PAYMENT_REQUIRED, "CAF's budget for this attempt is spent.".into()));
    }

    let passed = head.headers.iter().filter(|(name, _)| provider.passes_header(name.as_str()));
    let mut headers: HeaderMap = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    // A compressed reply could not be counted as it passes.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let credential = provider.authorize(&mut headers).await.map_err(|why| Refusal(StatusCode::UNAUTHORIZED, why))?;
    let mut url = provider.base_url().clone();
    url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), head.uri.path()));
    url.set_query(head.uri.query());

    let unreachable = |why| {
        let message = format!("CAF cannot reach the model's API: {why}");
        provider.unanswered(&message);
        Refusal(StatusCode::BAD_GATEWAY, message)
    };
    provider.sending();
    let (request, length) = (attempt.client.post(url).map_err(unreachable)?, body.len() as u64);
    let reply = request
        .headers(headers)
        .body(body)
        .send()
        .await
        .map_err(|error| unreachable(root_cause(&error.without_url())))?;
    let model = Some(model).filter(|_| provider.charges_for(head.uri.path()));
    Ok(Sent { reply: reply.into(), model, length, credential })
}

fn too_large() -> Refusal {
    Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("The request is over {} MiB.", LARGEST_BODY >> 20))
}
