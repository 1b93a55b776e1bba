//! The screen, drawn from the panel's state alone.

mod canvas;
mod cards;
mod drawer;
mod evidence;
mod floor;
mod footer;
mod header;
mod list;
mod overlay;
mod pane;
mod sidebar;
mod text;
mod theme;

use canvas::Canvas;
pub use canvas::{Region, Targets};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use crate::panel::Panel;

const SMALLEST: (u16, u16) = (40, 10);
const CARDS_FROM: (u16, u16) = (90, 42);
const SIDEBAR_FROM: u16 = 110;
const SIDEBAR_WIDTH: u16 = 26;
const PANE_FROM: u16 = 76;
const DRAWER_FROM: u16 = 20;
const DRAWER_LINES: u16 = 6;

pub fn screen(panel: &Panel, frame: &mut Frame) -> Targets {
    let area = frame.area();
    let canvas = &mut Canvas { frame, targets: Targets::default() };
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let plea = format!("Too small: CAF needs {}×{}. q quits.", SMALLEST.0, SMALLEST.1);
        canvas.lines(area, text::wrapped("", &plea, theme::PLAIN, area.width.into()));
    } else {
        parts(panel, canvas, area);
    }
    overlay::draw(panel, canvas, area);
    std::mem::take(&mut canvas.targets)
}

fn parts(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let has_cards = area.width >= CARDS_FROM.0 && area.height >= CARDS_FROM.1;
    let drawer_height = match area.height {
        height if panel.drawer.is_expanded => (u32::from(height) * 45 / 100) as u16,
        DRAWER_FROM.. => DRAWER_LINES + 2,
        _ => 0,
    };
    let heights = [Length(2), Length(if has_cards { 4 } else { 1 }), Fill(1), Length(drawer_height), Length(1)];
    let [header, cards, body, drawer, footer] = area.layout(&Layout::vertical(heights));
    let sidebar_width = if area.width >= SIDEBAR_FROM { SIDEBAR_WIDTH } else { 0 };
    let [body, sidebar] = body.layout(&Layout::horizontal([Fill(1), Length(sidebar_width)]));
    let list_width = match body.width {
        _ if panel.browser.is_inspecting => 0,
        PANE_FROM.. if panel.browser.selected.is_some() || panel.browser.is_filtered() => {
            body.width.min(200) * 45 / 100
        }
        all => all,
    };
    let [list, pane] = body.layout(&Layout::horizontal([Length(list_width), Fill(1)]));

    let mut part = |area: Rect, draw: fn(&Panel, &mut Canvas, Rect)| {
        if !area.is_empty() {
            draw(panel, canvas, area);
        }
    };
    part(header, header::draw);
    part(cards, cards::draw);
    part(list, list::draw);
    part(pane, pane::draw);
    part(sidebar, sidebar::draw);
    part(drawer, drawer::draw);
    part(footer, footer::draw);
}
