//! Steering, commands on every tracker, the team's conventions for commits, and pictures.

use caf_domain::Agent::{Backend, Planner, Reviewer};
use caf_fixtures::agents::{TASKS, Turn};
use caf_fixtures::repo::{as_person, git};
use caf_fixtures::services::linear::Actor;
use serde_json::{Value, json};

use crate::support::*;

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[tokio::test]
async fn a_note_from_the_shell_reaches_the_working_agent_and_loses_no_work() {
    let shop = shop();
    shop.agents.script(Backend, [Midway::turn(), Turn::usual(Backend)]);
    let _caf = shop.up();
    assert_says(&shop.caf(&["steer", KEY, "Hello?"]).stderr, &[KEY]);
    file_issue(&shop).await;
    Midway::reached(&shop).await;
    shop.caf(&["steer", "shop-7", "--loud is the flag to add."]);
    shop.run_ends(1, "succeeded");

    let [first, second] = &shop.agents.calls_of(Backend)[..] else { panic!("not two starts") };
    assert!(second.is_resumed() && second.session() == first.session());
    assert_says(&second.prompt, &["--loud is the flag to add."]);
    assert_says(&only(shop.agents.calls_of(Reviewer)).prompt, &["--loud is the flag to add."]);
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\n");

    assert_says(&shop.caf(&["steer", KEY, "Too late."]).stderr, &["is not running", "caf retry SHOP-7 --note"]);
    shop.caf(&["retry", KEY, "--note", "Greet twice."]);
    shop.run_ends(2, "succeeded");
    assert_says(&shop.agents.calls_of(Backend)[2].prompt, &["Greet twice."]);
}

#[tokio::test]
async fn members_steer_cancel_and_resume_on_a_linear_ticket_by_webhook_or_by_poll() {
    for is_polled in [false, true] {
        let mut shop = shop();
        shop.set("polling.intervalMs", if is_polled { 200 } else { 0 });
        shop.agents.script(Backend, [Turn::sh("").held(), Midway::turn(), Turn::usual(Backend)]);
        let _caf = shop.up();
        let say = async |text, by| {
            let webhook = shop.linear.comment(ISSUE, text, by);
            if !is_polled {
                send(webhook).await;
            }
        };
        send(shop.linear.make_ready(ISSUE)).await;
        shop.agents.called(Backend, 1).await;
        for outsider in [Actor::App, Actor::Integration] {
            say("/caf-steer In Klingon", outsider).await;
            say("/caf-cancel", outsider).await;
        }
        say("/caf-steer In Welsh", Actor::Member).await;
        assert_says(&shop.agents.called(Backend, 2).await.prompt, &["In Welsh"]);
        say("/caf-cancel", Actor::Member).await;
        shop.run_ends(1, "cancelled");
        say("/caf-retry-pipeline Politely", Actor::Member).await;
        shop.run_ends(2, "succeeded");
        assert_says(&only(shop.agents.calls_of(Reviewer)).prompt, &["In Welsh", "Politely"]);
        assert!(shop.agents.calls().iter().all(|call| !call.prompt.contains("Klingon")));
    }
}

#[tokio::test]
async fn commits_are_signed_and_signed_off_with_a_key_that_no_agent_can_read() {
    let mut shop = shop();
    let (key, signers) = (shop.path("signing-key"), shop.path("signers"));
    shop.set(
        "git",
        json!({"signOff": true, "signingKeyFile": key, "authorName": "Robo", "authorEmail": "r@shop.test"}),
    );
    assert_says(&shop.caf(&["worker"]).stderr, &["cannot be signed", "git.signingKeyFile"]);

    let made =
        as_person("ssh-keygen", &shop.repo.remote()).args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key).status();
    assert!(made.unwrap().success());
    let public = std::fs::read_to_string(key.with_extension("pub")).unwrap();
    std::fs::write(&signers, format!("r@shop.test {public}")).unwrap();
    shop.repo.push("main", &[("docs/PULL_REQUEST_TEMPLATE.md", "- [x] I ran it\n")]);
    shop.agents.script(
        Backend,
        [Turn::implement(format!("cat {} > greeting.txt || echo denied > greeting.txt", key.display()))],
    );
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "denied\n");
    assert!(shop.the_pull().body.ends_with("- [ ] I ran it"));
    let trusting = format!("gpg.ssh.allowedSignersFile={}", signers.display());
    let shown = git(&shop.repo.remote(), &["-c", &trusting, "log", "-1", "--format=%G? %(trailers)", BRANCH]);
    assert_eq!(shown.trim(), "G CAF-Ticket: SHOP-7\nSigned-off-by: Robo <r@shop.test>");
}

#[tokio::test]
async fn only_real_pictures_that_caf_took_are_committed_and_shown() {
    let mut shop = shop();
    shop.set("dashboard", json!({"enabled": true, "basicAuthUser": "admin"}))
        .env("DASHBOARD_BASIC_AUTH_PASSWORD", "a-long-password");
    let script = format!(
        "cd \"$CAF_ARTIFACTS\"
        echo {PNG} | base64 -d | tee 'my cart).png' big.png > same.png; cat \"$OLDPWD/greeting.txt\" >> 'my cart).png'
        head -c 3000000 /dev/zero >> big.png; echo '<svg/>' > a.svg; echo text > b.png; ln -s same.png c.png; mkfifo d.png
        test -f \"$OLDPWD/greeting.txt\""
    );
    shop.repo.push("main", &[("shot.sh", &script)]);
    let spec = "Status: DRAFT\n- AC-1: It shows. Verify: command: `sh shot.sh` | expect: exit 0\n";
    shop.agents
        .script(Planner, [Turn::plan_with(spec, TASKS).then("mkdir $DIR/pictures; echo x > $DIR/pictures/forged.png")]);
    shop.agents.script(Backend, [Turn::usual(Backend).then("sh shot.sh")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    let kept = git(&shop.repo.remote(), &["ls-tree", "--name-only", &format!("{BRANCH}:.caf/tasks/{KEY}/pictures")]);
    let names =
        ["1-AC-1-my-cart--after.png", "1-AC-1-my-cart--before.png", "2-AC-1-same-after.png", "2-AC-1-same-before.png"];
    assert_eq!(kept.lines().collect::<Vec<_>>(), [&[".gitattributes"], &names[..]].concat());
    let (body, commit) = (shop.the_pull().body, shop.repo.head(BRANCH).unwrap());
    assert_says(
        &body,
        &["`same` (unchanged)", &format!("/blob/{commit}/.caf/tasks/{KEY}/pictures/{}?raw=true)", names[1])],
    );

    let (client, account) = (reqwest::Client::new(), json!({"username": "admin", "password": "a-long-password"}));
    let login = client.post(shop.url("/dashboard/login")).json(&account).send().await.unwrap();
    let cookie = login.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let get = async |path: &str| client.get(shop.url(path)).header("cookie", cookie).send().await.unwrap();
    let run = format!("id=acme/shop:{KEY}");
    let page: Value = get(&format!("/api/pipelines/run?{run}")).await.json().await.unwrap();
    let after = page["evidence"]["pictures"][0]["after"].as_str().unwrap_or_else(|| panic!("{page}"));
    let picture = get(&format!("/api/pipelines/picture?{run}&picture={after}")).await;
    assert_eq!(picture.headers()["content-type"], "image/png");
    assert!(picture.bytes().await.unwrap().ends_with(b"hello\n"));
    assert_eq!(get(&format!("/api/pipelines/picture?{run}&picture=other")).await.status(), 404);
}
