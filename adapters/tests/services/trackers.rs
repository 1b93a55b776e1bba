//! GitHub's issues and Linear's tickets: the contract of every tracker, and what is particular to each.

use caf_adapters::linear::{LinearWebhook, ReadyState};
use caf_domain::TicketPhase::{self, InProgress, InReview, NeedsPerson};
use caf_domain::{FailureKind, Issue, TrackerName};
use caf_fixtures::contracts::tracker::Driver;
use caf_fixtures::services::github::{READY_LABEL, WRITER};
use caf_fixtures::services::linear::{Actor, Column, TEAM};
use caf_fixtures::services::{Delivery, Fault, LINEAR_WEBHOOK_SECRET};
use caf_ports::{Poller, Tracker, Webhook};

use crate::{HOUR, Polling, World, github_webhook, linear_webhook, ready_state, shop, trigger};

pub const LABELS: [(TicketPhase, &str); 3] =
    [(InProgress, "caf/working"), (NeedsPerson, "needs you?"), (InReview, "👀")];
const COLUMNS: [(TicketPhase, Column); 3] =
    [(InProgress, Column::InProgress), (NeedsPerson, Column::NeedsInput), (InReview, Column::InReview)];

struct OnGitHub(World);
struct OnLinear(World);

fn on_github() -> OnGitHub {
    let world = World::new();
    OnGitHub(World {
        github: world.github.with_labels(LABELS.map(|(phase, name)| (phase, name.into())).into()),
        ..world
    })
}

fn on_linear() -> OnLinear {
    let (world, states) = (World::new(), COLUMNS.map(|(phase, column)| (phase, column.name().to_lowercase())));
    OnLinear(World { linear: world.linear.with_states(states.into(), ready_state()), ..world })
}

mod github {
    caf_fixtures::tracker_contract!(super::on_github);
}

mod linear {
    caf_fixtures::tracker_contract!(super::on_linear);
}

impl Driver for OnGitHub {
    fn tracker(&self) -> &dyn Tracker {
        &self.0.github
    }

    fn webhook(&self) -> Box<dyn Webhook> {
        Box::new(github_webhook())
    }

    fn poller(&self) -> Box<dyn Poller> {
        Box::new(self.0.github.poller(shop(), READY_LABEL))
    }

    fn open(&self, number: u64, title: &str, description: &str) -> Issue {
        self.0.fakes.github.open_issue(number, title, description);
        Issue { tracker: TrackerName::GITHUB, id: format!("acme/shop#{number}") }
    }

    fn make_ready(&self, number: u64) -> Delivery {
        self.0.fakes.github.make_ready(number)
    }

    fn close(&self, number: u64) -> Delivery {
        self.0.fakes.github.close(number, WRITER)
    }

    fn say(&self, number: u64, body: &str) {
        self.0.fakes.github.comment(number, body, WRITER);
    }

    fn block(&self, number: u64, by: u64) {
        self.0.fakes.github.block(number, by);
    }

    fn upload(&self, number: u64, name: &str, bytes: &[u8]) -> String {
        format!("![{name}]({})", self.0.fakes.github.upload(number, bytes))
    }

    fn phases(&self, number: u64) -> Vec<TicketPhase> {
        let labels = self.0.fakes.github.labels(number);
        labels.iter().filter_map(|label| Some(LABELS.iter().find(|(_, name)| name == label)?.0)).collect()
    }

    fn links(&self, _number: u64) -> Option<Vec<String>> {
        None
    }

    fn echoes(&self) -> Vec<Delivery> {
        self.0.fakes.github.echoes()
    }
}

impl Driver for OnLinear {
    fn tracker(&self) -> &dyn Tracker {
        &self.0.linear
    }

    fn webhook(&self) -> Box<dyn Webhook> {
        Box::new(linear_webhook())
    }

    fn poller(&self) -> Box<dyn Poller> {
        Box::new(self.0.linear.poller(ready_state(), [TEAM.parse().unwrap()]))
    }

    fn open(&self, number: u64, title: &str, description: &str) -> Issue {
        self.0.fakes.linear.create(number, title, description, &[], Column::Backlog);
        Issue { tracker: TrackerName::LINEAR, id: self.0.fakes.linear.id(number) }
    }

    fn make_ready(&self, number: u64) -> Delivery {
        self.0.fakes.linear.make_ready(number)
    }

    fn close(&self, number: u64) -> Delivery {
        self.0.fakes.linear.move_to(number, Column::Done, Actor::Member)
    }

    fn say(&self, number: u64, body: &str) {
        self.0.fakes.linear.comment(number, body, Actor::Member);
    }

    fn block(&self, number: u64, by: u64) {
        self.0.fakes.linear.relate(by, "blocks", number);
        self.0.fakes.linear.relate(number, "related", by);
    }

