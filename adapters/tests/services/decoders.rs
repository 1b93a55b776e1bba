//! Whatever a signed body holds, decoding it ends in a verdict.

use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::WRITER;
use caf_fixtures::services::gitlab::{self, Job, On};
use caf_fixtures::services::jira::{self, Status};
use caf_fixtures::services::linear::{Actor, Column};
use caf_ports::{Decoded, Headers, Rejection};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::{BRANCH, World, decode, github_webhook, linear_webhook};

fn samples() -> Vec<Delivery> {
    let world = World::new();
    let (github, linear) = (&world.fakes.github, &world.fakes.linear);
    let root = github.comment_inline(github.open_pull(BRANCH, None, WRITER), "a.txt", "Why?", WRITER);
    let lab = &world.fakes.gitlab;
    let (merge_request, _) = lab.open_merge_request("main", None, gitlab::WRITER);
    vec![
        lab.make_ready(7),
        lab.comment(On::Issue(7), "/caf-cancel", gitlab::WRITER),
        lab.close(On::Issue(7), gitlab::WRITER),
        lab.comment_inline(merge_request, "a.txt", "Why?", gitlab::WRITER).1,
        lab.request_changes(merge_request, "", gitlab::WRITER),
        lab.finish_merge_request_pipeline(merge_request, &[Job::failed("test", "")]),
        lab.merge(merge_request, gitlab::WRITER),
        lab.pushed("main"),
        github.make_ready(7),
        github.comment(7, "Hi", WRITER),
        github.reply(root, "Fix it", WRITER),
        github.close(7, WRITER),
        github.finish_workflow("main", "failure", ""),
        github.finish_check("main", "linter", "failure", ""),
        github.review(1001, "REQUEST_CHANGES", "No", WRITER),
        github.merge(1001, WRITER),
        github.pushed("main"),
        linear.make_ready(7),
        linear.move_to(7, Column::Canceled, Actor::Member),
        world.fakes.jira.make_ready(7),
        world.fakes.jira.move_to(7, Status::Cancelled, jira::Actor::App),
    ]
}

/// Signs `body` as the sender of `sample` would.
fn decode_like(sample: &Delivery, body: Vec<u8>) -> Result<Decoded, Rejection> {
    match sample.get("x-github-event") {
        Some(event) => decode(&github_webhook(), &Delivery::from_github(event, body)),
        None if sample.get("x-gitlab-event").is_some() => {
            decode(&crate::gitlab::webhook(), &Delivery::from_gitlab("Any Hook", body))
        }
        None if sample.get("x-hub-signature").is_some() => {
            decode(&crate::jira::webhook("https://shop.example"), &Delivery::from_jira(body))
        }
        None => decode(&linear_webhook(), &Delivery::from_linear(body)),
    }
}

pub fn runner() -> TestRunner {
    TestRunner::new(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })
}

pub fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, field) in value.as_object().into_iter().flatten() {
        pointers(field, format!("{here}/{key}"), all);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{here}/{index}"), all);
    }
    all.push(here);
}

#[test]
fn json_with_any_value_in_any_field_is_never_malformed() {
    let samples = samples();
    let value = prop_oneof![
        prop::sample::select(vec![
            json!(null),
            json!([]),
            json!({}),
            json!(true),
            json!(i64::MIN),
            json!(u64::MAX),
            json!(0.5)
        ]),
        "\\PC{0,40}".prop_map(Value::from),
        "(\r?\n|é|<!-- caf:| -->|>){0,8}".prop_map(Value::from),
        "-?[0-9]{4,6}-[01][0-9]-[0-3][0-9]T23:59:[56][09]Z".prop_map(Value::from),
    ];
    let check = |(sample, field, value): (Index, Index, Value)| {
        let sample = sample.get(&samples);
        let (mut payload, mut fields) = (serde_json::from_slice(&sample.body).unwrap(), Vec::new());
        pointers(&payload, String::new(), &mut fields);
        *payload.pointer_mut(field.get::<String>(&fields)).unwrap() = value;
        let decoded = decode_like(sample, payload.to_string().into());
        prop_assert!(!matches!(decoded, Err(Rejection::Malformed(_))), "{decoded:?}");
        Ok(())
    };
    runner().run(&(any::<Index>(), any::<Index>(), value), check).unwrap();
}

#[test]
fn what_is_no_longer_json_triggers_nothing() {
    let samples = samples();
    let check = |(sample, position, junk): (Index, Index, Vec<u8>)| {
        let sample = sample.get(&samples);
        let (mut body, position) = (sample.body.clone(), position.index(sample.body.len()));
        body.splice(position..=position, junk);
        let is_json = serde_json::from_slice::<Value>(&body).is_ok();
        let triggers = matches!(decode_like(sample, body.clone()), Ok(Decoded::Trigger { .. }));
        prop_assert!(is_json || !triggers, "{}", String::from_utf8_lossy(&body));
        Ok(())
    };
    runner().run(&(any::<Index>(), any::<Index>(), prop::collection::vec(any::<u8>(), 0..4)), check).unwrap();
}
