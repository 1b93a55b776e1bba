//! Turns keys, clicks and pastes into commands, according to what is open.

use caf_domain::Note;
use caf_domain::text::markdown::{cut, plain};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};

use super::{Overlay, Panel};
use crate::command::{Command, key_name, matching};
use crate::draw::Region;

const LONGEST_TYPED: usize = 200;
const WHEEL_ROWS: isize = 3;

impl Panel {
    pub fn take_input(&mut self, event: Event) {
        self.now = self.host.now();
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            Event::Paste(text) => self.edit(|typed| typed.push_str(&plain(&text).replace(['\n', '\t'], " "))),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let name = key_name(key);
        let bound = Command::of_key(&name);
        match (&self.overlay, name.as_str()) {
            (None, _) => bound.into_iter().for_each(|command| self.obey(command)),
            (Some(Overlay::Confirm(_)), "y" | "Y") => self.obey(Command::Agree),
            (Some(Overlay::Confirm(_)), "n" | "N" | "q" | "ctrl+c") | (_, "Esc") => self.obey(Command::Dismiss),
            (Some(Overlay::Confirm(_)), _) => {}
            (Some(Overlay::Write { .. }), "Enter") => self.obey(Command::Agree),
            (Some(Overlay::Search | Overlay::Palette { .. } | Overlay::Write { .. }), _) => self.type_key(key, &name),
            (Some(Overlay::Failed), _) if let Ok(digit @ 1..=9) = name.parse::<usize>() => {
                self.obey(Command::RetryFailed(digit - 1));
            }
            (_, "ctrl+c") | (Some(Overlay::Problems), "q") => self.obey(Command::Quit),
            (_, "q" | "Enter" | "?" | "u" | "!") => self.obey(Command::Dismiss),
            _ => match bound {
                Some(Command::Move(rows)) => self.scroll(Region::Overlay, rows),
                Some(Command::Page(pages)) => self.page(Region::Overlay, pages),
                _ => {}
            },
        }
    }

    fn type_key(&mut self, key: KeyEvent, name: &str) {
        match (name, key.code) {
            ("ctrl+c", _) => self.obey(Command::Dismiss),
            ("Enter", _) => {
                if let Some(Overlay::Palette { typed, chosen }) = self.overlay.take() {
                    matching(&typed, self.target).get(chosen).into_iter().for_each(|entry| self.obey(entry.command));
                }
            }
            ("↑" | "ctrl+p" | "BackTab", _) => self.scroll(Region::Overlay, -1),
            ("↓" | "ctrl+n" | "Tab", _) => self.scroll(Region::Overlay, 1),
            ("PgUp", _) => self.page(Region::Overlay, -1),
            ("PgDn", _) => self.page(Region::Overlay, 1),
            ("Backspace" | "ctrl+h", _) => {
                self.edit(|typed| typed.truncate(typed.floor_char_boundary(typed.len().saturating_sub(1))))
            }
            ("ctrl+w", _) => self.edit(|typed| typed.truncate(typed.trim_end().rfind(' ').map_or(0, |at| at + 1))),
            ("ctrl+u", _) => self.edit(String::clear),
            (_, KeyCode::Char(letter)) if name == "Space" || name.chars().count() == 1 => {
                self.edit(|typed| typed.push(letter));
            }
            _ => {}
        }
    }

    /// Changes the text that is being typed, if one is.
    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let longest = if matches!(self.overlay, Some(Overlay::Write { .. })) { Note::MAX_BYTES } else { LONGEST_TYPED };
        let change = |typed: &mut String| {
            change(typed);
            typed.truncate(cut(typed, longest).len());
        };
        match &mut self.overlay {
            Some(Overlay::Search) => self.browser.refilter(|filter| change(&mut filter.search)),
            Some(Overlay::Write { typed, .. }) => change(typed),
            Some(Overlay::Palette { typed, chosen }) => {
                change(typed);
                *chosen = 0;
            }
            _ => {}
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = (mouse.column, mouse.row).into();
        match (mouse.kind, self.targets.region_at(at)) {
            (MouseEventKind::Down(MouseButton::Left), _) => {
                let Some(command) = self.targets.command_at(at) else { return };
                if !matches!(command, Command::Agree | Command::Dismiss) {
                    self.overlay = None;
                }
                self.obey(command);
            }
            (MouseEventKind::ScrollUp, Some(Region::List)) => self.scroll(Region::List, -1),
            (MouseEventKind::ScrollDown, Some(Region::List)) => self.scroll(Region::List, 1),
            (MouseEventKind::ScrollUp, Some(region)) => self.scroll(region, -WHEEL_ROWS),
            (MouseEventKind::ScrollDown, Some(region)) => self.scroll(region, WHEEL_ROWS),
            _ => {}
        }
    }

    pub(super) fn page(&mut self, region: Region, pages: isize) {
        self.scroll(region, pages * self.targets.page_rows(region));
    }

    /// Positive is down.
    pub(super) fn scroll(&mut self, region: Region, rows: isize) {
        match (region, &mut self.overlay) {
            (Region::List, _) | (Region::Overlay, Some(Overlay::Search)) => self.browser.move_selection(rows),
            (Region::Pane, _) => self.browser.scroll_pane(rows),
            (Region::Log, _) => self.drawer.scroll(rows),
            (Region::Overlay, Some(Overlay::Palette { typed, chosen })) => {
                *chosen = chosen.saturating_add_signed(rows).min(matching(typed, self.target).len().saturating_sub(1));
            }
            (Region::Overlay, _) => self.overlay_top.set(self.overlay_top.get().saturating_add_signed(rows)),
        }
    }
}
