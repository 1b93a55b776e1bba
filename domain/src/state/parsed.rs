use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::reports::{Spec, Tasks};
use crate::{Artifact, Snapshot};

/// A snapshot whose spec and tasks are read once, however many rules and texts ask for them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ParsedSnapshot {
    snapshot: Snapshot,
    #[serde(skip)]
    spec: Arc<OnceLock<Spec>>,
    #[serde(skip)]
    tasks: Arc<OnceLock<Tasks>>,
}

impl ParsedSnapshot {
    pub fn spec(&self) -> &Spec {
        self.spec.get_or_init(|| Spec::read(self.files.text(Artifact::Requirements).unwrap_or_default()))
    }

    pub fn tasks(&self) -> &Tasks {
        self.tasks.get_or_init(|| Tasks::read(self.files.text(Artifact::Tasks).unwrap_or_default()))
    }
}

impl From<Snapshot> for ParsedSnapshot {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot, spec: Arc::default(), tasks: Arc::default() }
    }
}

impl Deref for ParsedSnapshot {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl PartialEq for ParsedSnapshot {
    fn eq(&self, other: &Self) -> bool {
        self.snapshot == other.snapshot
    }
}
