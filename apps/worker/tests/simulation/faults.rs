//! Whatever goes wrong, and wherever, a story ends as it would have without the fault.

use std::pin::Pin;

use caf_domain::Agent::*;
use caf_domain::{AgentEnd, RunResult, Usd};
use futures_util::future::join_all;

use crate::world::*;

type Plot = fn(Story) -> Pin<Box<dyn Future<Output = ()>>>;

async fn straight(story: Story) {
    story.script(Planner, |act| act.writes("tasks.md", &format!("{TASKS}\n## Docs Tasks\n- [ ] Describe it.\n")));
    story.ready().await;
}

async fn retries(story: Story) {
    story.script(Backend, |act| act.writes("src/export", "xml"));
    story.script(Validator, |act| act.writes("validate-report.md", "Status: FAIL"));
    story.ready().await;
    story.script(Backend, |act| act.writes("src/export", "csv, with a header"));
    story.command("/caf-retry-pipeline").await;
}

async fn clarify(story: Story) {
    story.script(Planner, |act| act.writes("requirements.md", "Status: DRAFT\n- Q-1 [BLOCKING] Refunds? — Answer:"));
    story.ready().await;
    story.on_ticket(AUTHOR, "No refunds.").await;
    story.ready().await;
    assert!(story.call(Planner).prompt.contains("No refunds."));
}

async fn approval(story: Story) {
    let story = story.gated();
    story.ready().await;
    story.command("/caf-approve-spec").await;
}

async fn fix(story: Story) {
    story.ready().await;
    let root = story.inline(WRITER, "Quote the fields.");
    let log = format!("### Comment {root} [INLINE src/export:1]\nStatus: FIXED\nNotes: Quoted.");
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", &log));
    story.command("/caf-fix-review").await;
    story.command("/caf-review").await;
}

async fn push_by_hand(story: Story) {
    story.ready();
    story.during_agent(2).await;
    story.push("src/by-hand", "mine");
    story.quiet().await;
}

async fn limits(story: Story) {
    story.script(Planner, |act| act.first_ends([AgentEnd::UsageLimit { resets_at: None }]));
    story.script(Validator, |act| act.burns(25.0));
    story.ready().await;
    story.command("/caf-retry-pipeline").await;
}

async fn cancel(story: Story) {
    story.script(Validator, |act| act.hangs());
    story.ready();
    story.during_agent(3).await;
    story.on_ticket(WRITER, "/caf-cancel").await;
    story.ready().await;
}

async fn red_build(story: Story) {
    story.ready().await;
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.script(Validator, |act| act.hangs());
    story.build_fails();
    story.during_agent(6).await;
    story.command("/caf-cancel").await;
    story.command("/caf-retry-pipeline").await;
}

async fn conflict(story: Story) {
    story.ready().await;
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.base_conflicts().await;
    assert_eq!(story.file("src/export").unwrap(), "csv and json");
}

async fn slow_reviewer(story: Story) {
    story.script(Reviewer, Act::is_slow);
    story.ready().await;
}

async fn slow_validator(story: Story) {
    story.script(Validator, Act::is_slow);
    story.ready().await;
}

fn in_a_row(_: &mut State) {}

fn two_at_once(state: &mut State) {
    state.project().policy.reviews_early = true;
}

/// What must not depend on faults.
#[derive(Debug, PartialEq)]
struct Ending {
    results: Vec<RunResult>,
    agents: String,
    drafts: Vec<bool>,
    /// Each one's first sign or word.
    comments: Vec<String>,
    code: [Option<String>; 3],
}

impl Ending {
    fn of(story: &Story) -> Self {
        // A fault may swallow the limit's news along with its attempt.
        let comments = story.said().into_iter().filter(|body| !body.starts_with('⏳'));
        Self {
            results: story.results(),
            // Of two agents at once, either may start first.
            agents: story.agents().replace("backend reviewer validator", "backend validator reviewer"),
            drafts: story.pulls().iter().map(|pull| pull.draft).collect(),
            comments: comments.map(|body| body.split(' ').next().unwrap().into()).collect(),
            code: ["src/export", "src/by-hand", "docs/export.md"].map(|path| story.file(path)),
        }
    }
}

