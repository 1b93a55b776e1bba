//! Takes a ticket from version 1, which release 0.1.0 saved, to version 2.
//!
//! Version 1 kept a run's data in a `case`, with its own copy of the ticket's `record`. It judged by exit codes.

use serde_json::{Value, json};

use super::json::{each, optional, variant, with};

pub fn ticket(old: &Value) -> Value {
    let (running, kept) = (&old["activity"]["Running"], &old["kept"]);
    let record = if running.is_null() { &old["record"] } else { &running["case"]["record"] };
    let before = BeforeFollowUp::find(record, [&running["case"], &kept["case"]]);
    let inbox = &old["inbox"];
    let deferred = each(&inbox["deferred"], |entry| json!([request(&entry[0]), entry[1]]));
    json!({
        "version": 2,
        "takeovers": old["takeovers"],
        "activity": activity(&old["activity"]),
        "state": {
            "ids": old["ids"],
            "data": with(
                &ticket_data(record, before.as_ref(), &running["stage"]["Publish"]),
                json!({"conversation": conversation(running, kept)}),
            ),
            "resume": {"status": status(&record["standing"], before.as_ref()), "suspended": optional(kept, suspended_run)},
            "inbox": with(inbox, json!({"deferred": deferred, "cancelled_at": 0})),
            "outbox": outbox(&old["outbox"]),
            "checkouts_to_delete": old["litter"],
        },
    })
}

/// Version 1's `displaced`: the ticket's status and pull request before a follow-up stopped.
struct BeforeFollowUp<'a> {
    displaced: &'a Value,
    is_auto_fix: bool,
}

impl<'a> BeforeFollowUp<'a> {
    fn find(record: &'a Value, cases: [&'a Value; 2]) -> Option<Self> {
        let in_cases = cases.map(|case| Self { displaced: &case["displaced"], is_auto_fix: !case["errand"].is_null() });
        let in_record = Self { displaced: &record["displaced"], is_auto_fix: false };
        in_cases.into_iter().chain([in_record]).find(|before| !before.displaced.is_null())
    }
}

/// `publish` is that stage, if it is running.
fn ticket_data(record: &Value, before: Option<&BeforeFollowUp>, publish: &Value) -> Value {
    let earlier_pull = before.map_or(&Value::Null, |before| &before.displaced["pull"]);
    let is_same_pull = earlier_pull["number"] == record["pull"]["number"];
    let is_restored =
        publish["ending"]["stop"].is_null() && (publish["phase"] == "Status" || publish["phase"] == "ToReady");
    let drafted_by = match before {
        Some(before) if is_same_pull && earlier_pull["draft"] == false && record["pull"]["draft"] == true => {
            json!({"Caf": if before.is_auto_fix { "pipeline" } else { "fix" }})
        }
        _ => Value::Null,
    };
    with(
        record,
        json!({
            "needs_approval": record["gated"],
            "drafted_by": drafted_by,
            "overwritten_description": if is_same_pull && !is_restored { &earlier_pull["body"] } else { &Value::Null },
            "in_history": record["shown"],
            "changed_tests": [],
            "auto_fixes": record["errands"],
        }),
    )
}

/// Version 1 kept only the answers that a run had collected for its planner, with no author or id.
fn conversation(running: &Value, kept: &Value) -> Value {
    let list = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let found = [&running["stage"], &kept["start"]["Continue"]].map(|stage| list(&stage["Answers"]["found"]));
    let found = found.concat().into_iter().map(|dated| dated[1].clone());
    let answers = [running, kept].into_iter().flat_map(|run| list(&run["case"]["answers"])).chain(found);
    let remark = |(text, number): (Value, u64)| json!({"id": format!("answer-{number}"), "number": number, "source": "Note", "author": "", "text": text, "at": 0});
    let remarks: Vec<_> = answers.zip(1..).map(remark).collect();
    json!({"latest": remarks.len(), "heeded": remarks.len(), "remarks": remarks})
}

fn status(standing: &Value, before: Option<&BeforeFollowUp>) -> Value {
    let ("Stopped", failure) = variant(standing) else { return standing.clone() };
    let before = before.filter(|before| !before.is_auto_fix).map(|before| status(&before.displaced["standing"], None));
    json!({"Stopped": {"failure": failure, "before_comment_fix": before}})
}

fn suspended_run(kept: &Value) -> Value {
    let start = match variant(&kept["start"]) {
        ("Continue", old) if old["Publish"].is_object() => json!({"Publish": publish(&old["Publish"], &kept["case"])}),
        ("Continue", old) => json!({"Continue": stage(old, &kept["case"])}),
        _ => kept["start"].clone(),
    };
    json!({
        "data": run_data(&kept["case"]),
        "start": start,
        "is_unpushed": kept["unpushed"],
        "is_set_aside": kept["set_aside"],
    })
}

