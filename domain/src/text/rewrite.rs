//! Puts CAF's part into a pull request's description, and keeps all that people have written there.

use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::page::Page;
use crate::state::RunView;

const START: &str = "<!-- caf:start -->";
const END: &str = "<!-- caf:end -->";

/// In bytes, for the marks and the blank lines between the parts.
const MARGIN: usize = 200;

pub(crate) struct Description {
    /// What stands between the marks.
    pub own: String,
    pub body: String,
}

/// All of a description that is not CAF's to rewrite.
#[derive(Default)]
pub(super) struct Frame {
    above: String,
    /// What people wrote between the marks. It moves below them.
    inside: Vec<String>,
    below: String,
}

impl Frame {
    pub fn of(RunView { ticket, run, .. }: RunView) -> Self {
        let Some(pull) = &ticket.pull else {
            let template = run.pull_template.as_deref().unwrap_or_default();
            return Self { below: unticked(template.trim_start_matches('\u{feff}')), ..Self::default() };
        };
        // GitHub's editor saves Windows line ends.
        let body = ticket.overwritten_description.as_ref().unwrap_or(&pull.body).replace("\r\n", "\n");
        let marked = body.split_once(START).and_then(|(above, rest)| Some((above, rest.rsplit_once(END)?)));
        let (above, (part, below)) = marked.unwrap_or(("", (&body, "")));
        let inside = match &ticket.own_description {
            // A person has replaced it all.
            Some(_) if marked.is_none() && !body.contains(&format!("\nTicket: {}", ticket.key)) => vec![part.into()],
            Some(own) => insertions(own, &part.replace(START, "").replace(END, "")),
            None if marked.is_some() => vec![folded(part)],
            None => from_earlier_version(part),
        };
        Self { above: above.into(), inside, below: below.into() }
    }

    pub fn around(self, page: Page) -> Description {
        // A rewrite that is repeated after a crash finds its own new lines, which no person wrote.
        let usual = page.render_beside(self.above.len() + self.below.len() + MARGIN);
        let is_repeat = |text: &String| text.lines().all(|line| usual.lines().any(|own| own == line));
        let inside: Vec<_> = self.inside.into_iter().filter(|text| !is_repeat(text)).collect();

        let below = inside.iter().chain([&self.below]).map(|text| text.trim_matches('\n'));
        let below = below.filter(|text| !text.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
        let own = if inside.is_empty() { usual } else { page.render_beside(self.above.len() + below.len() + MARGIN) };
        let body = format!("{}\n\n{START}\n{own}\n\n{END}\n\n{below}", self.above.trim_end());
        Description { own, body: body.trim().into() }
    }
}

/// CAF's part alone.
pub(super) fn own_part(body: &str) -> &str {
    body.split_once(START).and_then(|(_, rest)| rest.rsplit_once(END)).map_or(body, |(own, _)| own)
}

/// The runs of lines that `now` has and `own` lacks. A tick is not kept: it was for the code as it then was.
fn insertions(own: &str, now: &str) -> Vec<String> {
    let compared = |text: &str| unticked(text).lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>();
    let (changes, lines) = (capture_diff_slices(Algorithm::Patience, &compared(own), &compared(now)), now.lines());
    let lines: Vec<_> = lines.collect();
    let added = changes.iter().filter(|change| matches!(change.tag(), DiffTag::Insert | DiffTag::Replace));
    added.map(|change| lines[change.new_range()].join("\n")).filter(|text| !text.trim().is_empty()).collect()
}

/// Release 0.1.0 and the Node service marked no part as theirs, so people's edits to it cannot be told from it. It is
/// folded away, without its copies of the reports. What follows its last line is a person's.
fn from_earlier_version(body: &str) -> Vec<String> {
    static LAST_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\| \*\*Total\*\* \| \| .*\*\* \|"));
    match LAST_LINE.find_iter(body).last().map(|line| body.split_at(line.end())) {
        Some((theirs, added)) => vec![added.into(), folded(theirs)],
        None if body.starts_with("## AC Summary") || body.contains("<!-- caf:summary-end -->") => vec![folded(body)],
        None => vec![body.into()],
    }
}

fn folded(earlier: &str) -> String {
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?s)<details><summary>(?:[a-z-]+\.md|What CAF ran, and its output)</summary>.*?\n</details>\n*")
    });
    format!(
        "<details><summary>Earlier description</summary>\n\n{}\n\n</details>",
        REPORT.replace_all(earlier, "").trim()
    )
}

/// Only a person may tick a box.
fn unticked(text: &str) -> String {
    static TICK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[[xX]\]"));
    TICK.replace_all(text, "$1[ ]").into()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn peoples_text_in_an_unmarked_description_is_kept() {
        let body = "Hold this until Monday.\n\n## AC Summary\n\nPASS: 1\n\n\
            <details><summary>review-notes.md</summary>\n\nA long report.\n\n</details>\n\n\
            | **Total** | | **1 min 30 s** | **$1.00** |\n\n- [x] Tried on staging";
        let [after, fold] = from_earlier_version(body).try_into().unwrap();
        assert_eq!(after.trim(), "- [x] Tried on staging");
        assert!(fold.contains("Hold this until Monday.") && !fold.contains("A long report."), "{fold}");
        assert_eq!(from_earlier_version("All my own words."), ["All my own words."]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn exactly_the_lines_that_people_added_are_found(
            lines in prop::collection::vec((select(&["", "## Review", "| a | b |", "- [ ] Try it", "é"][..]), any::<bool>()), 0..20),
        ) {
            let own: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
            let typed = |(n, (_, is_edited)): (usize, &(&str, bool))| is_edited.then(|| format!("Mine {n}"));
            let added: Vec<_> = lines.iter().enumerate().map(typed).collect();
            let edited = lines.iter().zip(&added).flat_map(|((line, _), added)| [Some(*line), added.as_deref()]).flatten();
            let now: String = edited.map(|line| format!("{}  \n", line.replace("[ ]", "[x]"))).collect();
            let found = insertions(&own, &now).join("\n");
            prop_assert!(found.lines().map(str::trim_end).eq(added.iter().flatten()), "{found:?}");
        }
    }
}
