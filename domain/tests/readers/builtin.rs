//! The examples that the built-in agents are told to follow must read as they are meant to.

use caf_domain::reports::*;
use caf_domain::{Agent, builtin};

fn skeletons(agent: Agent) -> Vec<&'static str> {
    let blocks = builtin::definition(agent).unwrap().split("```markdown\n").skip(1);
    blocks.map(|block| block.split_once("\n```\n").unwrap().0).collect()
}

#[test]
fn each_definition_names_its_agent() {
    for agent in Agent::ALL {
        let head = format!("---\nname: {agent}\ndescription: ");
        assert_eq!(
            builtin::definition(agent).is_some_and(|text| text.starts_with(&head)),
            agent != Agent::Qa,
            "{agent}"
        );
    }
}

#[test]
fn planner() {
    let [spec, tasks] = skeletons(Agent::Planner)[..] else { panic!("two skeletons") };
    let spec = Spec::read(spec);
    assert_eq!(spec.status, Some(Reading::Clear(SpecStatus::Draft)));
    assert_eq!((spec.questions.len(), spec.open_questions().count()), (1, 0));
    let expect = Expect::Understood { exit: Some(2), contains: vec!["unknown format".into()] };
    assert_eq!(
        spec.criteria.into_iter().map(|criterion| criterion.verify).collect::<Vec<_>>(),
        [
            Verify::Test(Some(NamedTest { file: "test/export.test.js".into(), name: None })),
            Verify::Command { command: "node bin/shop.js export --format xml".into(), expect },
            Verify::Manual,
        ]
    );
    assert_eq!(Tasks::read(tasks), Tasks { frontend: false, backend: true, docs: true, skips: vec![] });
}

#[test]
fn implementers() {
    for (agent, file, name) in [
        (Agent::Backend, "test/export.test.js", "writes one row per order"),
        (Agent::Frontend, "src/orders/ExportButton.test.tsx", "shows an error when the export fails"),
    ] {
        let tests = vec![("AC-1".into(), NamedTest { file: file.into(), name: Some(name.into()) })];
        let expected = VerifyReport {
            status: Reading::Clear(VerifyStatus::Success),
            tests,
            changed_tests: Vec::new(),
            proposals: None,
        };
        assert_eq!(skeletons(agent).into_iter().map(VerifyReport::read).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn validator() {
    let [report] = skeletons(Agent::Validator)[..] else { panic!("one skeleton") };
    let report = GateReport::read(report);
    assert_eq!((report.status, report.proposals), (Reading::Clear(GateStatus::Fail), None));
    let rows: Vec<_> = report.rows.iter().map(|row| row.status).collect();
    assert_eq!(rows, [RowStatus::Pass, RowStatus::Fail, RowStatus::Unverified]);
}

#[test]
fn reviewer() {
    let [notes, log] = skeletons(Agent::Reviewer)[..] else { panic!("two skeletons") };
    assert_eq!(ReviewNotes::read(notes).verdict, Reading::Clear(ReviewVerdict::ChangesRequested));
    let log = FixLog::read(log);
    let entries: Vec<_> = log.entries.iter().map(|entry| (entry.id.as_str(), entry.status)).collect();
    assert_eq!(entries, [("901", FixStatus::Fixed), ("902", FixStatus::Skipped)]);
    assert_eq!(log.proposals.as_deref(), Some("- Add XLSX as a second format (comment 902)."));
}
