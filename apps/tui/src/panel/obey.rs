//! What each command does.

use caf_domain::text::markdown::plain;
use caf_domain::view::{Act, Action, Count, RunCategory, RunFilter, Status};
use caf_domain::{Failure, RunSummary};

use super::{Overlay, Panel, Question, Request, Tab};
use crate::Service;
use crate::command::{Command, Target, next_choice, next_of};
use crate::draw::Region;
use crate::feed::News;
use crate::logs::Level;

impl Panel {
    pub(super) fn obey(&mut self, command: Command) {
        if matches!(command, Command::Toggle(_) | Command::Restart) {
            // Reload the config, which may have just been edited.
            self.setup = self.host.setup();
        }
        let (browser, drawer) = (&mut self.browser, &mut self.drawer);
        match command {
            Command::Toggle(target) => self.toggle(target),
            Command::Restart => match self.target {
                Target::One(service) => self.start(vec![service]),
                Target::All => self.on_alive(Self::start),
            },
            Command::Kill => self.on_alive(|panel, alive| panel.open_overlay(Overlay::Confirm(Question::Kill(alive)))),
            Command::NextTarget => self.target = next_of(&Target::ALL, &self.target),
            Command::SetTarget(target) => self.target = target,

            Command::Move(rows) if browser.is_inspecting => self.scroll(Region::Pane, rows),
            Command::Move(rows) => self.scroll(Region::List, rows),
            Command::Page(pages) if browser.is_inspecting => self.page(Region::Pane, pages),
            Command::Page(pages) => self.page(Region::Log, pages),
            Command::Select(row) => browser.select(row),
            Command::Inspect => {
                browser.is_inspecting = !browser.is_inspecting && browser.selected.is_some();
                browser.is_pinned |= browser.is_inspecting;
            }
            Command::Follow => {
                (browser.is_pinned, browser.is_inspecting) = (false, false);
                browser.reselect();
            }
            Command::ShowTab(tab) => self.show_tab(tab),
            Command::StepTab(by) => {
                let place = (browser.tab as isize + by).rem_euclid(Tab::ALL.len() as isize);
                self.show_tab(Tab::ALL[place.unsigned_abs()]);
            }
            Command::StepAgent(by) => {
                browser.step_turn(by);
                self.show_tab(Tab::Transcript);
            }
            Command::OpenPull => self.browse("pull request", |run| &run.pull_url),
            Command::OpenTicket => self.browse("ticket", |run| &run.ticket_url),
            Command::Act(action) => self.propose(action, self.browser.run().cloned()),
            Command::FailedRuns => self.open_overlay(Overlay::Failed),
            Command::RetryFailed(row) => self.propose(Action::Retry, self.failed.runs.get(row).cloned()),

            Command::Search => {
                browser.is_inspecting = false;
                self.open_overlay(Overlay::Search);
            }
            Command::NextKind => {
                browser.refilter(|it| it.kind = next_choice([RunCategory::Pipeline, RunCategory::PrReview], &it.kind));
            }
            Command::NextStatus => browser.refilter(|it| it.status = next_choice(Status::ALL, &it.status)),
            Command::NextRepo => {
                let repos = self.tally.repos().into_iter().map(ToString::to_string);
                browser.refilter(|it| it.repo = next_choice(repos, &it.repo));
            }
            Command::ClearFilters => browser.refilter(|it| *it = RunFilter::default()),

            Command::ExpandLog => drawer.is_expanded = !drawer.is_expanded,
            Command::NextLogTab => self.obey(Command::ShowLog(next_choice(Service::ALL, &self.drawer.tab))),
            Command::ShowLog(tab) => {
                drawer.tab = tab;
                drawer.back.set(0);
            }
            Command::NextLevel => drawer.least = next_of(&Level::ALL, &drawer.least),
            Command::PauseLog => drawer.set_paused(!drawer.is_paused()),

            Command::CopyUrl(endpoint) => match &self.setup.public_url {
                Some(url) => self.hand_over(endpoint.url(url), false),
                None => self.say(Err("Set TUNNEL_URL in .env to the tunnel's public address first".into())),
            },
            Command::Problems if self.setup.problems.is_empty() => self.say(Ok("The config is valid".into())),
            Command::Problems => self.open_overlay(Overlay::Problems),
            Command::Palette => self.open_overlay(Overlay::Palette { typed: String::new(), chosen: 0 }),
            Command::Help => self.open_overlay(Overlay::Help),
            Command::Repaint => self.request = Some(Request::Repaint),
            Command::Agree => self.agree(),
            Command::Dismiss => self.dismiss(),
            Command::Quit if self.is_quitting => self.quit(true),
            Command::Quit if self.would_interrupt() => self.open_overlay(Overlay::Confirm(Question::Quit)),
            Command::Quit => self.quit(false),
        }
    }

    fn open_overlay(&mut self, overlay: Overlay) {
        self.overlay = Some(overlay);
        self.overlay_top.set(0);
    }

