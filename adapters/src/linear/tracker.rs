//! A ticket's state, links, blockers and attachments.

use async_trait::async_trait;
use caf_domain::{Attachment, Blocker, Issue, IssueState, TicketPhase, Timestamp, TrackerName, Trigger};
use caf_ports::{Result, Tracker};

use super::Linear;
use super::api::{Blockers, LinkPull, MoveTicket, States, blockers, done, link_pull, move_ticket, states};
use super::history::last_move;
use super::states::{CLOSED_TYPES, ReadyState};

#[async_trait]
impl Tracker for Linear {
    fn name(&self) -> TrackerName {
        TrackerName::LINEAR
    }

    async fn show_phase(&self, issue: &Issue, phase: TicketPhase) -> Result<()> {
        const ACTION: &str = "move the ticket";
        let Some(name) = self.states.get(&phase) else { return Ok(()) };
        let variables = states::Variables { issue: issue.id.clone() };
        let ticket = self.api.call::<States>("list the team's states", variables).await?.issue;
        if CLOSED_TYPES.contains(&&*ticket.state.type_) {
            return Ok(());
        }
        let states: Vec<_> = ticket.team.states.nodes.iter().map(|it| [&*it.id, &it.name, &it.type_]).collect();
        let state = self.ready.destination(&ticket.team.key, &states, name)?;
        if state == ticket.state.id {
            return Ok(());
        }
        let variables = move_ticket::Variables { issue: issue.id.clone(), state: state.into() };
        done(ACTION, self.api.call::<MoveTicket>(ACTION, variables).await.map(|data| data.issue_update.success), &[])
    }

    /// Linear keeps one attachment per ticket and address.
    async fn link_pull(&self, issue: &Issue, url: &str, title: &str) -> Result<()> {
        const ACTION: &str = "attach the pull request";
        let variables = link_pull::Variables { issue: issue.id.clone(), url: url.into(), title: title.into() };
        done(ACTION, self.api.call::<LinkPull>(ACTION, variables).await.map(|data| data.attachment_create.success), &[])
    }

    async fn state(&self, issue: &Issue) -> Result<IssueState> {
        let ticket = self.api.tickets(std::slice::from_ref(&issue.id)).await?.pop();
        let moved = ticket.and_then(|ticket| last_move(ticket, &ReadyState::default(), Timestamp(0)));
        Ok(IssueState::closed_if(matches!(moved, Some((_, Trigger::Closed { .. })))))
    }

    async fn blockers(&self, issue: &Issue) -> Result<Vec<Blocker>> {
        const ACTION: &str = "list the ticket's blockers";
        let page = |after| async move {
            let variables = blockers::Variables { issue: issue.id.clone(), after };
            let page = self.api.call::<Blockers>(ACTION, variables).await?.issue.inverse_relations;
            Ok((page.nodes, page.page_info.end_cursor.filter(|_| page.page_info.has_next_page)))
        };
        let relations = self.api.service.all_pages(ACTION, page).await?.into_iter();
        let blocking = relations.filter(|relation| relation.type_ == "blocks").map(|it| it.issue);
        let open = blocking.filter(|it| it.archived_at.is_none() && !CLOSED_TYPES.contains(&&*it.state.type_));
        Ok(open.map(|ticket| Blocker { issue: super::issue(ticket.id), name: ticket.identifier }).collect())
    }

    async fn attachments(&self, _issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        self.api.uploads(description).await
    }
}
