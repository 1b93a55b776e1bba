//! Keeps what a run's page shows and its events only name. A failure here costs the page a part, and stops no run.

use caf_domain::view::Parts;
use caf_domain::{UniqueId, Work};
use caf_ports::Checkout;
use tracing::warn;

use crate::Worker;

impl Worker {
    pub(crate) async fn keep_diff(&self, checkout: &dyn Checkout, work: &Work) {
        let id = Parts::diff_id(work);
        if self.has_kept(Parts::part_id(id, 0)).await {
            return;
        }
        match checkout.diff(work, Parts::LONGEST_DIFF).await {
            // Before it is cut, which could split a credential.
            Ok(diff) => self.keep_parts(&Parts::of_diff(id, &self.settings.redactor.text(&diff))).await,
            Err(error) => warn!(%error, "the run's page will lack the diff"),
        }
    }

    /// The first part goes last, so that all are there once it is.
    pub(crate) async fn keep_parts(&self, parts: &Parts) {
        for (number, text) in parts.texts.iter().enumerate().rev() {
            self.keep_once(Parts::part_id(parts.id, number), &self.settings.redactor.text(text)).await;
        }
    }

    pub(crate) async fn keep_once(&self, id: UniqueId, text: &str) {
        if !self.has_kept(id).await
            && let Err(error) = self.ports.transcripts.append(id, text, self.now()).await
        {
            warn!(%error, "the run's page will lack a part of the evidence");
        }
    }

    async fn has_kept(&self, id: UniqueId) -> bool {
        self.ports.transcripts.length(id).await.unwrap_or_default() > 0
    }
}
