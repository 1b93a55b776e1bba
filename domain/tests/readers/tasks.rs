use caf_domain::reports::Tasks;

use crate::check;

#[test]
fn empty_sections_are_no_work() {
    check(
        |body| Tasks::read(&format!("## Backend Tasks\n{body}\n\n## Coverage\n- AC-1: task 1")).backend,
        &[
            ("", false),
            ("Tidak ada", false),
            ("- Tidak ada.", false),
            ("(none)", false),
            ("- [ ] _(none)_ — the page does it all", false),
            ("N/A", false),
            ("—", false),
            ("No backend changes are needed for this ticket.", false),
            ("Tidak ada perubahan backend.", false),
            ("None.\n\nThe API has this already.\n\n---", false),
            ("- None\n  - the API has this already", false),
            ("<!-- tasks go here -->", false),
            ("- [x] Add the route", true),
            ("### API\n- [ ] Add the route", true),
            ("Add the route\n---", true),
            ("- No longer send mail", true),
            ("- None of the routes check the owner: fix them", true),
            ("- Empty, long and odd names must export", true),
            ("- Tidak ada validasi: tambahkan", true),
            ("- No API changes\n- Add an index", true),
            ("| # | Task |\n|---|---|\n| 1 | Add the route |", true),
        ],
    );
}

#[test]
fn headings_route() {
    let routes = |text: &str| {
        let tasks = Tasks::read(text);
        [tasks.frontend, tasks.backend, tasks.docs].map(u8::from)
    };
    check(
        routes,
        &[
            ("## Backend Tasks (api)\n- a", [0, 1, 0]),
            ("#### 1. **FRONT-END TASKS**\n- a", [1, 0, 0]),
            ("# Frontend Tasks\n## Docs Tasks\n- a", [0, 0, 1]),
            ("## Backend Tasks\n(none)\n## Backend Tasks (worker)\n- a", [0, 1, 0]),
            ("## Docs Tasks\n### Coverage\n- AC-1: a", [0, 0, 0]),
            ("## Backend Tasks\n## Infra Tasks\n- a", [0, 0, 0]),
            ("```\n## Backend Tasks\n- a\n```", [0, 0, 0]),
        ],
    );
}

#[test]
fn skips_need_a_name_and_a_reason() {
    let skips = |body: &str| {
        let skips = Tasks::read(&format!("## Skip Agents\n{body}")).skips;
        skips.iter().map(|skip| format!("{}={}", skip.agent, skip.reason)).collect::<Vec<_>>().join("; ")
    };
    check(
        skips,
        &[
            ("- frontend: no UI\n- `CAF-Backend`: no API", "caf-frontend=no UI; caf-backend=no API"),
            ("- **QA:** only\n  comments\n- validator: again", "caf-validator=only comments"),
            ("- Reviewer — generated\n- Documentation: internal", "caf-reviewer=generated; caf-documentation=internal"),
            ("- Reviewer:\n- QA\n- Planner: why\n- backend: <reason>", ""),
            ("- QA: not skipped\n- Reviewer: no", ""),
            ("## Notes\n- QA: be careful", ""),
        ],
    );
}
