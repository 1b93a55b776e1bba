//! Remotes over HTTP: where the token goes, and how failures are classed.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use caf_adapters::git::GitToken;
use caf_domain::FailureKind::{Refused, Transient};
use caf_domain::{Merged, Project, Pushed, RemoteState};
use caf_fixtures::repo::{Repo, git, write};
use caf_fixtures::services::{Fault, GITHUB_TOKEN, Services};
use caf_ports::Workspace;
use serde_json::json;

use crate::large_files::TRACK;
use crate::submodules::add_submodule;
use crate::support::*;

/// The start of the token in the form that git's header has.
const LOGIN: &str = "eC1hY2Nlc3MtdG9rZW46";

fn machine_with(services: &Services, project: Project, token: &str) -> Machine {
    let token = GitToken {
        site: services.github_api_url().trim_end_matches("api/v3").parse().unwrap(),
        source: std::sync::Arc::new(secrecy::SecretString::from(token)),
    };
    Machine::with(project, |settings| settings.tokens = vec![token])
}

fn machine(services: &Services) -> Machine {
    machine_with(services, services.project(), GITHUB_TOKEN)
}

async fn remote_state(machine: &Machine) -> caf_ports::Result<RemoteState> {
    machine.git.remote_state(&machine.project, &key()).await
}

/// Another server, which asks everybody for a login and notes whether they brought one.
struct Stranger {
    url: String,
    logins: Arc<Mutex<Vec<bool>>>,
}

impl Stranger {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stranger = Self { url: format!("http://{}", listener.local_addr().unwrap()), logins: Arc::default() };
        let logins = stranger.logins.clone();
        let note = move |headers: HeaderMap| {
            logins.lock().unwrap().push(headers.contains_key("authorization"));
            async { (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic")]) }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(note)).into_future());
        stranger
    }

    #[track_caller]
    fn assert_asked_without_login(&self) {
        let logins = std::mem::take(&mut *self.logins.lock().unwrap());
        assert!(!logins.is_empty() && !logins.contains(&true), "{logins:?}");
    }
}

#[tokio::test]
async fn the_token_opens_its_host_even_by_an_ssh_address_and_is_never_written_down() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    add_submodule(&repo, "lib", "ssh://git@127.0.0.1/acme/shop.git", &repo.head("main").unwrap());
    let project = cloned_from("git@127.0.0.1:acme/shop.git", services.project());
    let machine = machine_with(&services, project, GITHUB_TOKEN);
    let mut run = machine.start().await;
    run.turn("test -f lib/README.md; touch ours").await;

    assert_eq!((run.ship().await, repo.head(BRANCH)), (Pushed::Done, Some(run.work.parent.clone())));
    assert_eq!(sh(&machine.dir(), &format!("grep -rl -e {GITHUB_TOKEN} -e {LOGIN} . || true")), "");
    assert!(services.requests().iter().all(|request| request.status == 200));

    run.turn(&format!("printf x-access-token:{GITHUB_TOKEN} | base64 > header")).await;
    assert_eq!(run.ship().await, Pushed::HoldsCredential(vec!["header".into()]));
}

#[tokio::test]
async fn another_host_never_sees_the_token() {
    let repo = Repo::new();
    let (services, stranger) = (Services::start(&repo), Stranger::start().await);
    let address = format!("{}/acme/shop.git", stranger.url);
    let elsewhere = machine_with(&services, cloned_from(address.clone(), services.project()), GITHUB_TOKEN);
    assert_fails(remote_state(&elsewhere).await, Refused, "sends a token only to its own host");
    stranger.assert_asked_without_login();

    let machine = machine(&services);
    let moved = format!("{address}/info/refs?service=git-upload-pack");
    services.fail(Fault::on(&["info/refs"]).answer(301, "").header("location", moved));
    assert_fails(remote_state(&machine).await, Refused, "has moved");

    add_submodule(&repo, "lib", &address, &repo.head("main").unwrap());
    let run = machine.start().await;
    assert_fails(run.checkout.reset(&run.work, caf_domain::Revision::Head).await, Refused, "submodule `lib`");
    stranger.assert_asked_without_login();
}

#[tokio::test]
async fn a_remote_repository_gets_no_local_one_as_a_submodule() {
    let (repo, private) = (Repo::new(), Repo::new());
    add_submodule(&repo, "lib", &private.remote().to_string_lossy(), &private.head("main").unwrap());
    let services = Services::start(&repo);
    let machine = machine(&services);
    let run = machine.start().await;
    assert_fails(run.checkout.reset(&run.work, caf_domain::Revision::Head).await, Refused, "is a local path");
}

#[tokio::test]
async fn lfs_takes_the_token_to_its_own_host_alone() {
    let repo = Repo::new();
    let (services, stranger) = (Services::start(&repo), Stranger::start().await);
    let machine = machine(&services);
    let mut run = machine.start().await;
    let divert = format!("git config -f .lfsconfig lfs.url {}", stranger.url);
    run.turn(&format!("{TRACK}; echo large > a.bin; {divert}")).await;
    let hash = run.sh("git lfs pointer --file a.bin | sed -n 's/oid sha256://p'");
    let batch = |object: serde_json::Value| {
        let answer = Fault::on(&["lfs/objects/batch"]).answer(200, json!({"objects": [object]}));
        answer.header("content-type", "application/vnd.git-lfs+json")
    };

    // The fake checks the token, and knows no more of LFS than it is told here.
    assert!(run.try_ship().await.is_err());
    let asked: Vec<_> = services.requests().into_iter().filter(|request| request.mentions(&["lfs/"])).collect();
    assert!(!asked.is_empty() && asked.iter().all(|request| request.status != 401), "{asked:?}");
    assert_eq!((stranger.logins.lock().unwrap().len(), repo.head(BRANCH)), (0, None));

    services.fail(batch(json!({"oid": hash, "size": 6, "actions": {"upload": {"href": stranger.url}}})).times(2));
    assert!(run.try_ship().await.is_err());
    stranger.assert_asked_without_login();
}

#[tokio::test]
async fn failures_to_fetch_are_classed() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    let good = machine(&services);
    for (status, kind, words) in [
        (500, Transient, "out of order"),
        (503, Transient, "out of order"),
        (429, Transient, "out of order"),
        (403, Refused, "has no access"),
        (404, Refused, "Check `repoCloneUrl`"),
    ] {
        services.fail(Fault::on(&["info/refs"]).answer(status, ""));
        assert_fails(remote_state(&good).await, kind, words);
    }
    services.fail(Fault::on(&["POST", "git-upload-pack"]));
    assert_fails(remote_state(&good).await, Transient, "out of order");
    assert_fails(
        remote_state(&machine_with(&services, services.project(), "expired")).await,
        Transient,
        "rejected the token",
    );