struct Played {
    endings: Vec<Ending>,
    calls: Vec<(&'static str, bool)>,
    spent: Usd,
    broken: Vec<String>,
    trace: String,
}

fn play(plots: &[Plot], workers: usize, arrange: impl FnOnce(&mut State)) -> Played {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let world = World::unstaffed(|state| {
            (state.project().setup, state.settings.concurrency) = (Some("install".into()), 2);
            state.project().policy.day_budget = Usd(u64::MAX);
            arrange(state);
        });
        (0..workers).for_each(|machine| Process::start(&world, machine));
        let stories: Vec<_> = (1..=plots.len() as u64).map(|number| Story::of(&world, number)).collect();
        join_all(plots.iter().zip(&stories).map(|(plot, story)| plot(story.clone()))).await;
        let endings = stories.iter().map(Ending::of).collect();
        let mut state = world.state();
        // They hold the world, and it them.
        state.processes.clear();
        let (broken, spent) = (state.broken_promises(), state.spent());
        Played { endings, broken, spent, calls: state.faults.calls.clone(), trace: state.trace.text.clone() }
    })
}

fn assert_same(played: &Played, expected: &[&Ending], what: &str) {
    assert_eq!(played.broken, [""; 0], "{what}\n{}", played.trace);
    assert_eq!(played.endings.iter().collect::<Vec<_>>(), expected, "{what}\n{}", played.trace);
}

/// After a call that changes nothing is the same moment as before it.
fn at_every_call(plot: Plot, arrange: fn(&mut State), fault: Fault) {
    let plain = play(&[plot], 1, arrange);
    assert_eq!(plain.endings[0].results.last(), Some(&RunResult::Succeeded), "{}", plain.trace);
    assert_eq!(plain.endings[0].drafts, [false]);
    for (index, (name, writes)) in plain.calls.iter().enumerate() {
        for when in [When::Before, When::After].into_iter().take(1 + usize::from(*writes)) {
            let played = play(&[plot], 1, |state| {
                arrange(state);
                state.faults.planned = [(index, (fault, when))].into();
            });
            let what = format!("{fault:?} {when:?} call {index}, {name}");
            assert_same(&played, &[&plain.endings[0]], &what);
            assert!(played.spent + Usd(200_000) >= plain.spent, "{what}: a finished agent is not counted");
        }
    }
}

macro_rules! plots {
    (const $all:ident = $arrange:ident: $($plot:ident),*) => {
        const $all: &[Plot] = &[$(|story| Box::pin($plot(story))),*];
        plots!($arrange: $($plot),*);
    };
    ($arrange:ident: $($plot:ident),*) => {
        $(mod $plot {
            use super::*;

            const PLOT: Plot = |story| Box::pin($plot(story));

            #[test]
            fn crash() {
                at_every_call(PLOT, $arrange, Fault::Crash);
            }

            #[test]
            fn lost_machine() {
                at_every_call(PLOT, $arrange, Fault::LoseMachine);
            }

            #[test]
            fn deploy() {
                at_every_call(PLOT, $arrange, Fault::Deploy);
            }

            #[test]
            fn freeze() {
                at_every_call(PLOT, $arrange, Fault::Freeze);
            }

            #[test]
            fn failed_call() {
                at_every_call(PLOT, $arrange, Fault::Fail);
            }

            #[test]
            fn dropped_wake_ups() {
                let played = play(&[PLOT], 1, |state| {
                    $arrange(state);
                    state.faults.drops_wake_ups = true;
                });
                assert_same(&played, &[&play(&[PLOT], 1, $arrange).endings[0]], "dropped wake-ups");
            }
        })*
    };
}

// The last moves the base branch under every ticket, so it is left out of the mixes.
plots!(const PLOTS = in_a_row: straight, retries, clarify, approval, fix, push_by_hand, limits, cancel, red_build, conflict);
plots!(two_at_once: slow_reviewer, slow_validator);

#[test]
fn random_mixes_of_tickets_workers_and_faults() {
    let plain: Vec<_> = PLOTS.iter().map(|plot| play(&[*plot], 1, |_| {})).collect();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let picks: Vec<_> = (0..random.usize(2..5)).map(|_| random.usize(..PLOTS.len() - 1)).collect();
        let calls: usize = picks.iter().map(|pick| plain[*pick].calls.len()).sum();
        let plots: Vec<_> = picks.iter().map(|pick| PLOTS[*pick]).collect();
        let played = play(&plots, random.usize(1..4), |state| {
            let upsets = [Fault::Crash, Fault::LoseMachine, Fault::Deploy, Fault::Freeze];
            for fault in std::iter::repeat_n(Fault::Fail, calls / 30).chain(upsets).chain(upsets) {
                let when = if random.bool() { When::Before } else { When::After };
                state.faults.planned.insert(random.usize(..calls), (fault, when));
            }
        });
        let expected: Vec<_> = picks.iter().map(|pick| &plain[*pick].endings[0]).collect();
        assert_same(&played, &expected, &format!("seed {seed}"));
    }
}
