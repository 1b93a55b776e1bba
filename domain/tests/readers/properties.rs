use caf_domain::reports::{GateReport, GateStatus, Reading, Spec, SpecStatus, VerifyReport, excerpt, with_status};
use caf_domain::text::markdown::{inline, quote};
use proptest::prelude::*;
use proptest::sample::select;

use crate::folders::{FILES, read};
use crate::seeded;

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "\t",
    "\u{feff}",
    "é",
    "✅",
    "—",
    "- ",
    "1. ",
    "> ",
    "# ",
    "## ",
    "---",
    "`",
    "```",
    "~~~",
    "**",
    "_",
    "|",
    "\\",
    "\"",
    ":",
    "::",
    ".",
    "[",
    "]",
    "(",
    ")",
    "!",
    "<!--",
    "-->",
    "<div>",
    "</details>",
    "<",
    "&",
    "@",
    "&#64;",
    "#1",
    "x",
    "fixes ",
    "https://a.b/issues/1",
    "![a](b)",
    "[a]: b",
    "\x1b",
    "Status",
    "Status: ",
    "DRAFT",
    "PASS",
    "- AC-1: ",
    "Verify: ",
    "command: ",
    "| expect: ",
    "exit ",
    "automated test ",
    "../",
    "/",
    "-",
    "t/a.test.js",
    "- Q-1 [BLOCKING] ",
    "Answer:",
    "### Comment 1",
    "## Backend Tasks",
    "## Proposed Spec Changes",
    "## Changed Tests\n- ",
];

/// Markdown's marks and the reports' words, in any order.
pub fn jumble() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_byte_order_mark_changes_no_reading(text in jumble()) {
        for file in FILES {
            prop_assert_eq!(read(file, &format!("\u{feff}{text}")), read(file, &text));
        }
    }

    #[test]
    fn a_status_that_was_set_is_read_back(text in jumble()) {
        let approved = with_status(&text, SpecStatus::Approved);
        prop_assert_eq!(Spec::read(&approved).status, Some(Reading::Clear(SpecStatus::Approved)), "{:?}", approved);
    }

    #[test]
    fn a_summary_is_the_same_however_the_file_was_saved(text in jumble()) {
        let text = format!("## Summary\n{}", text.replace(['\r', '\u{feff}'], ""));
        let summary = excerpt::section(&text, &["summary"]);
        prop_assert!(summary.iter().all(|passage| !passage.text.is_empty() && !passage.text.contains('\n')));
        prop_assert_eq!(excerpt::section(&format!("\u{feff}{}", text.replace('\n', "\r\n")), &["summary"]), summary);
    }

    #[test]
    fn test_files_stay_in_the_checkout(text in jumble()) {
        for (_, test) in VerifyReport::read(&format!("- AC-1: automated-test — {text}")).tests {
            prop_assert!(!test.file.starts_with(['/', '-']) && test.file.split('/').all(|part| part != ".."));
        }
    }

    #[test]
    fn style_changes_no_status(
        status in select(&[GateStatus::Pass, GateStatus::Fail, GateStatus::NeedsHuman][..]),
        start in select(&["", "- ", "* ", "3. ", "## ", "  "][..]),
        shape in select(&["~Status: %~", "~Status:~ %", "~Status~: ~%~", "Overall Status : ~%~ — see below"][..]),
        emphasis in select(&["", "*", "**", "_", "__", "***"][..]),
        case in select(&[str::to_lowercase, str::to_uppercase, str::to_owned][..]),
        end in select(&["\n", "\r\n", "  \n"][..]),
    ) {
        let line = case(&shape.replace('~', emphasis).replace('%', status.word()));
        let text = format!("# Report{end}Agent: caf-qa{end}{start}{line}{end}");
        prop_assert_eq!(GateReport::read(&text).status, Reading::Clear(status));
    }
}

/// Work that grew with the square of these inputs, or recursion on their nesting, would not finish.
#[test]
fn long_and_deep_input_is_read() {
    let units = [
        "> ",
        "- ",
        "*a ",
        ". **Status ",
        "`",
        "` `` ",
        "<!-- ",
        "[",
        "(",
        "| ",
        "a::",
        "a::`b`",
        "- - x ",
        "verify: ",
        "answer: ",
        "@a",
        "a`b`",
        "\n- AC-1: x",
        "\nAC-1 x",
        "\nQ-1 [BLOCKING] x",
        "\n## Notes",
        "\n### Comment 1",
        "\nStatus: PASS",
        "\n- QA: x",
        "\n```\n",
    ];
    for unit in units {
        let body = unit.repeat(30_000 / unit.len());
        let text = format!("Status: PASS\n\n{body}\n\n- AC-1: automated test {body}\n\n- Q-1 {body}");
        for file in FILES {
            assert!(read(file, &text).is_object());
        }
        assert!(!quote(&body).contains(['\u{1}', '\u{2}']) && !inline(&body, usize::MAX).contains('\n'));
    }
}
