//! Every test of the suites, with what it did on the change and on the base.

use std::collections::BTreeMap;

use super::Examination;
use crate::evidence::log::CheckLog;
use crate::evidence::regressions::Compared;
use crate::runners::{TestId, TestStatus};
use crate::text::markdown::cut;
use crate::view::TestLine;

const LONGEST_NAME: usize = 500;

impl Examination<'_> {
    pub(super) fn list_tests(&self, log: &CheckLog, steps: &[Compared]) -> Vec<TestLine> {
        let on_base = self.runs_on_base(log);
        let mut sides: BTreeMap<&TestId, [Option<TestStatus>; 2]> = BTreeMap::new();
        let runs = steps.iter().map(|step| (0, &step.ran)).chain(on_base.iter().map(|ran| (1, ran)));
        for (side, ran) in runs {
            for (id, result) in ran.tests().into_iter().flat_map(|results| results.tests()) {
                let status = &mut sides.entry(id).or_default()[side];
                *status = Some(result.status).max(*status);
            }
        }
        let line = |(id, [on_change, on_base]): (&TestId, [_; 2])| TestLine {
            name: cut(&id.to_string(), LONGEST_NAME).into(),
            on_change,
            on_base,
        };
        sides.into_iter().map(line).collect()
    }
}
