//! What counts as a status or a verdict.

use caf_domain::reports::{GateReport, GateStatus, Reading, ReviewNotes, ReviewVerdict, VerifyReport, VerifyStatus};

use crate::{check, clear};

fn gate(expected: Option<GateStatus>, texts: &[&str]) {
    check(|text| clear(GateReport::read(text).status), &texts.iter().map(|text| (*text, expected)).collect::<Vec<_>>());
}

#[test]
fn style_and_tails_do_not_matter() {
    gate(
        Some(GateStatus::Pass),
        &[
            "## Status: PASS",
            "- Status: PASS",
            "1. Status: PASS",
            "**Status:** PASS",
            "**Status**: `PASS`",
            "<b>Status:</b> PASS",
            "Status: PASS ✅",
            "✅ Status: ✅ passed.",
            "Status: PASS (0 FAIL, 2 unverified)",
            "Status: PASS with notes",
            "Status — PASS",
            "Final Status: PASS",
            "Status: SUCCESS",
            "\u{feff}Status: PASS\r\n",
            "Agent: x\rStatus: PASS\r",
            "Status: PASS\n---",
            "---\nstatus: pass\n---\n",
            "## Status\n\n**PASS**",
            "Status:\nPASS",
            "## Status\nStatus: PASS",
            "Agent: caf-qa · **Status: PASS**",
            "- Status: PASS\n\nAll well.\n\nStatus: PASS",
            "<!-- filled in --> Status: PASS <!-- or FAIL -->",
            "# Report\n> Status: PASS",
        ],
    );
}

#[test]
fn only_fields_count() {
    gate(
        Some(GateStatus::Fail),
        &[
            "Lint Status: PASS\nStatus: FAIL",
            "Lint **Status:** PASS\nStatus: FAIL",
            "The spec has `Status: DRAFT`\n\nStatus: FAIL",
            "`Status: PASS` was last time\n\nStatus: FAIL",
            "```\nStatus: PASS\n```\nStatus: FAIL",
            "    Status: PASS\n\nStatus: FAIL",
            "<!--\nStatus: PASS\n-->\nStatus: FAIL",
            "See <!--\nStatus: PASS\n--> below\nStatus: FAIL",
            "<pre>\nStatus: PASS\n</pre>\n\nStatus: FAIL",
            "> Status: PASS\nStatus: FAIL",
            "| a | b |\n|---|---|\n| Status: PASS | x |\nStatus: FAIL",
            "## Status\nThe tests were run.\n\nStatus: FAIL",
        ],
    );
}

#[test]
fn doubt_is_unclear() {
    gate(
        None,
        &[
            "",
            "Everything is a PASS.",
            "Status:",
            "Status: PASS | FAIL",
            "Status: PASS/FAIL",
            "Status: `PASS` or `FAIL`",
            "Status: <PASS>",
            "Status: PASS -> FAIL",
            "Status: PASS → FAIL",
            "Status: PASS?",
            "Status: PASS_WITH_GAPS",
            "Status: PASS if the migration is run",
            "Status: PASSABLE",
            "Status: not PASS",
            "Status: ~~PASS~~ FAIL",
            "Status: PASS\n\nStatus: FAIL",
            "Status: PASS\n\nStatus: BLOCKED",
            "Status: PASS\n<details>\nStatus: FAIL\n</details>",
            "## Status\nPass rates fell.",
            "## Status\n- [ ] PASS\n- [x] FAIL",
            "They wrote:\n\n> Status: PASS",
            "```\nStatus: PASS",
        ],
    );
}

#[test]
fn unclear_says_what_could_not_be_read() {
    let why = |text: &str| match GateReport::read(text).status {
        Reading::Unclear(why) => why,
        clear => format!("{clear:?}"),
    };
    check(
        why,
        &[
            ("Fine.", "There is no `Status:` line that says PASS, FAIL or NEEDS_HUMAN."),
            ("Status: **meh**", "The `Status:` line says `meh`, which is not one of PASS, FAIL or NEEDS_HUMAN."),
            ("Status: PASS\nStatus: FAIL", "The `Status:` lines disagree: one says `PASS` and another `FAIL`."),
        ],
    );
}

#[test]
fn verify_status() {
    check(
        |text| clear(VerifyReport::read(text).status),
        &[
            ("Status: SUCCESS\n\n- [ ] build — **fails**, already broken", Some(VerifyStatus::Success)),
            ("> **Status: SUCCESS**", Some(VerifyStatus::Success)),
            ("Status: NEEDS\\_HUMAN", Some(VerifyStatus::NeedsHuman)),
            ("Status: needs human", Some(VerifyStatus::NeedsHuman)),
            ("All a SUCCESS, I think.", None),
            ("Status: PARTIAL SUCCESS", None),
            ("Status: SUCCESS | NEEDS_HUMAN", None),
        ],
    );
}

#[test]
fn verdicts() {
    use ReviewVerdict::*;
    check(
        |text| clear(ReviewNotes::read(text).verdict),
        &[
            ("Overall Verdict: APPROVED", Some(Approve)),
            ("# Notes\n## Findings\nNone.\n## Decision\n**Status: APPROVE**", Some(Approve)),
            ("## Verdict\n\nAPPROVE — small nits", Some(Approve)),
            (
                "Verdict: APPROVE\n\nno changes requested\n- naming — DEFER\n\n### Verdict Rationale\nDefer nothing.",
                Some(Approve),
            ),
            ("Verdict: APPROVE\n## Findings\n- Decision: defer\n- Status: DEFER", Some(Approve)),
            ("Verdict: CHANGES REQUESTED", Some(ChangesRequested)),
            ("verdict: changes_requested (would approve after)", Some(ChangesRequested)),
            ("Verdict: DEFER", Some(Defer)),
            ("Verdict: cannot approve", None),
            ("Verdict: APPROVE once the leak is fixed", None),
            ("Verdict: APPROVE | CHANGES REQUESTED | DEFER", None),
            ("Verdict: APPROVE\n## Decision\nStatus: CHANGES REQUESTED", None),
            ("## Verdict\nApprove this at your peril.", None),
            ("# Notes\n## Spec\nStatus: APPROVED", None),
            ("Security Verdict: APPROVE", None),
        ],
    );
}