    for base_branch in ["gone", "a:b"] {
        let mut project = services.project();
        project.base_branch = base_branch.into();
        assert_fails(
            remote_state(&machine_with(&services, project, GITHUB_TOKEN)).await,
            Refused,
            "correct `baseBranch`",
        );
    }
    let nowhere = cloned_from(good.outside().display(), repo.project());
    let local = Machine::with(nowhere, |_| {});
    assert_fails(remote_state(&local).await, Refused, "no such repository");
    sh(&good.outside(), "git init -q --object-format=sha256 -b main; git commit -q --allow-empty -m first");
    assert_fails(remote_state(&local).await, Refused, "SHA-256");
    remote_state(&good).await.unwrap();
}

#[tokio::test]
async fn a_server_that_hangs_up_is_an_outage() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://me:made-up-password@{}/acme/shop.git", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let machine = Machine::with(cloned_from(address, Repo::new().project()), |_| {});
    let failure = remote_state(&machine).await.unwrap_err();
    assert!(failure.kind == Transient && !failure.message.contains("made-up-password"), "{failure:?}");
}

#[tokio::test]
async fn a_refused_push_names_its_cause_and_cure_but_no_credential() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    let machine = machine(&services);
    let mut run = machine.start().await;
    run.turn("touch ours").await;
    let workflow =
        "refusing to allow a Personal Access Token to create or update workflow `a` without `workflow` scope";
    for (said, words) in [
        (workflow, "the Workflows permission, or a classic one the `workflow` scope"),
        ("error: GH006: Protected branch update failed for refs/heads/a.", "The branch is protected"),
        ("error: GH013: Repository rule violations found for refs/heads/a.", "A ruleset"),
        ("error: GH013: Repository rule violations found.\n- Push cannot contain secrets", "Push protection"),
        (&format!("Not with {SECRET} or {GITHUB_TOKEN}"), "Not with [redacted] or [redacted]"),
    ] {
        write(&repo.remote(), "hooks/said", said);
        sh(
            &repo.remote(),
            "printf '#!/bin/sh\\ncat hooks/said; exit 1' > hooks/pre-receive; chmod +x hooks/pre-receive",
        );
        assert_fails(run.try_ship().await, Refused, words);
    }
    let too_large = "error: File dump.sql is 120.00 MB; this exceeds GitHub's file size limit of 100.00 MB";
    write(&repo.remote(), "hooks/said", format!("{too_large}\nerror: GH001: Large files detected."));
    assert!(matches!(run.ship().await, Pushed::TooLarge(said) if said.contains(too_large)));
    sh(&repo.remote(), "rm hooks/pre-receive; git branch ai-agent main");
    assert_fails(run.try_ship().await, Refused, "Rename that branch");
    services.fail(Fault::on(&["git-receive-pack"]).answer(403, ""));
    assert_fails(run.try_ship().await, Refused, "read and write permission");
    assert_eq!(repo.head(BRANCH), None);
}

