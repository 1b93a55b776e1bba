//! Agents that crash, flood or hang.

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::{Turn, install};

use crate::support::*;

#[tokio::test]
async fn an_agent_that_keeps_crashing_fails_the_run_and_its_work_is_kept() {
    let shop = shop();
    let crash = Turn::sh("echo try >> tries.txt").crashing();
    shop.agents.script(Backend, [crash.clone(), crash.clone(), crash, Turn::usual(Backend)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "failed");
    assert_says(&only(shop.told(ISSUE)), &["caf-backend crashed", BRANCH]);
    assert_eq!(shop.on_branch("tries.txt").unwrap(), "try\n".repeat(3));

    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), [Planner, Backend, Backend, Backend, Backend, Validator, Reviewer]);
}

#[tokio::test]
async fn an_agent_that_hangs_is_ended_with_all_that_it_started() {
    let mut shop = shop();
    shop.set("claude.agentTimeoutMs", 8000).set("queue.jobAttempts", 1);
    shop.agents.script(Backend, [Midway::turn()]);
    let _caf = shop.up();
    file_issue(&shop).await;
    let agent = Midway::reached(&shop).await;
    shop.run_ends(1, "failed");

    assert!(!agent.is_running());
    assert_says(&only(shop.told(ISSUE)), &["caf-backend ran out of time", "claude.agentTimeoutMs"]);
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\n");
}

#[tokio::test]
async fn a_flood_of_output_is_cut_and_the_result_behind_it_counts() {
    let mut shop = shop();
    let (claude, noisy) = (shop.agents.command(), shop.agents.command().with_file_name("noisy"));
    let message =
        format!(r#"{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{:x<999}"}}]}}}}"#, "");
    let flood =
        format!("yes '{message}' | head -n 5000; head -c 9000000 /dev/zero; echo; head -c 9000000 /dev/zero >&2");
    install(&noisy, &format!("#!/bin/sh\ncase $* in *caf-backend*) {flood} ;; esac\nexec {} \"$@\"", claude.display()));
    shop.set("claude.command", noisy).set("sandbox.readPaths", [claude]);
    let caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    assert_eq!(shop.agents.order(), PIPELINE);
    let transcript = shop.caf(&["logs", KEY]).stdout;
    assert!(transcript.contains("xxxx") && transcript.len() < 6_000_000, "{} bytes", transcript.len());
    assert!(caf.output().len() < 10_000);
}

#[tokio::test]
async fn a_huge_report_fails_its_gate_and_is_named() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::usual(Backend).then("yes padding | head -c 20000000 >> $DIR/verify-report.md")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");

    assert_says(&only(shop.told(ISSUE)), &["verify-report.md", "larger than 1 MiB"]);
    assert!(shop.the_pull().draft);
}
