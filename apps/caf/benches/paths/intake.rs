use caf_fixtures::deployment::Deployment;

use crate::CAF;
use crate::baseline::{Baseline, Server};
use crate::figures::{Target, compare, median};

pub fn measure(baseline: &Baseline) {
    let theirs = || {
        let (_redis, url) = Server::redis();
        let (_server, port) = baseline.server(&url);
        baseline.deliveries_per_second(port)
    };
    let ours = |redis: Option<(Server, String)>, store: &str| {
        let mut shop = Deployment::new(CAF);
        shop.set("store.engine", store).env("REDIS_URL", redis.as_ref().map_or("", |(_, url)| url));
        let _server = Server::caf(&shop, "serve");
        baseline.deliveries_per_second(shop.port)
    };
    let with_redis = |store| ours(Some(Server::redis()), store);
    let rounds = [(); 3].map(|()| [theirs(), ours(None, "sqlite"), with_redis("sqlite"), with_redis("redis")]);
    let [theirs, sqlite, queue, both] = [0, 1, 2, 3].map(|side| median(rounds.map(|round| round[side])));
    compare("Durable webhook intake, SQLite", "/s", sqlite, theirs, Target::AtLeast(2.0));
    compare("Webhook intake, Redis queue", "/s", queue, theirs, Target::AtLeast(1.5));
    compare("Webhook intake, Redis queue and store", "/s", both, theirs, Target::AtLeast(1.5));
}
