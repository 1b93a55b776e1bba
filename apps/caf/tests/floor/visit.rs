//! A server with its dashboard on, and a browser that has logged in to it.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use caf_adapters::sqlite::Sqlite;
use caf_fixtures::browser::Browser;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::history::Story;
use caf_fixtures::process::Running;
use serde_json::json;

const PASSWORD: &str = "made-up-dashboard-password";

pub struct Visit {
    browser: Browser,
    pub server: Option<Running>,
    pub shop: Deployment,
}

impl Deref for Visit {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Visit {
    /// With no worker.
    pub async fn start() -> Self {
        let mut shop = Deployment::new(env!("CARGO_BIN_EXE_caf"));
        shop.set("dashboard", json!({"enabled": true, "basicAuthUser": "admin"}));
        shop.env("DASHBOARD_BASIC_AUTH_PASSWORD", PASSWORD).env("DASHBOARD_DEFAULT_VIEW", "agent-floor");
        let visit = Self { server: Some(shop.serve()), browser: Browser::start().await, shop };
        visit.open(&visit.shop.url("/dashboard/login")).await;
        visit.post("/dashboard/login", json!({"username": "admin", "password": PASSWORD})).await;
        visit
    }

    pub async fn post(&self, path: &str, body: serde_json::Value) {
        let request =
            json!({"method": "POST", "headers": {"Content-Type": "application/json"}, "body": body.to_string()});
        assert_eq!(self.eval(&format!("fetch('{path}', {request}).then(answer => answer.status)")).await, 200);
    }

    pub async fn floor(&self, query: &str) {
        self.open(&self.shop.url(&format!("/dashboard/floor/{query}"))).await;
    }

    /// Adds the story's new events to the history, as a worker in another process does.
    pub async fn record(&self, story: &mut Story) {
        story.save(&self.store().await).await;
    }

    pub async fn store(&self) -> Sqlite {
        Sqlite::open(&self.shop.path("data/caf-dashboard.sqlite"), Duration::from_secs(30)).await.unwrap()
    }

    pub async fn wait_for_state(&self, seat: &str, state: &str) {
        self.wait_for(&format!(".figure[data-seat={seat}][data-state={state}]")).await;
    }

    /// Waits until the matches hold just these texts, in this order.
    pub async fn wait_for_all(&self, selector: &str, texts: &[&str]) {
        let found = format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector));
        self.wait_until(&format!("{found}.join('|') === {}", json!(texts.join("|")))).await;
    }

    /// Each step's status, in order.
    pub async fn steps(&self) -> serde_json::Value {
        self.eval("[...document.querySelectorAll('#steps li')].map(step => step.dataset.status).join(' ')").await
    }

    /// Drags the slider to the value of an expression.
    pub async fn seek(&self, event: &str) {
        self.wait_for("#position").await;
        self.eval(&format!("(position.value = {event}, position.dispatchEvent(new Event('input')))")).await;
    }

    pub async fn skip_to_end(&self) {
        self.seek("position.max").await;
        self.wait_for_text("#pause", "Replay").await;
    }

    pub async fn picture(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("floor");
        std::fs::create_dir_all(&folder).unwrap();
        self.screenshot(folder.join(format!("{name}.png"))).await;
    }

    pub async fn assert_quiet_console(&self) {
        assert_eq!(self.console_errors().await, [""; 0]);
    }

    pub async fn assert_fits_its_window(&self) {
        // The page lays itself out again a moment after a resize.
        const FITS: &str = "(({ scrollWidth, clientWidth }) => {
            if (scrollWidth === clientWidth) return true;
            const sticksOut = node => node.getBoundingClientRect().right > clientWidth;
            const names = [...document.querySelectorAll('body *:not(svg *)')].filter(sticksOut).map(node => node.cloneNode().outerHTML);
            throw Error(`${scrollWidth}px in a window of ${clientWidth}px: ${names}`);
        })(document.documentElement)";
        self.wait_until(FITS).await;
    }
}
