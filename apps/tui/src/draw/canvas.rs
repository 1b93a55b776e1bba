//! Draws widgets, and records the mouse targets for clicks and scrolling.

use std::cell::Cell;

use ratatui::Frame;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType};

use super::theme::faint;
use crate::command::Command;

/// A part of the screen that scrolls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Region {
    List,
    Pane,
    Log,
    Overlay,
}

/// The mouse targets of the last frame. Where they overlap, the one drawn last wins.
#[derive(Default)]
pub struct Targets {
    clicks: Vec<(Rect, Option<Command>)>,
    regions: Vec<(Rect, Region)>,
}

impl Targets {
    pub fn command_at(&self, at: Position) -> Option<Command> {
        self.clicks.iter().rfind(|(area, _)| area.contains(at))?.1
    }

    pub fn region_at(&self, at: Position) -> Option<Region> {
        self.regions.iter().rfind(|(area, _)| area.contains(at)).map(|(_, region)| *region)
    }

    pub fn shows(&self, region: Region) -> bool {
        self.regions.iter().any(|(_, drawn)| *drawn == region)
    }

    /// The rows to scroll for one page, leaving one row of overlap.
    pub fn page_rows(&self, region: Region) -> isize {
        let area = self.regions.iter().rfind(|(_, drawn)| *drawn == region);
        area.map_or(1, |(area, _)| (area.height as isize - 1).max(1))
    }
}

/// A line, and what a click on it does.
pub type Button = (Line<'static>, Option<Command>);

pub struct Canvas<'a, 'frame> {
    pub frame: &'a mut Frame<'frame>,
    pub targets: Targets,
}

impl Canvas<'_, '_> {
    /// Registers a click target. `None` blocks clicks on what is underneath.
    pub fn on_click(&mut self, area: Rect, command: Option<Command>) {
        self.targets.clicks.push((area, command));
    }

    pub fn on_wheel(&mut self, area: Rect, region: Region) {
        self.targets.regions.push((area, region));
    }

    /// Draws a box, and returns the areas inside it and in its top and bottom borders.
    pub fn frame(&mut self, area: Rect, style: Style) -> Framed {
        self.frame.render_widget(Block::bordered().border_type(BorderType::Rounded).border_style(style), area);
        let edges = area.inner(Margin::new(1, 0));
        let edge = |y| Rect { y, height: 1, ..edges }.intersection(area);
        Framed {
            inside: area.inner(Margin::new(2, 1)),
            top: edge(area.y),
            bottom: edge(area.bottom().saturating_sub(1)),
        }
    }

    /// Draws `line` in the area's first row, resetting any style underneath.
    pub fn line(&mut self, area: Rect, line: impl Into<Line<'static>>) {
        let (area, line) = (area.intersection(self.frame.area()), line.into());
        if !area.is_empty() {
            let covered = Rect { width: area.width.min(cells(&line)), height: 1, ..area };
            self.frame.buffer_mut().set_style(covered, Style::reset());
            self.frame.buffer_mut().set_line(area.x, area.y, &line, area.width);
        }
    }

    /// Draws as many lines as fit, from the top.
    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    pub fn column(&mut self, area: Rect, buttons: impl IntoIterator<Item = Button>) {
        for (row, (line, command)) in area.rows().zip(buttons) {
            self.line(row, line);
            self.on_click(row, command);
        }
    }

    /// Draws as many whole buttons as fit, from the left. Returns the remaining area.
    pub fn row(&mut self, mut area: Rect, buttons: impl IntoIterator<Item = Button>) -> Rect {
        for (line, command) in buttons {
            let width = cells(&line);
            if width > area.width {
                break;
            }
            self.on_click(Rect { width, ..area }, command);
            self.line(area, line);
            (area.x, area.width) = (area.x + width, area.width - width);
        }
        area
    }

    /// Draws as many whole buttons as fit, aligned right. Returns the remaining area.
    pub fn row_end(&mut self, area: Rect, buttons: impl IntoIterator<Item = Button>) -> Rect {
        let mut width = 0;
        let fits = |(line, _): &Button| (cells(line) <= area.width - width).then(|| width += cells(line)).is_some();
        let buttons: Vec<_> = buttons.into_iter().take_while(fits).collect();
        self.row(Rect { x: area.right() - width, width, ..area }, buttons);
        Rect { width: area.width - width, ..area }
    }

    /// Shows the rows from `top` on, and says in the box's edge if there are more.
    pub fn scrolled(&mut self, framed: Framed, rows: Vec<Button>, top: &Cell<usize>) {
        let (height, count) = (framed.inside.height.into(), rows.len());
        top.set(top.get().min(count.saturating_sub(height)));
        self.column(framed.inside, rows.into_iter().skip(top.get()));
        if count > height {
            let place = format!(" {}–{} of {count} ", top.get() + 1, top.get() + height);
            self.row_end(framed.bottom, [inert(faint(place))]);
        }
    }

    /// Shows the rows that end `back` rows before the last, consuming only as many as it needs.
    pub fn tail(&mut self, area: Rect, last_first: impl Iterator<Item = Line<'static>>, back: &Cell<usize>) {
        let height = usize::from(area.height);
        let rows: Vec<_> = last_first.take(back.get().saturating_add(height)).collect();
        back.set(rows.len().saturating_sub(height));
        self.lines(area, rows.into_iter().rev());
    }
}

#[derive(Clone, Copy)]
pub struct Framed {
    pub inside: Rect,
    pub top: Rect,
    pub bottom: Rect,
}

pub fn inert(line: impl Into<Line<'static>>) -> Button {
    (line.into(), None)
}

pub fn button(line: impl Into<Line<'static>>, command: Command) -> Button {
    (line.into(), Some(command))
}

/// Moves `top` just far enough that `row` is among the `height` shown.
pub fn keep_in_sight(top: &Cell<usize>, row: usize, height: u16) {
    top.set(top.get().max((row + 1).saturating_sub(height.into())).min(row));
}

fn cells(line: &Line) -> u16 {
    line.width().try_into().unwrap_or(u16::MAX)
}
