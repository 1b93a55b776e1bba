//! `## Changed Tests`.

use caf_domain::reports::{ChangedTest, Spec, VerifyReport};

use crate::change::id;
use crate::check;

fn entries(text: &str) -> Vec<ChangedTest> {
    let report = format!("Status: SUCCESS\n\n## Changed Tests\n\n{text}\n\n## Notes\n- b.js — elsewhere");
    assert_eq!(Spec::read(&report).changed_tests, VerifyReport::read(&report).changed_tests);
    VerifyReport::read(&report).changed_tests
}

#[test]
fn an_entry_names_something_and_says_why() {
    let show = |entry: ChangedTest| format!("{}|{}|{};", entry.pattern, entry.name.unwrap_or_default(), entry.reason);
    check(
        |text| entries(text).into_iter().map(show).collect::<String>(),
        &[
            ("- t/a.js::small orders pay — the rate is 6", "t/a.js|small orders pay|the rate is 6;"),
            ("- t/a.js::a - b: c — why not", "t/a.js|a - b: c|why not;"),
            ("- t/a.py::A::test_b: new rate", "t/a.py|A::test_b|new rate;"),
            ("- t/a.js::pays (new rate — see AC-1)", "t/a.js|pays|new rate — see AC-1;"),
            ("- **t/a.js**: new\r\n  rate", "t/a.js||new rate;"),
            ("- **t/a.js:** new rate", "t/a.js||new rate;"),
            ("- **/*.snap - new look", "**/*.snap||new look;"),
            ("- __tests__/ - new look", "__tests__/||new look;"),
            ("- Removed `t/a.js`::`pays`, `t/b.js` — gone", "t/a.js|pays|gone;t/b.js||gone;"),
            ("- `npm run lint -- --fix`: a new rule", "npm run lint -- --fix||a new rule;"),
            ("- `t/a.js`\n  - Reason: new rate", "t/a.js||new rate;"),
            ("| Test | Why |\n|-|-|\n| `t/a.js::pays` | new rate |\n| t/b.js | |", "t/a.js|pays|new rate;"),
            ("| File | Test | Reason |\n|-|-|-|\n| t/a.js | pays | new rate |", "t/a.js|pays|new rate;"),
            ("- t/a.js::pays\n- `t/b.js` —\n- t/c.js: TBD", ""),
            ("- (none)\n- None. All pass: yes\n- n/a — nothing changed\n- Some tests: they were wrong", ""),
            ("- <file>::<test> — <reason>\n- t/a.js — <why it changed>\n- `file::name` — reason", ""),
            ("```\n- t/a.js — code\n```\n> - t/a.js — quoted\n\n<!-- - t/a.js — hidden -->", ""),
        ],
    );
}

#[test]
fn what_an_entry_covers() {
    let entry = |subject: &str| entries(&format!("- `{subject}` — new rate")).remove(0);
    let (test, paths) = (id("test/[id]/a.js::home > pays"), ["test/[id]/a.js", "test/b.js"]);
    check(
        |subject| entry(subject).covers_test(&test, |path| path == test.unit, paths.into_iter()),
        &[
            ("test/[id]/a.js::pays", true),
            ("a.js::home", true),
            ("./test/", true),
            ("test/**/*.js", true),
            ("test/[id]/a.js::abroad > pays", false),
            ("test/b.js::pays", false),
            ("test/*.js", false),
            ("tes", false),
        ],
    );
    check(
        |text| text.split_once(" on ").is_some_and(|(subject, what)| entry(subject).covers(what)),
        &[
            ("npm  test on npm test", true),
            ("jest.config.* on web/jest.config.js", true),
            ("npm test on npm test -- a", false),
            ("*.js on eslint src/a.js", false),
            ("tox.ini::a on tox.ini", false),
        ],
    );
}
