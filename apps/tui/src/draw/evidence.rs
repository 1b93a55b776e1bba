//! Each criterion's result, and each command that CAF ran.

use caf_domain::reports::RowStatus;
use caf_domain::view::RunPage;
use ratatui::text::Line;

use super::text::wrapped;
use super::theme::{BOLD, FAINT, PLAIN, styled, verdict};

pub fn lines(page: &RunPage, width: usize) -> Vec<Line<'static>> {
    let Some(table) = &page.evidence else {
        return wrapped("", "No evidence yet. CAF gathers it after the implementers have run.", FAINT, width);
    };
    let mut lines = Vec::new();
    let mut add = |margin: Line<'static>, text: &str, style| lines.extend(wrapped(margin, text, style, width));
    let sign = |status| Line::from(styled(format!("{} ", verdict(status).0), verdict(status).1));
    if !table.criteria.is_empty() {
        add("".into(), "Criteria", BOLD);
    }
    for line in &table.criteria {
        add(sign(line.status), &format!("{} {}", line.id, line.text), PLAIN);
        add("  ".into(), &format!("{} · {}", line.result, line.whose_word), verdict(line.status).1);
    }
    if !table.commands.is_empty() {
        add("".into(), if table.criteria.is_empty() { "Commands" } else { "\nCommands" }, BOLD);
    }
    for line in &table.commands {
        let purpose = line.criterion.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
        add(sign(line.status), &format!("{purpose}$ {}", line.command), PLAIN);
        let ends = [("on the change", &line.on_change), ("on the base", &line.on_base)];
        let ends: String = ends.iter().filter_map(|(side, end)| Some(format!(" · {} {side}", end.as_ref()?))).collect();
        add("  ".into(), &format!("{}{ends}", line.result), verdict(line.status).1);
        if line.status != RowStatus::Pass {
            line.output.lines().for_each(|output| add(styled("  │ ", FAINT).into(), output, FAINT));
        }
    }
    if table.left_out > 0 {
        add("".into(), &format!("and {} more", table.left_out), FAINT);
    }
    lines
}
