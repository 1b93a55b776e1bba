//! What the ticket is told when an operator acts outside it.

use super::markdown::{block_quote, cut, quote};
use crate::{Note, Request};

const LONGEST_QUOTE: usize = 10_000;

/// `None` for a cancel, which the run's own last comment reports.
pub(crate) fn act(request: &Request) -> Option<String> {
    let quoted = |note: &Note| block_quote(&quote(cut(&note.text, LONGEST_QUOTE)));
    let done = match request {
        Request::Resume(note) => format!("asked the agents to go on, with this note:\n\n{}\n", quoted(note)),
        Request::Steer(note) => format!("told the agents:\n\n{}\n", quoted(note)),
        Request::Approve { commit, .. } => format!("asked to approve the spec as it stands in {commit}."),
        Request::Retry { .. } | Request::Review { .. } => "asked for a retry.".into(),
        _ => return None,
    };
    Some(format!("An operator of CAF {done}"))
}
