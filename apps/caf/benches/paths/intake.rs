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
    let ours = |redis: Option<(Server, String)>| {
        let mut shop = Deployment::new(CAF);
        shop.env("REDIS_URL", redis.as_ref().map_or("", |(_, url)| url));
        let _server = Server::start(&mut shop.command(&["serve"]), Some(shop.port));
        baseline.deliveries_per_second(shop.port)
    };
    let rounds = [(); 3].map(|()| [theirs(), ours(None), ours(Some(Server::redis()))]);
    let [theirs, sqlite, redis] = [0, 1, 2].map(|side| median(rounds.map(|round| round[side])));
    compare("Durable webhook intake, SQLite", "/s", sqlite, theirs, Target::AtLeast(2.5));
    compare("Webhook intake, Redis", "/s", redis, theirs, Target::AtLeast(3.0));
}
