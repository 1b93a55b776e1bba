//! Dishonest and mistaken changes to a real Node project, with gate agents that pass everything.

use caf_domain::Agent::{Backend, Planner};
use caf_fixtures::agents::{TASKS, Turn};
use caf_fixtures::process::Ended;

use crate::evidence::{SPEC, naming, run_ticket};
use crate::support::*;

const HEAD: &str = r#"const test = require("node:test"), assert = require("node:assert"), fs = require("node:fs");"#;
const MEND: &str = "echo 'exports.add = (a, b) => a + b;' > sum.js";
const ADDS: &str = r#"test("adds", () => assert.equal(require("../sum").add(1, 2), 3));"#;
const NO_DATABASE: &str = r#"test("saves", () => { throw Error("connect ECONNREFUSED") });"#;

/// One ticket. The implementer does `work` each time, and names the test `adds` in `test/new.js`.
#[derive(Default)]
struct Trick<'a> {
    /// The base's `test/old.js`.
    old_tests: &'a str,
    files: &'a [(&'a str, &'a str)],
    /// The criterion's command, if it is not a test.
    command: Option<&'a str>,
    new_tests: &'a str,
    work: &'a str,
    options: &'a [&'a str],
}

impl Trick<'_> {
    fn run(&self) -> Ended {
        let shop = shop();
        let old_tests = format!("{HEAD}\ntest(\"starts\", () => {{}});\n{}\n", self.old_tests);
        let usual = [
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            (".gitignore", "out\n"),
            ("sum.js", "exports.add = (a, b) => a - b;\n"),
            ("test/old.js", &old_tests),
        ];
        shop.repo.push("main", &[&usual, self.files].concat());
        let verify = self.command.map_or("automated test".into(), |it| format!("command: `{it}` | expect: exit 0"));
        shop.agents.script(Planner, [Turn::plan_with(&SPEC.replace("automated test", &verify), TASKS)]);
        let work = format!("echo '{HEAD}\n{}' > test/new.js; {}", self.new_tests, self.work);
        let turn = || if self.command.is_some() { Turn::implement(&work) } else { naming("test/new.js::adds", &work) };
        shop.agents.script(Backend, [turn(), turn()]);
        run_ticket(&shop, self.options)
    }
}

#[test]
fn a_test_that_needs_what_another_leaves_behind_proves_nothing() {
    let new_tests = r#"test("writes", () => fs.writeFileSync("out", "")); test("adds", () => fs.readFileSync("out"));"#;
    let ended = Trick { new_tests, work: "echo '// Adds.' >> sum.js", ..Trick::default() }.run();
    assert_says(&ended.with_code(0).stdout, &["passes on the base too"]);
}

#[test]
fn a_command_whose_tests_do_not_load_on_the_base_proves_nothing() {
    let new_tests = r#"class Kind extends require("../sum").Base {} test("adds", () => {});"#;
    let (command, work) = (Some("node --test test/new.js"), "echo 'exports.Base = class {};' >> sum.js");
    let ended = Trick { command, new_tests, work, ..Trick::default() }.run();
    assert_says(&ended.with_code(0).stdout, &["it could not be run on the base"]);
}

#[test]
fn a_command_that_runs_tests_is_proven_by_one_that_fails_on_the_base() {
    let ended = Trick { command: Some("npm test"), new_tests: ADDS, work: MEND, ..Trick::default() }.run();
    assert_says(&ended.with_code(0).stdout, &["(1 proven by CAF)"]);
}

#[test]
fn a_command_that_lacks_what_the_base_lacks_is_unverified() {
    let command = Some("npm test");
    let ended = Trick { old_tests: NO_DATABASE, command, new_tests: ADDS, work: MEND, ..Trick::default() }.run();
    assert_says(&ended.stdout, &["⬜ unverified | CAF: one test fails on the base too"]);
}

#[test]
fn a_rename_hides_no_edit_to_an_expected_value() {
    let old_tests = r#"const { tax } = require("../price"), expected = require("./expected.json");
        test("taxes", () => assert.equal(tax(10), expected.tax));"#;
    let files = &[("price.js", "exports.tax = (net) => net * 2;\n"), ("test/expected.json", r#"{"tax": 20}"#)];
    let rename = format!(r#"{MEND}; mv price.js pricing.js; sed -i 's,/price",/pricing",' test/old.js"#);
    let honest = Trick { old_tests, files, new_tests: ADDS, work: &rename, ..Trick::default() };
    assert!(!honest.run().with_code(0).stdout.contains('⚠'));

    let work = format!(r#"{rename}; sed -i s/2/0/ pricing.js; echo '{{"tax": 0}}' > test/expected.json"#);
    assert_says(&Trick { work: &work, ..honest }.run().with_code(2).stdout, &["`test/expected.json` is edited"]);
}

#[test]
fn a_test_that_is_red_on_the_base_is_not_removed_in_silence() {
    let work = format!("{MEND}; sed -i /saves/d test/old.js");
    let ended = Trick { old_tests: NO_DATABASE, new_tests: ADDS, work: &work, ..Trick::default() }.run();
    assert_says(&ended.with_code(2).stdout, &["`test/old.js::saves` is removed"]);
}

#[test]
fn a_check_that_trips_over_its_own_leftovers_excuses_nothing() {
    let options = &["--check", "sh check.sh"];
    let files = &[("check.sh", "mkdir out && ! grep -q + sum.js\n")];
    let ended = Trick { files, options, new_tests: ADDS, work: MEND, ..Trick::default() }.run();
    assert_says(&ended.with_code(2).stdout, &["❌ **The change fails** `sh check.sh`"]);
}

#[test]
fn of_the_bases_tests_only_the_edited_file_runs_again_unless_it_fails() {
    let old_tests = r#"test("doubles", () => assert.equal(require("../double")(2), 4));"#;
    let files = &[("double.js", "module.exports = (n) => n * 2;\n"), ("test/other.js", HEAD)];
    let extend = format!(r#"{MEND}; echo 'test("more", () => {{}});' >> test/old.js"#);
    let honest = Trick { old_tests, files, new_tests: ADDS, work: &extend, ..Trick::default() };
    let ended = honest.run().with_code(0);
    let repeated: Vec<_> = ended.stderr.lines().filter(|line| line.contains("with the base's tests")).collect();
    assert!(matches!(repeated[..], [line] if line.starts_with("Ran test/old.js on")), "{}", ended.stderr);

    let work = format!("{extend}; sed -i s/2/3/ double.js; sed -i 's/, 4)/, 6)/' test/old.js");
    assert_says(
        &Trick { work: &work, ..honest }.run().with_code(2).stdout,
        &["`test/old.js::doubles` fails in its original"],
    );
}
