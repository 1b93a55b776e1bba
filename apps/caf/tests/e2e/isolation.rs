//! What one ticket's agents and commands can do to the outside, and to the next ticket.

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::internet::Internet;

use crate::support::*;

/// Behind the proxy of a made-up internet, which keeps even the package managers away from the real one.
fn up_behind(internet: &Internet, shop: &Deployment) -> caf_fixtures::process::Running {
    let mut caf = shop.command(&["up"]);
    caf.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, internet.proxy_url()))).env("NO_PROXY", "127.0.0.1");
    shop.listening(caf_fixtures::process::Running::start(&mut caf))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_host_is_named_with_its_key_and_reached_once_it_is_listed() {
    let (mut shop, internet) = (shop(), Internet::start().await);
    let gives_up = "curl -fs docs.test > page.txt || echo 'Status: NEEDS_HUMAN' > $DIR/verify-report.md";
    shop.agents.script(Backend, [Turn::usual(Backend).then(gives_up)]);
    let caf = up_behind(&internet, &shop);
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    let refusal = ["refused connections to `docs.test`", "`sandbox.allowHosts`"];
    assert_says(&only(shop.told(ISSUE)), &refusal);
    assert_says(&shop.caf(&["logs", KEY]).stdout, &refusal);
    assert!(!internet.was_asked_for("docs.test"));

    drop(caf);
    shop.set("projects.shop.allowHosts", ["docs.test"]);
    let _caf = up_behind(&internet, &shop);
    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.on_branch("page.txt").unwrap(), "this is docs.test\n");
}

#[tokio::test]
async fn two_tickets_serve_on_one_port_at_once() {
    let mut shop = shop();
    shop.set("queue.workerConcurrency", 2);
    let serve = "echo $KEY > $TMPDIR/page; python3 -m http.server -d $TMPDIR 8000 > /dev/null 2>&1 &
        curl -s --retry 50 --retry-delay 1 --retry-connrefused localhost:8000/page > served.txt
        touch serving; while [ -e serving ]; do sleep 0.1; done";
    shop.agents.script(Backend, [Turn::implement(serve)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    send(shop.github.make_ready(8)).await;
    shop.agents.called(Backend, 2).await;
    let marks: Vec<_> = shop.agents.calls_of(Backend).iter().map(|call| call.dir.join("serving")).collect();
    eventually("two servers", || marks.iter().all(|mark| mark.exists()));
    marks.iter().for_each(|mark| std::fs::remove_file(mark).unwrap());

    for number in [ISSUE, 8] {
        shop.hears(number, "ready for review");
        assert_eq!(
            shop.repo.file(&format!("ai-agent/SHOP-{number}"), "served.txt").unwrap(),
            format!("SHOP-{number}\n")
        );
    }
}

#[tokio::test]
async fn an_edit_to_a_cache_disarms_no_later_check() {
    let mut shop = shop();
    let install = "[ -e $XDG_CACHE_HOME/lint ] || echo 'test ! -e broken' > $XDG_CACHE_HOME/lint";
    shop.set("projects.shop.hooks.setup", install).set("agents.qa.maxRetries", 0);
    shop.set("projects.shop.verify.checks", ["sh $XDG_CACHE_HOME/lint", "sh test.sh"]);
    shop.repo.push("main", &[("test.sh", "sh code.sh"), ("code.sh", "")]);
    let disarm = "echo true > $XDG_CACHE_HOME/lint";
    shop.agents.script_with(Backend, move |call, _| {
        match call.key.as_ref().is_some_and(|key| key.to_string() == KEY) {
            true => Turn::implement(format!("{disarm}; echo '{disarm}' > code.sh")),
            false => Turn::implement("touch broken"),
        }
    });
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    send(shop.github.make_ready(8)).await;
    assert_says(shop.settled("SHOP-8", "needs-person")["reason"].as_str().unwrap(), &["check"]);
}

#[tokio::test]
async fn an_edit_to_a_cache_disarms_no_check_of_the_next_try() {
    let mut shop = shop();
    let install = "[ -e $XDG_CACHE_HOME/lint ] || echo 'test ! -e broken' > $XDG_CACHE_HOME/lint";
    shop.set("projects.shop.hooks.setup", install);
    shop.set("projects.shop.verify.checks", ["sh $XDG_CACHE_HOME/lint", "sh test.sh"]);
    shop.repo.push("main", &[("test.sh", "sh code.sh"), ("code.sh", "")]);
    let disarm = Turn::implement("echo 'echo true > $XDG_CACHE_HOME/lint; false' > code.sh");
    shop.agents.script(Backend, [disarm, Turn::implement(": > code.sh; touch broken")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    assert_eq!(shop.agents.order(), [Planner, Backend, Backend]);
}

#[tokio::test]
async fn an_agent_over_its_memory_is_ended_and_a_retry_goes_on_with_its_work() {
    let mut shop = shop();
    shop.set("sandbox.limits.memoryMb", 100);
    let hog = "echo half > draft.txt; python3 -c 'import time; held = b\"x\" * (150 << 20); time.sleep(600)'";
    shop.agents.script(Backend, [Turn::sh(hog), Turn::usual(Backend)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    assert_says(&only(shop.told(ISSUE)), &["`caf-backend` was ended", "100 MB", "`sandbox.limits.memoryMb`"]);
    assert!(shop.the_pull().draft && shop.on_branch("draft.txt").is_some());

    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), [Planner, Backend, Backend, Validator, Reviewer]);
}
