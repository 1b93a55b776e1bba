use caf_domain::{Destination, HostRule, Reach};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const LOCAL: [&str; 7] =
    ["127.0.0.2:80", "localhost:80", "0.0.0.0:80", "169.254.1.1:80", "[::1]:80", "[fe80::1]:80", "[::ffff:7f00:1]:80"];

fn to(text: &str) -> Destination {
    text.parse().unwrap()
}

fn listing(rules: &[&str]) -> Reach {
    Reach { listed: rules.iter().map(|rule| rule.parse().unwrap()).collect(), ..Reach::default() }
}

#[test]
fn a_rule_is_read_as_people_type_it() {
    let read = |text: &str| text.parse::<HostRule>().map(|rule| rule.to_string()).ok();
    for (typed, meant) in [
        (" Docs.Test. ", "docs.test"),
        ("*.CDN.test:8443", "*.cdn.test:8443"),
        ("LocalHost:5432", "127.0.0.1:5432"),
        ("[::1]:5432", "[::1]:5432"),
        ("10.0.0.7", "10.0.0.7"),
    ] {
        assert_eq!(read(typed).as_deref(), Some(meant));
    }
    for wrong in
        ["", "*", "a.*.test", "https://docs.test", "docs.test/a", "a.test:0", "a.test:x", "localhost", "*.10.0.0.7"]
    {
        assert_eq!(read(wrong), None, "{wrong}");
    }
}

#[test]
fn a_rule_allows_only_what_it_names() {
    let reach = listing(&["docs.test", "*.cdn.test", "db.test:5432"]);
    for allowed in ["docs.test:22", "a.b.cdn.test:443", "db.test:5432"] {
        assert!(reach.allows(&to(allowed)), "{allowed}");
    }
    for refused in ["a.docs.test:443", "docs.test.other.test:443", "cdn.test:443", "mycdn.test:443", "db.test:443"] {
        assert!(!reach.allows(&to(refused)), "{refused}");
    }
}

#[test]
fn a_local_address_is_reached_only_if_it_is_listed_and_is_never_learnt() {
    for local in LOCAL {
        let reach = Reach { sources: [to(local)].into(), is_trusted: true, ..listing(&["docs.test"]) };
        assert!(!reach.allows(&to(local)) && !reach.teaches(&to(local)), "{local}");
        let address = to(local).to_string().parse().unwrap();
        assert!(!reach.allows_address(address) && listing(&[local]).allows_address(address), "{local}");
    }
}

#[test]
fn only_the_bases_setup_teaches_a_source() {
    let (reach, registry) = (listing(&[]), to("registry.test:443"));
    assert!(!reach.allows(&registry) && !reach.teaches(&registry));
    let reach = Reach { is_trusted: true, ..reach };
    assert!(reach.allows(&registry) && reach.teaches(&registry));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_rule_reads_back_as_it_is_shown(text in r"( |\*\.|\[)?([aB1é]{1,3}|\.|::|127|localhost){1,5}\]?(:[0-9]{1,6})?") {
        if let Ok(rule) = text.parse::<HostRule>() {
            prop_assert_eq!(rule.to_string().parse::<HostRule>().ok(), Some(rule));
        }
    }

    #[test]
    fn the_entry_that_a_refusal_names_lifts_it(host in r"[a-c]{1,3}\.test|localhost|(10|127|169)\.254\.0\.1", port in "80|443|5432") {
        let refused = to(&format!("{host}:{port}"));
        prop_assert!(listing(&[&refused.rule().to_string()]).allows(&refused));
    }
}
