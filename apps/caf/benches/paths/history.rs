//! A deployment whose database the benchmark fills itself.

use std::time::Duration;

use caf_adapters::sqlite::Sqlite;
use caf_fixtures::deployment::Deployment;
use caf_ports::{Clock, SystemClock};

use crate::CAF;

pub const DATABASE: &str = "data/caf-dashboard.sqlite";
pub const METRICS_TOKEN: &str = "made-up-metrics-token";
pub const USER: &str = "admin";
pub const PASSWORD: &str = "made-up-dashboard-password";

pub fn with_dashboard() -> Deployment {
    let mut shop = Deployment::new(CAF);
    shop.set("dashboard.enabled", true).set("dashboard.basicAuthUser", USER);
    shop.env("DASHBOARD_BASIC_AUTH_PASSWORD", PASSWORD).env("METRICS_TOKEN", METRICS_TOKEN);
    shop
}

pub async fn database(shop: &Deployment) -> Sqlite {
    Sqlite::open(&shop.path(DATABASE), Duration::from_secs(30)).await.expect("the database opens")
}

pub async fn of_runs(runs: usize) -> Deployment {
    let shop = with_dashboard();
    caf_fixtures::history::fill(&database(&shop).await, runs, SystemClock.now()).await;
    shop
}