    /// Closes the topmost overlay, toast or view.
    fn dismiss(&mut self) {
        match self.overlay.take() {
            Some(Overlay::Search) => self.browser.refilter(|filter| filter.search.clear()),
            Some(Overlay::Write { run, typed, .. }) => drop(self.unsent.insert(run.id, typed)),
            Some(_) => {}
            None if self.toast.is_some() => self.toast = None,
            None if self.browser.is_inspecting => self.browser.is_inspecting = false,
            None => self.browser.show_tab(Tab::Floor),
        }
    }

    /// Shows a tab. If the pane does not fit beside the list, it replaces the list.
    fn show_tab(&mut self, tab: Tab) {
        self.browser.show_tab(tab);
        if !self.browser.is_inspecting && !self.targets.shows(Region::Pane) {
            self.obey(Command::Inspect);
        }
    }

    fn toggle(&mut self, target: Target) {
        let is_meant = |service: &Service| match target {
            Target::One(only) => *service == only,
            Target::All => *service != Service::Tunnel || self.setup.public_url.is_some(),
        };
        let services: Vec<_> = Service::ALL.into_iter().filter(is_meant).collect();
        if services.iter().any(|service| self.processes.state(*service).is_alive()) {
            services.into_iter().for_each(|service| self.processes.stop(service));
        } else {
            self.start(services);
        }
    }

    fn start(&mut self, services: Vec<Service>) {
        if !self.setup.problems.is_empty() {
            self.open_overlay(Overlay::Problems);
        } else if !self.is_quitting {
            services.into_iter().for_each(|service| self.processes.start(service));
        }
    }

    /// Calls `act` with the target's running services, or shows an error if there are none.
    fn on_alive(&mut self, act: fn(&mut Self, Vec<Service>)) {
        let mut alive = self.processes.alive();
        alive.retain(|service| [Target::All, Target::One(*service)].contains(&self.target));
        match self.target {
            _ if !alive.is_empty() => act(self, alive),
            Target::All => self.say(Err("No process has been started here".into())),
            Target::One(service) => self.say(Err(format!("The {service} has not been started here"))),
        }
    }

    fn would_interrupt(&self) -> bool {
        self.processes.state(Service::Worker).is_alive()
            && self.tally.totals(None).get(Count::Runs(Status::Running)) > 0
    }

    /// Asks the user to confirm `action` or to type its note, or says why it is not available.
    fn propose(&mut self, action: Action, run: Option<RunSummary>) {
        let Some(run) = run.map(Box::new) else { return };
        match (run.allows(action), action) {
            (Err(reason), _) => self.say(Err(reason)),
            (Ok(()), Action::Answer | Action::Steer) => {
                let typed = self.unsent.remove(&run.id).unwrap_or_default();
                self.open_overlay(Overlay::Write { action, run, typed });
            }
            (Ok(()), _) => self.open_overlay(Overlay::Confirm(Question::Run(action, run))),
        }
    }

    fn agree(&mut self) {
        match self.overlay.take() {
            Some(Overlay::Confirm(Question::Quit)) => self.quit(false),
            Some(Overlay::Confirm(Question::Kill(services))) => {
                services.into_iter().for_each(|service| self.processes.kill(service));
            }
            Some(Overlay::Confirm(Question::Run(action, run))) => self.ask(action, *run, String::new()),
            Some(Overlay::Write { action, run, typed }) => self.ask(action, *run, typed),
            _ => {}
        }
    }

    fn ask(&mut self, action: Action, run: RunSummary, typed: String) {
        let Some(monitor) = self.monitor.clone() else { return };
        let act = Act::new(action, &typed, run.details.commit.clone(), self.now);
        self.in_background(async move {
            // Reload the run, which may have changed while the dialog was open.
            let asked = async {
                let latest = monitor.run(&run.id).await?;
                let latest = latest.as_ref().unwrap_or(&run);
                monitor.ask(latest, latest.is_as_shown(action, run.attempt).and(act).map_err(Failure::refused)?).await
            };
            let what = match action {
                Action::Cancel => "stop",
                Action::Steer => "take in your note",
                Action::Answer | Action::Approve | Action::Retry => "resume",
            };
            match asked.await {
                Ok(()) => News::Outcome(Ok(format!("Asked {} to {what}", run.key))),
                Err(failure) => News::Unsent { run: run.id, typed, why: failure.to_string() },
            }
        });
    }

    /// Opens only http(s) links: the URL is untrusted, and a desktop would also open a file or a program.
    fn browse(&mut self, what: &str, link: fn(&RunSummary) -> &Option<String>) {
        let Some(run) = self.browser.run() else { return };
        match link(run).clone().filter(|url| url.starts_with("https://") || url.starts_with("http://")) {
            Some(url) => self.hand_over(plain(&url).replace(char::is_whitespace, ""), true),
            None => self.say(Err(format!("{} has no {what} to open", run.key))),
        }
    }

    /// Opens or copies `url`. If no browser opens it, falls back to the clipboard.
    fn hand_over(&mut self, url: String, to_browser: bool) {
        let host = self.host.clone();
        self.in_background(async move {
            if to_browser && host.browse(&url).await {
                return News::Outcome(Ok(format!("Opened {url}")));
            }
            let because = if to_browser { "No browser here. " } else { "" };
            match host.copy(&url).await {
                true => News::Outcome(Ok(format!("{because}Copied {url}"))),
                false => News::ToCopy { text: url, because },
            }
        });
    }
}
