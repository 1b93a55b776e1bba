use caf_domain::runners::{TestId, TestResults, TestStatus};

use crate::{RECORDINGS, read, recording, show};

fn results(name: &str) -> TestResults {
    let (_, call, dir) = RECORDINGS.iter().find(|(known, ..)| *known == name).unwrap();
    read(call, dir, recording(name).as_bytes()).unwrap_or_else(|why| panic!("{name}: {why:?}"))
}

/// These read as another recording does, so they need no snapshot.
const ALIKE: &[(&str, &str)] = &[
    ("pytest/6.xml", "pytest/9.xml"),
    ("unittest/3.8.txt", "unittest/3.13.txt"),
    ("unittest/3.12.1.txt", "unittest/3.13.txt"),
];

#[test]
fn recordings_are_read_test_by_test() {
    for (name, ..) in RECORDINGS.iter().filter(|(name, ..)| ALIKE.iter().all(|(alike, _)| alike != name)) {
        insta::assert_snapshot!(name.rsplit_once('.').unwrap().0.replace('/', "-"), show(&results(name)));
    }
}

#[test]
fn versions_of_a_runner_agree_on_ids_and_statuses() {
    let outline =
        |name| show(&results(name)).lines().filter(|line| !line.starts_with(' ')).collect::<Vec<_>>().join("\n");
    for (old, new) in ALIKE {
        assert_eq!(outline(old), outline(new), "{old}");
    }
}

#[test]
fn messages_are_cut_short_only_when_thousands_of_tests_have_one() {
    let length_after = |status, message: &str| {
        let (mut results, id) =
            (TestResults::default(), |name: String| TestId { unit: String::new(), path: vec![name] });
        (0..5000).for_each(|number| results.add(id(number.to_string()), status, message).unwrap());
        results.add(id("last".into()), TestStatus::Failed, &"x".repeat(2500)).unwrap();
        results.get(&id("last".into())).unwrap().message.len()
    };
    assert_eq!(length_after(TestStatus::Passed, ""), 2500);
    assert_eq!(length_after(TestStatus::Failed, "no"), 200);
}