fn activity(old: &Value) -> Value {
    match variant(old) {
        ("Admitting", admission) => {
            let phase = match variant(&admission["looking"]) {
                ("Blockers", wait) => json!({"Blockers": {"issue": wait["issue"], "is_announced": wait["told"]}}),
                // Admission only reads, so it can start again.
                _ => json!("Remote"),
            };
            json!({"Admitting": {
                "request": request(&admission["request"]),
                "phase": phase,
                "backoff": admission["pacing"],
                "is_listed": admission["listed"],
            }})
        }
        ("Running", old) => json!({"Running": {"run": run(old), "data": run_data(&old["case"])}}),
        _ => old.clone(),
    }
}

fn run(old: &Value) -> Value {
    let phase = match variant(&old["stage"]) {
        ("Publish", state) => json!({"Publishing": publish(state, &old["case"])}),
        _ => json!({"Working": stage(&old["stage"], &old["case"])}),
    };
    let announced = match variant(&old["told"]) {
        ("Hold", cause) => json!({"Pause": cause}),
        _ => old["told"].clone(),
    };
    let conversation = optional(&old["turn"], |turn| with(turn, json!({"id": turn["conversation"]})));
    json!({
        "phase": phase,
        "is_cancelled": old["cancelled"],
        "backoff": old["pacing"],
        "agents": {"ids": old["ids"], "conversation": conversation, "started": old["started"], "announced": announced},
        "base_look": {"is_fresh": false, "has_waited": false},
    })
}

fn run_data(case: &Value) -> Value {
    let judged_evidence = |judged: &Value| with(judged, json!({"verdict": evidence(&judged["verdict"])}));
    let is_follow_up = case["job"] != "pipeline" || !case["errand"].is_null();
    let has_pushed = !if is_follow_up { &case["displaced"] } else { &case["record"]["pushed"] }.is_null();
    json!({
        "id": case["id"],
        "key": case["record"]["key"],
        "kind": run_kind(case),
        "started_at": case["started_at"],
        "thread": case["thread"],
        "own_agents": case["own_agents"],
        "snapshot": case["snapshot"],
        "remote": optional(&case["remote"], |tip| json!({"commit": tip[0], "code": tip[1]})),
        "has_pushed": has_pushed,
        "briefing": {
            "attachments": case["attachments"],
            "continues_spec": !case["answers"].is_null(),
            "gate_failure": case["setback"],
            "manual_changes": case["manual_changes"],
        },
        "notes": {
            "skips": case["skips"],
            "verify_reports": case["verify_reports"],
            "spec_edits": case["spec_edits"],
            "undone_docs": case["undone_docs"],
        },
        "retries": {"validation": case["validation_retries"], "review": case["review_retries"]},
        "verdicts": {
            "evidence": optional(&case["evidence"], judged_evidence),
            "validation": case["validation"],
            "review": case["review"],
            "docs": case["docs"],
        },
    })
}

fn run_kind(case: &Value) -> Value {
    let pull = pull_number(case);
    match (case["job"].as_str(), variant(&case["errand"])) {
        (_, ("RedBuild", jobs)) => json!({"FixBuild": {"pull": pull, "jobs": jobs}}),
        (_, ("Conflict", paths)) => {
            // Until an implementer has finished, take the code for the bare merge. A stop then keeps it unpushed.
            let is_untouched = case["verify_reports"] == json!([]) && case["displaced"].is_null();
            let merged = is_untouched.then(|| &case["snapshot"]["work"]["code"]);
            json!({"ResolveConflict": {"pull": pull, "paths": paths, "merged": merged}})
        }
        (Some("review"), _) => json!({"Review": {"pull": pull, "posted": case["posted_review"]}}),
        (Some("fix"), _) => {
            let fixes = &case["fixes"];
            let items = each(&fixes["items"], |item| with(item, json!({"position": item["place"]})));
            let fixes = with(fixes, json!({"items": items}));
            json!({"FixComments": {"pull": pull, "fixes": fixes}})
        }
        _ => json!("Ticket"),
    }
}

/// Version 1 forgot the number of a pull request that was closed during the run, and then used 0 too.
fn pull_number(case: &Value) -> u64 {
    case["record"]["pull"]["number"].as_u64().or(case["thread"]["Pull"]["number"].as_u64()).unwrap_or_default()
}

