//! Remembers permission lookups briefly, so that a flood of commands from one person costs one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use caf_domain::Timestamp;
use caf_domain::triage::Sender;
use caf_ports::Result;
use tokio::sync::OnceCell;

use crate::comments::CommentThread;

/// Short, so that a permission which is given or taken away counts almost at once.
const REMEMBER_FOR: Duration = Duration::from_secs(10);

/// When it was asked, and the answer. Lookups that run at the same time share one cell.
type Answer = (Timestamp, Arc<OnceCell<bool>>);

/// By scope and person.
#[derive(Default)]
pub(crate) struct Writers(Mutex<HashMap<(String, String), Answer>>);

impl Writers {
    /// A failure is not remembered.
    pub async fn includes(&self, sender: &Sender<'_>, place: CommentThread<'_>, now: Timestamp) -> Result<bool> {
        let answer = {
            let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            answers.retain(|_, (asked, _)| (*asked..*asked + REMEMBER_FOR).contains(&now));
            answers
                .entry((sender.scope.clone(), sender.person.into()))
                .or_insert_with(|| (now, Arc::default()))
                .1
                .clone()
        };
        answer.get_or_try_init(|| place.is_writer(sender.person)).await.copied()
    }
}
