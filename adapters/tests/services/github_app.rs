//! GitHub, reached as an App.

use std::time::Duration;

use caf_adapters::github::GitHub;
use caf_adapters::web::Http;
use caf_domain::{FailureKind, Issue, Redactor, UniqueId, Voice};
use caf_fixtures::contracts::eventually;
use caf_fixtures::services::github::{APP_CLIENT_ID, APP_ID, APP_LOGIN, WRITER};
use caf_fixtures::services::{Fault, contract};
use caf_ports::{Comments, Tracker};

use crate::{HOUR, World, shop};

fn as_app(world: &World, key: &str, redactor: &Redactor) -> caf_ports::Result<GitHub> {
    GitHub::as_app(&Http::with_time_limit(HOUR), &world.fakes.github_api_url(), APP_ID, &key.into(), redactor)
}

fn installed(lifetime: Duration) -> (World, Issue, Redactor) {
    let (world, redactor) = (World::new(), Redactor::default());
    let github = as_app(&world, &world.fakes.github.install_app(lifetime), &redactor).unwrap();
    let issue = world.github_issue();
    (World { github, ..world }, issue, redactor)
}

#[tokio::test]
async fn an_app_keeps_the_contract_of_comments_with_one_token() {
    let (world, issue, _) = installed(HOUR);
    let together = futures_util::future::join_all((0..5).map(|_| world.github.list(&issue))).await;
    assert!(together.iter().all(Result::is_ok));
    contract::comments(&world.github, &issue, |body| drop(world.fakes.github.comment(7, body, WRITER))).await;
    assert_eq!(world.fakes.github.app_tokens().len(), 1);
}

#[tokio::test]
async fn the_client_id_works_in_place_of_the_app_id() {
    let world = World::new();
    let (url, key) = (world.fakes.github_api_url(), world.fakes.github.install_app(HOUR).into());
    let github = GitHub::as_app(&Http::with_time_limit(HOUR), &url, APP_CLIENT_ID, &key, &Redactor::default());
    assert_eq!(github.unwrap().list(&world.github_issue()).await, Ok(vec![]));
}

#[tokio::test]
async fn its_own_comments_are_a_writers_and_no_other_bots_are() {
    let (world, issue, _) = installed(HOUR);
    world.github.post(&issue, UniqueId::derive("question"), "Refunds?").await.unwrap();
    let own = world.github.list(&issue).await.unwrap().remove(0);
    assert_eq!((&*own.author, own.voice), (APP_LOGIN, Voice::Caf));
    for (person, writes) in [(APP_LOGIN, true), ("ci[bot]", false), ("shop-agents", false)] {
        assert_eq!(world.github.is_writer(&issue, person).await, Ok(writes), "{person}");
    }
}

#[tokio::test]
async fn a_token_is_renewed_by_the_clock_and_each_is_redacted() {
    let (world, _, redactor) = installed(Duration::from_secs(1));
    eventually(async || {
        world.github.tokens().token(&shop()).await.is_ok() && world.fakes.github.app_tokens().len() >= 2
    })
    .await;
    for token in world.fakes.github.app_tokens() {
        let forms = caf_adapters::token::forms(&token.into());
        assert_eq!(redactor.text(&forms.join(" ")), "[redacted] [redacted]");
    }
}

#[tokio::test]
async fn a_rejected_token_is_replaced_once_and_its_write_is_not_doubled() {
    let (world, issue, _) = installed(HOUR);
    world.github.list(&issue).await.unwrap();
    world.fakes.github.revoke_app_tokens();
    let post = async || world.github.post(&issue, UniqueId::derive("outcome"), "Done").await;
    eventually(async || post().await.inspect_err(|failure| assert_eq!(failure.kind, FailureKind::Transient)).is_ok())
        .await;
    assert_eq!((world.fakes.github.app_tokens().len(), world.fakes.github.said(7).len()), (2, 1));
}

#[tokio::test]
async fn a_private_image_is_fetched_by_its_signed_address() {
    let (world, issue, _) = installed(HOUR);
    let text = format!("![cart]({})", world.fakes.github.upload(7, b"image"));
    assert_eq!(world.github.attachments(&issue, &text).await.unwrap()[0].bytes, Ok(b"image".into()));
}

#[tokio::test]
async fn the_key_works_as_people_save_it_and_a_wrong_set_up_names_its_cure() {
    let (world, redactor) = (World::new(), Redactor::default());
    let (outdated, key, issue) =
        (world.fakes.github.install_app(HOUR), world.fakes.github.install_app(HOUR), world.github_issue());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &key).unwrap();
    let converted = std::process::Command::new("openssl").args(["pkey", "-in"]).arg(file.path()).output().unwrap();
    let pkcs8 = String::from_utf8(converted.stdout).unwrap();
    assert!(key.contains("BEGIN RSA PRIVATE KEY") && pkcs8.contains("BEGIN PRIVATE KEY"));
    let list = async |key: &str| as_app(&world, key, &redactor)?.list(&issue).await;
    for form in [pkcs8, key.replace('\n', "\r\n"), key.replace('\n', " ")] {
        assert_eq!(list(&form).await, Ok(vec![]));
    }

    insta::assert_snapshot!(list(&key[..500]).await.unwrap_err(), @"The GitHub App's private key is not an RSA key in PEM without a passphrase. Give the whole .pem file from the App's settings, with its BEGIN and END lines.");
    insta::assert_snapshot!(list(&outdated).await.unwrap_err(), @"GitHub rejected the credential: A JSON web token could not be decoded. Check the GitHub App. GITHUB_APP_ID and the private key must be of one App, and this machine's clock right.");
    world.fakes.fail(Fault::on(&["/installation"]).answer(404, "{}"));
    insta::assert_snapshot!(list(&key).await.unwrap_err(), @"The GitHub App 4242 is not installed on acme/shop. Install it there, from the App's settings.");
}