fn stage(old: &Value, case: &Value) -> Value {
    match variant(old) {
        ("Answers", it) => json!({"Answers": {"reading": it["threads"][0]}}),
        ("Approve", it) if it["committed"] == true => json!({"Approve": "Pushing"}),
        ("Approve", it) => json!({"Approve": {"Committing": {"at": it["at"]}}}),
        ("Rejoin", _) => json!({"MergeBase": {}}),
        ("Implement", it) => {
            let since = &it["manual_since"];
            let phase = if since.is_null() { json!("Working") } else { json!({"ReadingManualChanges": since}) };
            let later = it["waiting"].as_array().and_then(|agents| agents.get(1..));
            json!({"Implement": {"phase": phase, "agent": it["waiting"][0], "waiting": later}})
        }
        ("Document", it) => {
            let phase = if it["probes"].is_null() { "Writing" } else { "Checking" };
            json!({"Document": {"before": it["before"], "phase": phase}})
        }
        ("Gather", _) => json!({"CollectComments": {"pull": pull_number(case)}}),
        ("Assess", it) => match variant(it) {
            ("Submitting", it) => json!({"ReviewPull": {"Submitting": with(it, json!({"pull": pull_number(case)}))}}),
            _ => json!({"ReviewPull": "Reading"}),
        },
        _ => old.clone(),
    }
}

fn publish(old: &Value, case: &Value) -> Value {
    let push = |step| json!({"Push": {"step": step, "uncommitted": old["uncommitted"]}});
    let phase = match variant(&old["phase"]) {
        ("Push", _) => push(json!("ToBranch")),
        ("Merge", _) => push(json!("Merge")),
        ("PushAside", conflicts) => push(json!({"ToSideBranch": conflicts})),
        _ => old["phase"].clone(),
    };
    let ending = &old["ending"];
    json!({
        "ending": {
            // Version 1 saved only whether planning was over, which is all that this is used for.
            "last_stage": if case["planned"] == true { "implement" } else { "plan" },
            "stop": stop(&ending["stop"]),
            "error": ending["trouble"],
            "draft_refusal": ending["draft_refusal"],
        },
        "interrupted": optional(&old["interrupted"], |old| stage(old, case)),
        "at": old["at"],
        "phase": phase,
    })
}

fn stop(old: &Value) -> Value {
    match variant(old) {
        ("Unfaithful", left_out) => json!({"Uncommittable": left_out}),
        ("Broke", why) => json!({"Error": why}),
        ("Setup", run) => json!({"Setup": {"check": null, "run": run}}),
        _ => old.clone(),
    }
}

fn evidence(old: &Value) -> Value {
    let findings = each(&old["findings"], finding);
    with(old, json!({"findings": findings, "changed_tests": {"first": [], "total": 0}, "warnings": []}))
}

fn finding(old: &Value) -> Value {
    let subject = match (old["test"]["file"].as_str(), old["test"]["name"].as_str()) {
        (Some(file), Some(name)) => json!(format!("{file}::{name}")),
        (Some(file), None) => json!(file),
        (None, _) => old["command"].clone(),
    };
    // An exit code proves nothing, so what it was taken to prove is now a plain pass.
    let (result, reason) = match old["showing"].as_str() {
        Some("Proven") => ("Passed", Some("EarlierVersion")),
        Some(result) => (result, None),
        None => ("NoVerdict", Some("EarlierVersion")),
    };
    with(old, json!({"subject": subject, "result": result, "reason": reason}))
}

/// The one backoff is dropped. If a service is still away, its next failure starts a new one.
fn outbox(old: &Value) -> Value {
    let first = &old["posts"][0];
    let comment = |post: &Value| json!({"post": post, "maybe_sent": post == first && old["maybe_sent"] == true});
    let progress = |progress: &Value| {
        let delivery = match &progress["comment"] {
            Value::Null if progress["maybe_sent"] == true => json!("MaybeSent"),
            Value::Null => json!("Unsent"),
            comment => json!({"Sent": comment}),
        };
        json!({"post": progress["post"], "delivery": delivery, "is_due": progress["outdated"], "is_final": progress["last"]})
    };
    json!({
        "ids": old["ids"],
        "comments": each(&old["posts"], comment),
        "updates": old["updates"],
        "progress": optional(&old["progress"], progress),
        "backoffs": [],
    })
}

pub fn request(old: &Value) -> Value {
    match variant(old) {
        ("Repair", build) => json!({"FixBuild": build}),
        ("Rejoin", _) => json!("ResolveConflict"),
        _ => old.clone(),
    }
}
