//! CAF's own time for a ticket, with agents that take none, beside the baseline's git commands.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use caf_domain::Agent;
use caf_fixtures::agents::{SPEC, TASKS, Turn};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::repo::{Repo, as_person, git, write};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::CAF;
use crate::figures::{Target, compare, median, millis_of, millis_since};

const COMMITS: usize = 10_000;
const ROUNDS: u64 = 7;
/// Tickets come minutes apart, so what CAF does between them is over when the next one comes.
const BETWEEN_TICKETS: Duration = Duration::from_secs(7);

pub async fn measure(files: usize) {
    let mut shop = Deployment::with_repo(CAF, large_repository(files));
    let url = format!("file://{}", shop.repo.remote().display());
    shop.set("projects.shop.repoCloneUrl", &url);
    let _caf = shop.up();
    ticket(&shop, 1).await;

    let mut rounds = Vec::new();
    for number in 2..2 + ROUNDS {
        let [clone, whole] = baseline(&url, number);
        sleep(BETWEEN_TICKETS).await;
        let [first_agent, own] = ticket(&shop, number).await;
        rounds.push([clone, whole, first_agent, own]);
        sleep(BETWEEN_TICKETS).await;
    }
    let [clone, whole, first_agent, own] = [0, 1, 2, 3].map(|column| median(rounds.iter().map(|round| round[column])));
    compare(&format!("Trigger to first agent, {files} files"), "ms", first_agent, clone, Target::AtMost(0.25));
    compare(&format!("Trigger to closing comment, {files} files"), "ms", own, whole, Target::AtMost(0.5));

    let criteria: String = (3..13)
        .map(|n| format!("- AC-{n}: Saved. Verify: command: test -f greeting.txt -a {n} | expect: exit 0\n"))
        .collect();
    shop.agents.script(Agent::Planner, [Turn::plan_with(&format!("{SPEC}{criteria}"), TASKS)]);
    let mut with_criteria = Vec::new();
    for number in 100..103 {
        with_criteria.push(ticket(&shop, number).await[1]);
        sleep(BETWEEN_TICKETS).await;
    }
    compare(&format!("Ten criteria add, {files} files"), "ms", median(with_criteria) - own, clone, Target::AtMost(1.0));
}

/// The milliseconds from the webhook to the planner's start, and to the comment that links the pull request.
pub async fn ticket(shop: &Deployment, number: u64) -> [f64; 2] {
    let (delivery, earlier) = (shop.github.make_ready(number), shop.agents.order().len());
    let (start, sent_at) = (Instant::now(), SystemTime::now());
    delivery.send().await;
    while !shop.github.said(number).iter().any(|comment| comment.contains("ready for review")) {
        assert!(start.elapsed() < Duration::from_mins(5), "no pull request: {:?}", shop.github.said(number));
        sleep(Duration::from_millis(2)).await;
    }
    let whole = millis_since(start);
    [shop.agents.calls()[earlier].at.duration_since(sent_at).unwrap_or_default().as_secs_f64() * 1e3, whole]
}

/// The milliseconds of the original's clone, and of that with its commit and push.
fn baseline(url: &str, number: u64) -> [f64; 2] {
    let folder = TempDir::new().expect("a temporary folder");
    let clone = millis_of(|| git(folder.path(), &["clone", "--depth", "50", "--single-branch", url, "."]));
    write(folder.path(), "greeting.txt", format!("hello {number}\n"));
    let rest = millis_of(|| {
        git(folder.path(), &["add", "-A"]);
        git(folder.path(), &["commit", "-m", "Greet"]);
        git(folder.path(), &["push", "origin", &format!("HEAD:refs/heads/baseline-{number}")])
    });
    [clone, clone + rest]
}

/// Source files of about 6 KB, 30 to a folder, and a history in which each commit adds to two of them.
fn large_repository(files: usize) -> Repo {
    let (repo, mut random) = (Repo::new(), fastrand::Rng::with_seed(1));
    let words: Vec<String> =
        (0..2000).map(|_| (0..random.usize(2..10)).map(|_| random.lowercase()).collect()).collect();
    let lines = |random: &mut fastrand::Rng, count: usize| {
        (0..count).fold(String::new(), |mut text, _| {
            let [name, call, argument] = [(); 3].map(|()| &words[random.usize(..words.len())]);
            let _ = writeln!(text, "    let {name} = self.{call}({argument});");
            text
        })
    };
    let mut texts: Vec<_> = (0..files)
        .map(|_| random.usize(20..300))
        .collect::<Vec<_>>()
        .into_iter()
        .map(|count| lines(&mut random, count))
        .collect();

    let mut import =
        as_person("git", &repo.remote()).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().expect("git");
    let mut script = std::io::BufWriter::new(import.stdin.take().expect("a pipe"));
    for commit in 0..COMMITS {
        let from = if commit == 0 { "from refs/heads/main^0\n" } else { "" };
        let mut entry = format!(
            "commit refs/heads/main\ncommitter Dev <dev@example.com> {} +0000\ndata 7\nChange\n{from}",
            1_600_000_000 + commit * 600
        );
        let changed =
            if commit == 0 { (0..files).collect() } else { vec![random.usize(..files), random.usize(..files)] };
        for file in changed {
            texts[file] += &lines(&mut random, 2);
            let (package, folder, text) = (file / 900, file / 30, &texts[file]);
            let _ = write!(
                entry,
                "M 100644 inline src/package{package}/module{folder}/file{file}.rs\ndata {}\n{text}\n",
                text.len()
            );
        }
        script.write_all(entry.as_bytes()).expect("git reads its script");
    }
    drop(script);
    assert!(import.wait().is_ok_and(|status| status.success()));
    // As a git host keeps it: one pack, with good deltas and a bitmap.
    git(&repo.remote(), &["repack", "-adfb"]);
    repo
}
