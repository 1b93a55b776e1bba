use caf_domain::change::{Change, is_missing_package, matching};
use caf_domain::runners::TestId;
use proptest::prelude::*;
use proptest::sample::select;

use super::inline_tests::spliced;
use super::{id, sources};
use crate::seeded;

const PATHS: [&str; 9] = [
    "src/lib.rs",
    "a.test.js",
    "a.js",
    "test_a.py",
    "a_test.go",
    "a_spec.rb",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
];
const PIECES: &str = "\n~\n~\r\n~ ~    ~\u{feff}~é~{~}~(~)~[~]~\"~'~`~'''~\\~/~//~//!~/*~*/~#~#!~r#\"~;~,~.~:~=~@~%s~$a~ > ~\
    #[test]~#[cfg(test)]~#[cfg(all(~mod a ~pub ~impl ~fn ~def test_a~func ~class ~enum ~export ~test(~it ~\"a\"~a~\
    \"jest\":~[tool.pytest]~[flake8]~ is not a function";

fn jumble() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES.split('~').collect::<Vec<_>>()), 0..30).prop_map(|pieces| pieces.concat())
}

/// A well-formed Rust file, in which the product's code says `word`.
fn rust(word: &'static str) -> impl Strategy<Value = String> {
    let items = [
        "fn a() { WORD }",
        "use b::{WORD, c}; // }",
        "const C: char = '}';",
        "#[test] fn t() { 1 }",
        "#[test] fn t() { 2 } // end",
        "#[cfg(test)]\nmod tests { fn u() {} }",
    ];
    let item = select(items.to_vec()).prop_map(move |item| format!("{}\n", item.replace("WORD", word)));
    let item = item.prop_recursive(3, 12, 4, |inner| {
        (select(vec!["mod a", "mod b", "impl A"]), prop::collection::vec(inner, 0..4))
            .prop_map(|(head, items)| format!("{head} {{\n{}}}\n", items.concat()))
    });
    prop::collection::vec(item, 0..5).prop_map(|items| items.concat())
}

fn ask_everything(base: &str, change: &str) {
    let sources = sources(&PATHS.map(|path| (path, base)), &PATHS.map(|path| (path, change)));
    let indexed = Change::of(&sources);
    indexed.tests_on_base(&[]);
    indexed.base_tests_on_change(&[]);
    indexed.lacked_name(base, change);
    indexed.keeps_body(&id("a.test.js::a"));
    is_missing_package(base);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_panics(base in jumble(), change in jumble()) {
        ask_everything(&base, &change);
        matching(&base, &[&TestId { unit: "a.js".into(), path: vec![change, base.clone()] }]);
    }

    #[test]
    fn splicing_keeps_the_code_and_is_idempotent(base in rust("bug"), change in rust("fix")) {
        let once = spliced(&base, &change);
        prop_assert!(!once.contains("fix"));
        prop_assert_eq!(once.matches("bug").count(), base.matches("bug").count());
        prop_assert_eq!(&spliced(&once, &change), &once);
    }
}

/// Work that grew with the square of these inputs, or recursion on their nesting, would not finish.
#[test]
fn long_and_deep_input_is_read() {
    for unit in ["mod a {", "test('a', () => {", "#[cfg(all(", "class A:\n ", "'\\", "/* ", "a = 1\n", "test('a', b);"]
    {
        let text = unit.repeat(20_000 / unit.len());
        ask_everything(&text, &format!("{text}{}", "})".repeat(3000)));
    }
}