#[tokio::test]
async fn a_push_whose_answer_was_lost_can_be_repeated() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    let machine = machine(&services);
    let mut run = machine.start().await;
    run.turn("touch ours").await;
    services.fail(Fault::on(&["POST", "git-receive-pack"]).after_effect());
    assert_fails(run.try_ship().await, Transient, "out of order");
    assert_eq!((run.ship().await, repo.subjects(BRANCH).len()), (Pushed::Done, 1));
}

#[tokio::test]
async fn without_its_base_branch_work_is_still_pushed_but_never_by_force() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    let machine = machine(&services);
    let mut run = machine.start().await;
    run.turn("touch ours").await;
    let theirs = repo.push(BRANCH, &[("theirs", "")]);
    git(&repo.remote(), &["branch", "-m", "main", "trunk"]);

    assert_eq!((run.ship().await, repo.head(BRANCH)), (Pushed::Behind, Some(theirs)));
    assert_eq!(run.checkout.push(&run.work, "saved", None).await, Ok(Pushed::Done));
}

#[tokio::test]
async fn a_branch_that_is_rewound_after_the_fetch_or_before_a_merge_stays_so() {
    let repo = Repo::new();
    let services = Services::start(&repo);
    let machine = machine(&services);
    let mut run = machine.start().await;
    let clean = repo.push(BRANCH, &[("clean", "")]);
    let purged = repo.push(BRANCH, &[("passwords", "")]);
    run.turn("touch ours").await;
    assert_eq!(run.ship().await, Pushed::Behind);
    let merge = async |work, seen| match run.checkout.merge_remote(&work, seen, "Merge", NOW).await.unwrap() {
        Merged::Clean { snapshot, theirs } => (snapshot.work, theirs),
        conflict => panic!("{conflict:?}"),
    };
    let (work, _) = merge(run.work.clone(), None).await;

    let (pause, before) = (std::time::Duration::from_secs(2), services.requests().len());
    services.fail(Fault::on(&["POST", "git-upload-pack"]).late(pause));
    let rewind = async {
        while !services.requests()[before..].iter().any(|request| request.mentions(&["POST", "git-upload-pack"])) {
            tokio::time::sleep(pause / 100).await;
        }
        git(&repo.remote(), &["update-ref", &format!("refs/heads/{BRANCH}"), clean.as_str()]);
    };
    let (pushed, ()) = tokio::join!(run.checkout.push(&work, BRANCH, Some(&purged)), rewind);
    assert_eq!((pushed, repo.head(BRANCH)), (Ok(Pushed::Rewritten), Some(clean)));
    assert_eq!(merge(work, Some(&purged)).await.1.as_ref(), Some(&purged));
}