    fn upload(&self, _number: u64, name: &str, bytes: &[u8]) -> String {
        format!("[{name}]({})", self.0.fakes.linear.upload(bytes))
    }

    fn phases(&self, number: u64) -> Vec<TicketPhase> {
        let current = self.0.fakes.linear.column(number);
        COLUMNS.iter().filter(|(_, column)| *column == current).map(|(phase, _)| *phase).collect()
    }

    fn links(&self, number: u64) -> Option<Vec<String>> {
        Some(self.0.fakes.linear.links(number))
    }

    fn echoes(&self) -> Vec<Delivery> {
        self.0.fakes.linear.echoes()
    }
}

#[tokio::test]
async fn with_no_phase_configured_and_no_upload_linked_nothing_is_called() {
    let world = World::new();
    let text = format!("See {}/repos/acme/shop and <{}>.", world.fakes.github_api_url(), world.fakes.linear_api_url());
    for (tracker, issue) in
        [(&world.github as &dyn Tracker, world.github_issue()), (&world.linear, world.linear_issue())]
    {
        assert_eq!(tracker.show_phase(&issue, InProgress).await, Ok(()));
        assert_eq!(tracker.attachments(&issue, &text).await, Ok(vec![]));
    }
    assert_eq!(world.requests(), 0);
}

#[tokio::test]
async fn a_phase_without_a_label_takes_cafs_others_off_and_leaves_peoples() {
    let world = World::new();
    let (issue, github) =
        (world.github_issue(), world.github.clone().with_labels([(InProgress, "BUSY".into())].into()));
    for label in ["bug", "Busy"] {
        world.fakes.github.label(7, label, WRITER);
    }
    github.show_phase(&issue, InReview).await.unwrap();
    assert_eq!(world.fakes.github.labels(7), ["bug"]);
}

#[tokio::test]
async fn a_host_that_knows_no_blockers_has_none_but_an_outage_is_no_answer() {
    let world = World::new();
    let issue = world.github_issue();
    world.fakes.fail(Fault::on(&["blocked_by"]));
    assert_eq!(world.github.blockers(&issue).await.unwrap_err().kind, FailureKind::Transient);
    for status in [403, 404] {
        world.fakes.fail(Fault::on(&["blocked_by"]).answer(status, r#"{"message": "Not available"}"#));
        assert_eq!(world.github.blockers(&issue).await, Ok(vec![]));
    }
}

#[tokio::test]
async fn a_download_follows_a_redirect_on_its_own_host_alone_and_without_the_token() {
    let (world, other) = (World::new(), World::new());
    let issue = world.github_issue();
    let text = format!("<img src=\"{}\">", world.fakes.github.upload(7, b"text"));
    // With no signed address in the issue's HTML, the upload's own is asked.
    world.fakes.github.forbid("/issues/7");
    let fetch = async || world.github.attachments(&issue, &text).await.unwrap().remove(0).bytes;
    assert_eq!(fetch().await, Ok(b"text".into()));

    let download = || Fault::on(&["/user-attachments/"]);
    world.fakes.fail(download().answer(302, "").header("location", other.fakes.linear.upload(b"other")));
    assert_eq!((fetch().await, other.requests()), (Err("it is not on the tracker's own hosts".into()), 0));
    world.fakes.fail(download().answer(302, "").header("location", "/user-attachments/again").times(4));
    assert_eq!(fetch().await, Err("its host redirects too often".into()));
    world.fakes.fail(download());
    assert_eq!(fetch().await, Err("its host answered 502 Bad Gateway".into()));
}

#[tokio::test]
async fn linear_is_never_moved_to_a_state_that_is_missing_or_a_trigger() {
    let world = World::new();
    let issue = world.linear_issue();
    for name in ["Reviewing", "Done", "Ready for AI"] {
        let linear = world.linear.clone().with_states([(InReview, name.into())].into(), ready_state());
        let failure = linear.show_phase(&issue, InReview).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Refused);
        assert!(failure.message.ends_with("one of: Backlog, In Progress, Needs Input, In Review."), "{failure}");
    }
    assert!(world.fakes.linear.echoes().is_empty());
}

#[tokio::test]
async fn linears_ready_state_can_be_named() {
    let (world, ready) = (World::new(), ReadyState { id: None, name: Some("ready FOR ai".into()) });
    let mut polling = Polling::start(world.linear.poller(ready.clone(), [TEAM.parse().unwrap()]));
    let webhook = LinearWebhook::new(Some(LINEAR_WEBHOOK_SECRET.into()), ready, HOUR, HOUR);
    let heard = trigger(&webhook, &world.fakes.linear.make_ready(7)).unwrap();
    assert_eq!(trigger(&webhook, &world.fakes.linear.create(8, "Other", "", &[], Column::InProgress)), None);
    assert_eq!(polling.next().await, [heard]);
}
