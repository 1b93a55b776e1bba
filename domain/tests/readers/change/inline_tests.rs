use caf_domain::FileEdit;
use caf_domain::change::Change;

use super::sources;
use crate::check;

/// `base` with the tests of `change`.
pub fn spliced(base: &str, change: &str) -> String {
    let sources = sources(&[("src/lib.rs", base)], &[("src/lib.rs", change)]);
    match Change::of(&sources).tests_on_base(&["src/lib.rs".into()]).edits.remove("src/lib.rs") {
        Some(FileEdit::Write(text)) => text,
        Some(FileEdit::FromOtherSide) => panic!("the fix came along"),
        None => base.into(),
    }
}

/// Each text is that of a change. In the base, `FIX` is `BUG`, and what is between `«` and `»` is missing.
#[test]
fn tests_come_along_and_the_fix_does_not() {
    let base = |text: &str| text.split(['«', '»']).step_by(2).collect::<String>().replace("FIX", "BUG");
    let change = |text: &str| text.replace(['«', '»'], "");
    let texts = [
        "fn a() { FIX }\n«\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {}\n}\n»",
        "fn a() { FIX }\r\n\r\n#[cfg(test)]\r\nmod tests {\r\n«    #[test]\r\n    fn t() {}\r\n»}\r\n",
        "«#[cfg(test)]\nmod tests {}\n»fn after() { FIX }\n",
        "//! Docs.\n#![deny(warnings)]\n«#[cfg(test)]\n#[macro_use]\nmod macros;\n»mod a;\nconst A: u8 = FIX;\n",
        "fn a() { FIX } // why\n«/// Docs.\n#[tokio::test]\nasync fn t() {} // end\n»fn b() {}\n",
        "mod a {\n    pub mod b {\n        fn c() { FIX }\n«        #[cfg(all(unix, test))]\n        mod t {}\n»    }\n}\n",
        "impl E for A {}\nimpl A {\n    fn a() { FIX }\n«    #[cfg(test)]\n    fn sample() {}\n»}\n",
        "#[cfg(not(test))]\nfn a() { FIX }\n#[cfg(any(test, unix))]\nfn b() { FIX }\n«#[test]\nfn t() {}\n»",
        "#[cfg(feature = \"test\")]\nfn a() { FIX }\n#[cfg_attr(test, derive(Debug))]\nstruct B(FIX);\n«proptest! {}\n»",
        "«#[test]\nfn t<'a>(x: &'a u8) { ['{', '\\'', '\"', b'{']; \"{\\\"\"; r#\"\"{\\\"#; /* /* { */ { */ }\n»fn a() { FIX }\n",
        "const A: &str = \"#[cfg(test)]\";\n// #[test]\nfn a() { FIX }\n«#[cfg(test)]\nconst B: S = if a { S {} } else { b };\n»",
        "«#[cfg(test)]\nuse a::{b, c};\n»static A: u8 = FIX;\n",
    ];
    let expected = texts.map(|text| change(text).replace("FIX", "BUG"));
    let cases: Vec<_> = texts.into_iter().zip(expected).collect();
    check(|text| spliced(&base(text), &change(text)), &cases);
    check(|text| spliced(&format!("\u{feff}{}", base(text)), &format!("\u{feff}{}", change(text))), &cases);

    let cases: Vec<_> = texts.into_iter().map(|text| (text, base(text).replace("BUG", "FIX"))).collect();
    check(|text| spliced(&change(text), &base(text)), &cases);
}

#[test]
fn tests_of_a_new_module_stay_with_it() {
    assert_eq!(
        spliced("fn a() {}\n", "fn a() {}\nmod new {\n    fn fix() {}\n    #[test]\n    fn t() {}\n}\n"),
        "fn a() {}\n"
    );
}

#[test]
fn untouched_tests_need_no_edit() {
    let tests = "#[cfg(test)]\nmod tests {\n}\n";
    let change = format!("fn b() {{}}\n{tests}").replace('\n', "\r\n");
    let sources = sources(&[("src/a.rs", &format!("fn a() {{}}\n{tests}"))], &[("src/a.rs", &change)]);
    assert!(Change::of(&sources).base_tests_on_change(&[]).edits.is_empty());
}

#[test]
fn test_modules_bring_their_files() {
    let declared = "#[cfg(test)]\nmod checks;\nmod inner {\n    #[cfg(test)]\n    mod deep;\n}\n\
        #[cfg(test)]\n#[path = \"cases.rs\"]\nmod c;\n#[cfg(test)]\n#[path = \"price.rs\"]\nmod smuggled;\nmod free;\n";
    let files = ["src/a/checks/mod.rs", "src/a/checks/more.rs", "src/a/free.rs", "src/a/inner/deep.rs", "src/cases.rs"];
    let mut edits = vec![("src/a.rs", declared), ("src/price.rs", "fn fix() {}"), ("src/b.rs", "#![cfg(test)]")];
    edits.extend(files.map(|path| (path, "fn a() {}")));
    let sources = sources(&[("src/a.rs", "mod inner {}\n"), ("src/price.rs", "fn bug() {}")], &edits);
    assert_eq!(
        Vec::from_iter(Change::of(&sources).tests_on_base(&[]).edits.into_keys()),
        ["src/a.rs", "src/a/checks/mod.rs", "src/a/checks/more.rs", "src/a/inner/deep.rs", "src/b.rs", "src/cases.rs"]
    );
}
