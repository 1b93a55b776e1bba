use caf_domain::change::matching;

use super::id;
use crate::check;

/// Each case is a name, with the positions in `tests` of those that it stands for.
#[track_caller]
fn check_names(unit: &str, tests: &[&str], cases: &[(&str, &str)]) {
    let ids: Vec<_> = tests.iter().map(|test| id(&format!("{unit}::{test}"))).collect();
    let read = |name: &str| {
        let found = matching(name, &ids.iter().collect::<Vec<_>>()).unwrap_or_default();
        found.iter().map(|test| ids.iter().position(|id| id == *test).unwrap().to_string()).collect::<String>()
    };
    check(read, cases);
}

#[test]
fn a_name_is_a_whole_title_in_the_right_suite() {
    check_names(
        "a.test.js",
        &[
            "price > home > fifty ships free",
            "price > abroad > fifty ships free",
            "price > home > pays",
            "pays (a)",
            "Pays",
        ],
        &[
            ("price > home > fifty ships free", "0"),
            ("abroad › fifty ships free", "1"),
            ("price::abroad::fifty ships free", "1"),
            ("price abroad fifty ships free", "1"),
            ("home#pays", "2"),
            ("fifty ships free", "01"),
            ("home", "02"),
            ("pays (a)", "3"),
            ("Pays", "4"),
            ("abroad > pays", ""),
            ("abroad - pays", ""),
            ("price > pays", ""),
            ("ships free", ""),
            ("fifty", ""),
            ("", ""),
        ],
    );
}

#[test]
fn style_is_forgiven() {
    let names = [
        "\"home > it's free\"",
        "`it's free`.",
        "\"home\" > \"it's free\"",
        "it's free (the boundary; only the value is checked)",
        "it's free [new]",
        "it's free - passes",
        "it's free; new",
        "home  >  it’s   free",
        "It's Free.",
    ];
    check_names("a.test.js", &["home > it's free", "home > it's free abroad"], &names.map(|name| (name, "0")));
}

#[test]
fn mocha_joins_its_suites() {
    let cases =
        [("app > .use() > mounts", "0"), (".use() > mounts", "0"), ("app .use() mounts", "0"), ("res > mounts", "")];
    check_names("test/app.js", &["app .use() > mounts", "app .set() > mounts"], &cases);
}

#[test]
fn a_table_gives_its_rows() {
    check_names(
        "a.test.js",
        &["adds a and 2", "adds b and 3", "adds c and d", "adds numbers > and 1", "parse(x)"],
        &[("adds %s and %i", "01"), ("adds $a and ${b}", "012"), ("%s %s", ""), ("%s > $a", ""), ("parse", "")],
    );
    check_names(
        "tests/test_a.py",
        &["test_x[a]", "test_x[b-1.5]", "test_xy", "TestRows > test_one"],
        &[("test_x", "01"), ("test_x[b-1.5]", "1"), ("test_x[c]", ""), ("TestRows.test_one", "3"), ("TestRows", "3")],
    );
    check_names(
        "ex.com/shop",
        &["TestX", "TestX > small_order", "TestXY"],
        &[("TestX", "01"), ("TestX/small order", "1"), ("TestX/large", ""), ("shop.TestXY", "2")],
    );
}

#[test]
fn modules_and_classes_may_be_given_or_left_out() {
    check_names(
        "src/lib.rs",
        &["price > tests > pays", "tax > tests > pays", "alone"],
        &[
            ("tests::pays", "01"),
            ("price::pays", "0"),
            ("crate::tax::tests::pays", "1"),
            ("tests::alone", "2"),
            ("other::tests::pays", ""),
        ],
    );
    check_names(
        "shop.PriceTest",
        &["pays()", "adds(int)[1]", "free"],
        &[("pays", "0"), ("PriceTest#adds", "1"), ("free()", "2"), ("PriceTest", "012"), ("TaxTest.pays", "")],
    );
}
