//! Reads a ticket that an earlier release saved. Each migration takes the saved JSON up by one version.

use serde_json::{Value, json};

use super::Ticket;

/// The first takes version 1 to version 2.
const MIGRATIONS: [fn(&mut Value); Ticket::VERSION as usize - 1] = [results_per_test];

impl Ticket {
    /// Reads the JSON that was saved under this [`Ticket::VERSION`], or an earlier one.
    pub fn from_saved(version: u32, json: &str) -> serde_json::Result<Self> {
        let pending = MIGRATIONS.get(version.saturating_sub(1) as usize..).unwrap_or_default();
        if pending.is_empty() {
            return serde_json::from_str(json);
        }
        let mut ticket = serde_json::from_str(json)?;
        pending.iter().for_each(|migrate| migrate(&mut ticket));
        set(&mut ticket, "version", Self::VERSION.into());
        serde_json::from_value(ticket)
    }
}

/// Version 1 judged by exit codes, and saved the result of every command.
fn results_per_test(ticket: &mut Value) {
    edit(ticket, "/activity/Running", |run| {
        set(run, "base_look", json!({"is_fresh": false, "has_waited": false}));
        edit(run, "/case", case_of_version_1);
        edit(run, "/stage", stage_of_version_1);
    });
    edit(ticket, "/kept/case", case_of_version_1);
    edit(ticket, "/kept/start/Continue", stage_of_version_1);
}

fn case_of_version_1(case: &mut Value) {
    take(case, "probes");
    edit(case, "/evidence/verdict", |evidence| {
        set(evidence, "changed_tests", json!({"first": [], "total": 0}));
        set(evidence, "warnings", json!([]));
        let findings = evidence.get_mut("findings").and_then(Value::as_array_mut);
        findings.into_iter().flatten().for_each(finding_of_version_1);
    });
}

fn finding_of_version_1(finding: &mut Value) {
    let (command, test) = (take(finding, "command"), take(finding, "test"));
    let subject = match (test["file"].as_str(), test["name"].as_str()) {
        (Some(file), Some(name)) => format!("{file}::{name}").into(),
        (Some(file), None) => file.into(),
        (None, _) => command,
    };
    // An exit code proves nothing, so what it was taken to prove is now a plain pass.
    let (result, reason) = match take(finding, "showing") {
        showing if showing == "Proven" => (json!("Passed"), json!("EarlierVersion")),
        showing if showing.is_string() => (showing, Value::Null),
        _ => (json!("NoVerdict"), json!("EarlierVersion")),
    };
    [("subject", subject), ("result", result), ("reason", reason)]
        .into_iter()
        .for_each(|(name, it)| set(finding, name, it));
}

fn stage_of_version_1(stage: &mut Value) {
    edit(stage, "/Document", |document| {
        let is_written = !take(document, "probes").is_null();
        set(document, "is_written", is_written.into());
    });
    edit(stage, "/Publish/ending/stop/Setup", |run| *run = json!({"check": null, "run": run.take()}));
    edit(stage, "/Publish/interrupted", stage_of_version_1);
}

// What was saved may be damaged, so these do nothing where a value is missing or of another kind.

fn edit(value: &mut Value, pointer: &str, change: impl FnOnce(&mut Value)) {
    if let Some(found) = value.pointer_mut(pointer) {
        change(found);
    }
}

fn set(object: &mut Value, name: &str, value: Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(name.into(), value);
    }
}

fn take(object: &mut Value, name: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.remove(name)).unwrap_or_default()
}
