//! Brings the ticket's conversation up to date before agents start.

use super::context::RunContext;
use crate::state::RunView;
use crate::{Listing, Thread};

/// The next of the ticket and its pull request that has not been read since an agent last started.
pub(super) fn unread_thread(RunView { project, ticket, run, .. }: RunView) -> Option<Thread> {
    let mut threads = ticket.issue_thread().into_iter().chain(ticket.pull_thread(project));
    threads.find(|thread| !run.briefing.read_threads.contains(thread))
}

pub(super) fn take(thread: Thread, listing: &Listing, cx: &mut RunContext) {
    cx.ticket.conversation.update(&thread, listing);
    cx.run.notes.unread_threads.retain(|unread| *unread != thread);
    cx.run.briefing.read_threads.push(thread);
}

/// Goes on with what is known of the thread, and has the pull request say so.
pub(super) fn skip(thread: Thread, cx: &mut RunContext) {
    if !cx.run.notes.unread_threads.contains(&thread) {
        cx.run.notes.unread_threads.push(thread.clone());
    }
    cx.run.briefing.read_threads.push(thread);
}
