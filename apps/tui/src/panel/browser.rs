//! The list of runs, and the one that is selected.

use std::cell::Cell;

use caf_domain::view::{AgentTurn, Board, Group, RunFilter, RunList, RunPage, Status};
use caf_domain::{RunId, RunSummary};

use crate::feed::Query;
use crate::transcript::Transcript;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Floor,
    Evidence,
    Transcript,
    Reports,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Floor, Self::Evidence, Self::Transcript, Self::Reports];
}

#[derive(Default)]
pub struct Browser {
    pub filter: RunFilter,
    /// `None` until the first read completes.
    pub board: Option<Board>,
    pub selected: Option<RunId>,
    /// The user chose the selected run, so the selection does not follow newer runs.
    pub is_pinned: bool,
    /// The selected run's pane replaces the list, and has the keyboard focus.
    pub is_inspecting: bool,
    /// Lags behind `selected` for as long as a read takes.
    pub page: Option<Box<RunPage>>,
    pub tab: Tab,
    /// The index of the turn whose transcript is shown. `None` follows the latest.
    turn: Option<usize>,
    transcript: Option<Transcript>,
    /// Rows scrolled from the pane's top or, in a transcript, from its end. Drawing clamps it.
    pub scroll: Cell<usize>,
    /// The first row of the list that is drawn.
    pub list_top: Cell<usize>,
}

impl Browser {
    pub fn query(&self) -> Query {
        let turn = self.turn().filter(|_| self.tab == Tab::Transcript);
        let conversation = turn.map(|(_, turn)| turn.conversation);
        Query { filter: self.filter.clone(), run: self.selected.clone(), conversation }
    }

    /// The groups in display order, with active runs first.
    pub fn groups(&self) -> impl Iterator<Item = (Group, &RunList)> {
        self.board.iter().flat_map(|board| {
            [(Group::Active, &board.active), (Group::Attention, &board.attention), (Group::Finished, &board.finished)]
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = &RunSummary> {
        self.groups().flat_map(|(_, list)| &list.runs)
    }

    pub fn is_selected(&self, run: &RunSummary) -> bool {
        self.selected.as_ref() == Some(&run.id)
    }

    pub fn run(&self) -> Option<&RunSummary> {
        self.rows().chain(self.page.iter().map(|page| &page.run)).find(|run| self.is_selected(run))
    }

    pub fn is_filtered(&self) -> bool {
        self.filter != RunFilter { limit: self.filter.limit, ..RunFilter::default() }
    }

    /// A new filter starts from its first page.
    pub fn refilter(&mut self, change: impl FnOnce(&mut RunFilter)) {
        change(&mut self.filter);
        (self.filter.limit, self.is_inspecting) = (RunFilter::default().limit, false);
    }

    /// Keeps the selection on a run that is listed, and on the newest running one unless it is pinned.
    pub fn reselect(&mut self) {
        if self.is_inspecting {
            return;
        }
        let running = self.rows().filter(|run| !self.is_pinned && run.status() == Status::Running);
        let newest = running.max_by_key(|run| run.attempt_started_at);
        let run = newest.or_else(|| self.rows().find(|run| self.is_selected(run))).or_else(|| self.rows().next());
        self.show(run.map(|run| run.id.clone()));
    }

    pub fn select(&mut self, row: usize) {
        let Some(id) = self.rows().take(row.saturating_add(1)).last().map(|run| run.id.clone()) else { return };
        let ends_a_page = |list: &RunList| list.next.is_some() && list.runs.last().is_some_and(|run| run.id == id);
        if self.groups().any(|(_, list)| ends_a_page(list)) {
            self.filter.limit += RunFilter::default().limit;
        }
        self.is_pinned = true;
        self.show(Some(id));
    }

    pub fn move_selection(&mut self, rows: isize) {
        let now = self.rows().position(|run| self.is_selected(run)).unwrap_or(0);
        self.select(now.saturating_add_signed(rows));
    }

    pub fn scroll_pane(&mut self, rows: isize) {
        let rows = if self.tab == Tab::Transcript { -rows } else { rows };
        self.scroll.set(self.scroll.get().saturating_add_signed(rows));
    }

    pub fn show_tab(&mut self, tab: Tab) {
        self.tab = tab;
        self.scroll.set(0);
    }

    /// The turn whose transcript is selected, and its index in the run.
    pub fn turn(&self) -> Option<(usize, &AgentTurn)> {
        let turns = self.page.as_ref()?.turns().enumerate();
        turns.take(self.turn.map_or(usize::MAX, |turn| turn + 1)).last()
    }

    /// Selects another turn. Reaching the last one goes back to following the latest.
    pub fn step_turn(&mut self, by: isize) {
        let Some((page, (now, _))) = self.page.as_ref().zip(self.turn()) else { return };
        self.turn = Some(now.saturating_add_signed(by)).filter(|turn| turn + 1 < page.turns().count());
        self.show_tab(Tab::Transcript);
    }

    /// The transcript of [`Browser::turn`], or `None` until it has been read.
    pub fn transcript(&self) -> Option<&Transcript> {
        let (_, turn) = self.turn()?;
        self.transcript.as_ref().filter(|transcript| transcript.conversation == turn.conversation)
    }

    /// Shows `new` if it differs, and returns whether it did. Updates are ignored while the user has scrolled up.
    pub fn take_transcript(&mut self, new: Transcript) -> bool {
        let is_new = self.transcript().is_none_or(|old| old.chunks != new.chunks && self.scroll.get() == 0);
        if is_new {
            self.transcript = Some(new);
        }
        is_new
    }

    fn show(&mut self, id: Option<RunId>) {
        if self.selected != id {
            (self.selected, self.turn) = (id, None);
            self.scroll.set(0);
        }
    }
}
