use caf_domain::reports::{FixLog, GateReport, ReviewNotes, Spec, Tasks, VerifyReport};
use caf_domain::text::markdown::quote;

use crate::figures::{Target, compare, median, millis_of};

const ORDINARY: &str = "## Notes\nStatus: PASS\n\n- AC-1: It **works**. Verify: command: `make` | expect: exit 0\n\n| AC-1 | PASS | test | ran |\n\n";
const HOSTILE: [&str; 16] = [
    "[",
    "*a **b ",
    "> ",
    "- ",
    "`",
    "`a``",
    "<!--",
    "<a ",
    "|",
    "&amp;",
    "[a](",
    "\\",
    "Status: ",
    "- AC-1: Verify: command: ",
    "- Q-1 [BLOCKING] ",
    "@a #1 ",
];
/// A tenth of the most that a report may be.
const SHORT: usize = 100_000;

fn read(text: &str) -> f64 {
    let all = || {
        let reports = (GateReport::read(text), VerifyReport::read(text), ReviewNotes::read(text), FixLog::read(text));
        (Spec::read(text), Tasks::read(text), reports, quote(text))
    };
    median([(); 3].map(|()| millis_of(all)))
}

pub fn measure() {
    let times = |pattern: &str| [10 * SHORT, SHORT].map(|size| read(&pattern.repeat(size / pattern.len())));
    let [long, short] = times(ORDINARY);
    compare("Reading a 1 MB report, against 100 KB", "ms", long, short, Target::AtMost(15.0));
    let slowest = HOSTILE.map(|pattern| (pattern, times(pattern))).into_iter().max_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    let (pattern, [long, short]) = slowest.expect("there are patterns");
    compare(
        &format!("The same for the slowest hostile one ({:?} repeated)", pattern.replace('|', "\\|")),
        "ms",
        long,
        short,
        Target::AtMost(15.0),
    );
}
