mod comments;
mod documents;
mod failures;
mod tickets;
mod triggers;

use caf_adapters::jira::{Jira, JiraPoller, JiraWebhook, Workflow};
use caf_adapters::web::Http;
use caf_domain::{Issue, TicketPhase, TrackerName, Trigger};
use caf_fixtures::contracts::tracker::Driver;
use caf_fixtures::repo::Repo;
use caf_fixtures::services::jira::{Actor, FakeJira, Status, document};
use caf_fixtures::services::{Delivery, JIRA_API_TOKEN, JIRA_EMAIL, JIRA_WEBHOOK_SECRET, Services};
use caf_ports::{Poller, Tracker, Webhook};

use crate::{HOUR, MINUTE, Polling, trigger};

const STATES: [(TicketPhase, Status); 3] = [
    (TicketPhase::InProgress, Status::InProgress),
    (TicketPhase::NeedsPerson, Status::NeedsInput),
    (TicketPhase::InReview, Status::InReview),
];

/// The fake site, and a real client of it.
struct Site {
    fakes: Services,
    people: FakeJira,
    jira: Jira,
    _repo: Repo,
}

pub fn webhook(site_url: &str) -> JiraWebhook {
    JiraWebhook::new(Some(JIRA_WEBHOOK_SECRET.into()), site_url.parse().unwrap(), Status::Ready.name(), HOUR)
}

fn workflow() -> Workflow {
    let states = STATES.map(|(phase, status)| (phase, status.name().to_lowercase()));
    Workflow { ready: Status::Ready.name().into(), states: states.into() }
}

fn client(fakes: &Services, token: &str, workflow: Workflow) -> Jira {
    Jira::new(&Http::with_time_limit(5 * MINUTE), &fakes.jira_site_url(), None, JIRA_EMAIL, &token.into(), workflow)
        .unwrap()
}

/// `WEB` is a project whose tickets are elsewhere.
fn poller(jira: &Jira) -> JiraPoller {
    jira.poller(["SHOP", "WEB"].map(|prefix| prefix.parse().unwrap()))
}

impl Site {
    fn new() -> Self {
        let repo = Repo::new();
        let fakes = Services::start(&repo);
        let jira = client(&fakes, JIRA_API_TOKEN, workflow());
        Self { people: fakes.jira.clone(), fakes, jira, _repo: repo }
    }

    fn issue(&self) -> Issue {
        self.open(7, "Export orders", "As CSV.")
    }

    fn heard(&self, delivery: &Delivery) -> Option<Trigger> {
        trigger(&*self.webhook(), delivery)
    }

    fn client_with(&self, workflow: Workflow) -> Jira {
        client(&self.fakes, JIRA_API_TOKEN, workflow)
    }

    fn polling(&self) -> Polling {
        Polling::start(poller(&self.jira))
    }
}

impl Driver for Site {
    fn tracker(&self) -> &dyn Tracker {
        &self.jira
    }

    fn webhook(&self) -> Box<dyn Webhook> {
        Box::new(webhook(&self.fakes.jira_site_url()))
    }

    fn poller(&self) -> Box<dyn Poller> {
        Box::new(poller(&self.jira))
    }

    /// The spacing between blocks is lost, and so is what passes the limit.
    fn kept(text: &str) -> String {
        text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(15_000).collect()
    }

    fn open(&self, number: u64, title: &str, description: &str) -> Issue {
        self.people.create(number, title, document(description), &[], Status::ToDo);
        Issue { tracker: TrackerName::JIRA, id: self.people.id(number) }
    }

    fn make_ready(&self, number: u64) -> Delivery {
        self.people.move_to(number, Status::Ready, Actor::Member)
    }

    fn close(&self, number: u64) -> Delivery {
        self.people.move_to(number, Status::Done, Actor::Member)
    }

    fn say(&self, number: u64, body: &str) {
        self.people.comment(number, body, Actor::Member);
    }

    fn block(&self, number: u64, by: u64) {
        self.people.block(number, by);
    }

    fn upload(&self, number: u64, name: &str, bytes: &[u8]) -> String {
        self.people.attach(number, name, bytes, Actor::Member);
        String::new()
    }

    fn phases(&self, number: u64) -> Vec<TicketPhase> {
        STATES.into_iter().filter(|(_, status)| *status == self.people.status(number)).map(|(phase, _)| phase).collect()
    }

    fn links(&self, number: u64) -> Option<Vec<String>> {
        Some(self.people.links(number))
    }

    fn echoes(&self) -> Vec<Delivery> {
        self.people.echoes()
    }
}

caf_fixtures::tracker_contract!(Site::new);
