use caf_domain::{DiskSpace, Limit, Limits, WrittenFile, files_to_delete};

fn passed(limits: Limits, [written, free_at_start, free]: [u64; 3]) -> Option<Limit> {
    let mb = |mb: u64| DiskSpace { bytes: mb << 20, files: 0 };
    limits.disk_passed(mb(written), mb(free_at_start), mb(free))
}

#[test]
fn a_process_may_write_as_much_as_it_leaves_free() {
    assert_eq!(passed(Limits::default(), [500, 1000, 500]), None);
    assert_eq!(passed(Limits::default(), [501, 1000, 499]), Some(Limit::FreeSpace));
    // Three at once.
    assert_eq!(passed(Limits::default(), [260, 1000, 220]), Some(Limit::FreeSpace));
}

#[test]
fn a_process_is_not_blamed_for_what_others_wrote() {
    assert_eq!(passed(Limits::default(), [100, 1000, 0]), None);
    assert_eq!(passed(Limits::default(), [3, 5, 0]), None);
}

#[test]
fn a_set_limit_holds_and_lets_nobody_fill_the_disk() {
    let mut limits = Limits::default();
    limits.disk_mb = Some(800);
    assert_eq!(passed(limits, [800, 9000, 8200]), None);
    assert_eq!(passed(limits, [801, 9000, 8199]), Some(Limit::DiskMb(800)));
    assert_eq!(passed(limits, [700, 1000, 300]), Some(Limit::FreeSpace));
}

#[test]
fn empty_files_fill_a_disk_too() {
    let files = |files| DiskSpace { bytes: 0, files };
    assert_eq!(Limits::default().disk_passed(files(6000), files(10_000), files(4000)), Some(Limit::FreeSpace));
    assert_eq!(Limits::default().disk_passed(files(6000), files(0), files(0)), None);
}

#[test]
fn the_bulk_is_deleted_and_the_work_is_not() {
    let file = |path, kb: u64, is_tracked| WrittenFile { path, bytes: kb << 10, is_tracked };
    let written =
        vec![file("code", 900, true), file("logo", 2000, true), file("log", 5000, false), file("dump", 90_000, true)];
    assert_eq!(files_to_delete(written.clone(), 10 << 20), ["dump"]);
    assert_eq!(files_to_delete(written.clone(), 6 << 20), ["dump", "log"]);
    assert_eq!(files_to_delete(written, 0), ["log", "dump", "logo"]);
}

#[test]
fn of_endless_small_files_only_the_first_are_work() {
    let written = (0..1000).map(|path| WrittenFile { path, bytes: 1 << 20, is_tracked: true });
    assert_eq!(files_to_delete(written.collect(), 0), Vec::from_iter(64..1000));
}
