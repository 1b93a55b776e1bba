//! Later tickets start from earlier installs and builds, and never from another tree's code.

use caf_domain::Agent::{Backend, Planner};
use caf_fixtures::agents::{TASKS, Turn};
use caf_fixtures::deployment::Deployment;
use serde_json::json;

use crate::evidence::{SPEC, naming, run_ticket};
use crate::support::*;

/// Like a virtual environment, the result names the tree that it was made in.
const HOOK: &str = "mkdir out && cp input out/copy && echo $PWD > out/where && ln -s $PWD/input out/link";
const CHECK: &str = "test $(cat out/where) = $PWD && cmp input out/copy && test $(readlink out/link) = $PWD/input";

async fn finish(shop: &Deployment, number: u64) {
    send(shop.github.make_ready(number)).await;
    shop.settled(&format!("SHOP-{number}"), "succeeded");
}

#[tokio::test]
async fn a_hook_runs_again_only_when_one_of_its_inputs_changes() {
    let mut shop = shop();
    shop.set("projects.shop.hooks", json!({"setup": HOOK, "setupInputs": ["input"]}));
    shop.set("projects.shop.verify.checks", [CHECK]).repo.push("main", &[("input", "1")]);
    let spoil = format!("{CHECK} && echo 'It fits.'; echo spoilt > out/copy");
    shop.agents.script(Backend, [Turn::usual(Backend).then(&spoil)]);
    let caf = shop.up();
    let set_ups = || caf.output().matches("Ran the set-up").count();

    finish(&shop, 1).await;
    assert_eq!(set_ups(), 2, "for the agents, and on the base");
    shop.repo.push("main", &[("other", "")]);
    finish(&shop, 2).await;
    assert_eq!(set_ups(), 2);
    shop.repo.push("main", &[("input", "2")]);
    finish(&shop, 3).await;
    assert_eq!(set_ups(), 4);
    shop.agents.script(Backend, [Turn::usual(Backend).then(&spoil).then("echo 3 > input")]);
    finish(&shop, 4).await;
    assert_eq!(set_ups(), 5, "on the change");

    assert!(shop.agents.calls_of(Backend).iter().all(|call| call.output.as_ref().unwrap().contains("It fits.")));
    assert!(shop.github.pulls().iter().all(|pull| pull.body.contains("Project check: passed")));
}

#[tokio::test]
async fn without_inputs_the_hook_runs_on_reused_packages_and_from_nothing_if_that_fails() {
    for (hook, set_ups) in [("mkdir -p node_modules", 3), ("mkdir node_modules", 4)] {
        let mut shop = shop();
        shop.set("projects.shop.hooks.setup", hook).set("projects.shop.verify.checks", ["test -d node_modules"]);
        shop.repo.push("main", &[("package.json", r#"{"dependencies": {"a": "1"}}"#)]);
        let caf = shop.up();
        finish(&shop, 1).await;
        assert_says(&caf.output(), &["Reused an earlier set-up on the change"]);
        assert_eq!(caf.output().matches("Ran the set-up").count(), set_ups);
    }
}

#[test]
fn a_build_cache_never_stands_in_for_a_trees_own_code() {
    let shop = shop();
    let manifest = "[package]\nname = 'sum'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false\n";
    let source = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test] fn keeps() { assert_eq!(add(1, 0), 1) }\n";
    shop.repo.push("main", &[("Cargo.toml", manifest), (".gitignore", "target\n"), ("src/lib.rs", source)]);
    shop.agents.script(Planner, [Turn::plan_with(SPEC, TASKS)]);
    let test = "mkdir tests; echo '#[test] fn adds() { assert_eq!(sum::add(1, 2), 3) }' > tests/sum.rs";
    let work = |sum: &str| naming("tests/sum.rs::adds", &format!("{test}; sed -i 's/a - b/{sum}/' src/lib.rs"));

    shop.agents.script(Backend, [work("a + b").then("ls target")]);
    assert_says(&run_ticket(&shop, &[]).with_code(0).stdout, &["(1 proven by CAF)"]);
    shop.agents.script(Backend, [work("b + b - a").then("ls target/debug")]);
    assert_says(&run_ticket(&shop, &[]).with_code(2).stdout, &["keeps"]);
    assert_says(shop.agents.calls_of(Backend)[1].output.as_ref().unwrap(), &["deps"]);
}
