//! Rows, evidence lines, proposals and fix entries.

use caf_domain::reports::{FixLog, GateReport, VerifyReport};

use crate::check;

fn list<T>(items: Vec<T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join("; ")
}

#[test]
fn rows() {
    check(
        |text| list(GateReport::read(text).rows, |row| format!("{} {} {}", row.id, row.status.word(), row.reason)),
        &[
            ("| AC-1 | UNVERIFIED | manual | half covered, not a PASS |", "AC-1 UNVERIFIED half covered, not a PASS"),
            ("| **ac-1** | `pass` ✅ | `a | b` | c \\| d |", "AC-1 PASS c | d"),
            ("| AC-1 | PASS | k | a |\n| AC-1 | FAIL | k | b |\n| AC-1 | UNVERIFIED | k | c |", "AC-1 FAIL b"),
            (
                "| AC-1 | mostly | k | a |\n| AC-2 |\n| AC-3 | PASS / FAIL |",
                "AC-1 UNVERIFIED a; AC-2 UNVERIFIED ; AC-3 UNVERIFIED ",
            ),
            (
                "\x1b[31m| AC-1 | FAIL | k | a |\x1b[0m\n| AC-2 | \x1b[31mFAIL\x1b[0m | k | b |",
                "AC-1 FAIL a; AC-2 FAIL b",
            ),
            ("| AC-1 | FAIL if empty | why |", "AC-1 FAIL why"),
            ("| AC | Text | Status | Evidence |\n|-|-|-|-|\n| AC-1 | Pass it on | FAIL | a |", "AC-1 FAIL a"),
            ("AC | Status\n-|-\nAC-1 | FAIL", "AC-1 FAIL "),
            ("| AC | Status |\n|---|\n| AC-1 | PASS | k | ` |\n| AC-2 | FAIL | k | ` |", "AC-1 PASS `; AC-2 FAIL `"),
            ("Unverified: 1 — AC-2\n\n| lint | FAIL |\n\n> | AC-1 | PASS |\n\n```\n| AC-2 | PASS |\n```", ""),
        ],
    );
}

#[test]
fn evidence() {
    check(
        |text| {
            list(VerifyReport::read(text).tests, |(id, test)| {
                format!("{id} {} {}", test.file, test.name.unwrap_or_default())
            })
        },
        &[
            ("- AC-1: automated-test — export.spec.ts::one row per order", "AC-1 export.spec.ts one row per order"),
            (
                "- AC-1: automated-test — __tests__/a_b.test.ts::keeps _x_ (a)",
                "AC-1 __tests__/a_b.test.ts keeps _x_ (a)",
            ),
            ("- **AC-1**: `automated-test` — `t/a.py`::`test_a` (passes)", "AC-1 t/a.py test_a"),
            ("- AC-1: automated-test — t/a.rs::a, t/b.rs::b | 2 passed", "AC-1 t/a.rs a; AC-1 t/b.rs b"),
            ("- AC-1: automated-test\n  - t/a.rs::a\n- AC-1: automated-test — t/a.rs::a", "AC-1 t/a.rs a"),
            ("- AC-1: automated-test — a.test.js::$(touch x); 'y'", "AC-1 a.test.js $(touch x); 'y'"),
            ("- AC-1: automated-test — t/a.test.js, which covers src/a.js", "AC-1 t/a.test.js "),
            ("- AC-1: automated-test — a.test.js::one; also ::two", "AC-1 a.test.js one; AC-1 a.test.js two"),
            ("- AC-1: automated-test — `a.test.js::one`, `::two`", "AC-1 a.test.js one; AC-1 a.test.js two"),
            ("- AC-1: automated-test — a.test.js::'one' and ::“two”", "AC-1 a.test.js one; AC-1 a.test.js two"),
            ("- AC-1: automated-test — a.test.js::one; ::one", "AC-1 a.test.js one"),
            ("- AC-1: automated-test — a.py::Class.method", "AC-1 a.py Class.method"),
            ("- AC-1: automated-test — a.test.js::one (a; b — c) — new", "AC-1 a.test.js one (a; b — c)"),
            ("- AC-1: automated-test — a.test.js::takes 0.0.0.0 and ::1", "AC-1 a.test.js takes 0.0.0.0 and ::1"),
            ("- AC-1: automated-test — a.test.js::\"x\" is kept", "AC-1 a.test.js \"x\" is kept"),
            ("- AC-1: automated-test — \"t/my dir/a.js::one row\"", "AC-1 t/my dir/a.js one row"),
            ("- AC-1: automated-test — `t/my dir/a b.js::one row`", "AC-1 t/my dir/a b.js one row"),
            ("| AC-1 | automated-test | t/a.rs::a |", "AC-1 t/a.rs a"),
            ("- AC-1: command — node t/a.test.js | exit 0\n- AC-2: manual\n- AC-3: none\n- AC-4: build-only", ""),
            ("- AC-1: automated-test — ../a.test.js::x", ""),
        ],
    );
}

#[test]
fn proposals() {
    check(
        |text| GateReport::read(text).proposals.unwrap_or_default(),
        &[
            ("### Notes\n- Proposed Spec Changes: name the\n  date format\n- other", "name the\n  date format"),
            ("## Proposed Spec Changes\r\n- a\r\n\r\n- b\r\n## Next\r\nc", "- a\n\n- b"),
            ("### Gaps\n- Proposed Spec Changes: elsewhere", ""),
            ("### Notes\n- Proposed Spec Changes: none", ""),
            ("### Notes\n- **Proposed Spec Changes:** n/a", ""),
            ("### Notes\n- Proposed Spec Changes: -", ""),
            ("## Proposed Spec Changes\nTidak ada\n\nThe spec held up.", ""),
        ],
    );
}

#[test]
fn fix_entries() {
    check(
        |text| list(FixLog::read(text).entries, |entry| format!("{} {} {}", entry.id, entry.status.word(), entry.note)),
        &[
            (
                "### Comment 5000000001 [INLINE pages/[id].vue:48]\nStatus: fixed\nCatatan: a\nb\n\nc",
                "5000000001 FIXED a b",
            ),
            ("### Comment 1 [GENERAL]\n> Status: FIXED?\nStatus: Not applicable\nNotes: a", "1 NOT_APPLICABLE a"),
            ("### Comment #1\n- **Notes:** a\n- **Status:** SKIPPED", "1 SKIPPED a"),
            (
                "### Comment 1\n## Pasted title\nStatus: FIXED\n```\n## code\n```\nNotes: a\n## End\nStatus: SKIPPED",
                "1 FIXED a",
            ),
            (
                "### Comment https://example.com/pull/1#c2 [GENERAL]\nStatus: FIXED",
                "https://example.com/pull/1#c2 FIXED ",
            ),
            ("### Comment 1\n> Status: FIXED\n### Comment 2\nStatus: DONE\n### Comment 3\nStatus: FIXED", "3 FIXED "),
            ("### Comment 1\nStatus: FIXED | SKIPPED", ""),
            ("### Comment 1\nStatus: FIXED\n### Comment 1\nStatus: SKIPPED", ""),
        ],
    );
}
