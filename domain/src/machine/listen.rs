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
    cx.run.briefing.read_threads.push(thread);
}
