//! The contract that every enforcer keeps. Each guard is tried on the test's own files, sockets and processes.

use std::fs;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::Command;

use caf_adapters::sandbox::{Enforcer, HostEnv, Network, Sandbox, SandboxError, SandboxSettings};
use caf_domain::{CommandEnd, FailureKind};
use caf_fixtures::agents::install;
use caf_ports::CommandRunner;
use futures_util::FutureExt;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::launcher::sh;
use crate::world::{Kind, PATIENCE, SERVICE_SECRET, Sleeper, World, base_setup, check, until};

for_each_enforcer!(
    secrets_are_unreadable,
    nothing_outside_is_writable,
    other_processes_are_closed,
    unix_sockets_outside_are_closed,
    privileges_are_gone,
    ordinary_work_is_possible,
    opened_paths_are_as_open_as_asked,
    a_planted_link_opens_nothing_later,
    one_process_leaves_nothing_for_the_next,
    caches_take_no_cargo_settings,
    keyrings_are_closed,
    the_setup_token_reaches_the_hook_alone,
    a_readable_secret_is_refused,
);

async fn secrets_are_unreadable(kind: Kind) {
    let mut world = World::new(kind);
    world.write("home/.netrc", "password");
    world.write("scratch/notes", "another agent's");
    world.write("home/.cargo/config.toml", "[registry]\ntoken = 'made-up'");
    for file in ["service/.env", "home/.netrc", "scratch/notes", "home/.cargo/config.toml"] {
        world.denies(&format!("cat $W/{file}")).await;
    }
    world.denies("ls $W/service").await;
    world.denies("ln -sf $W/service/.env soft; cat soft").await;
    world.denies("ln $W/service/.env hard").await;
    world.denies("cat /etc/shells").await;
}

async fn nothing_outside_is_writable(kind: Kind) {
    let mut world = World::new(kind);
    world.site.readable.push(world.write("objects/pack", "borrowed").parent().unwrap().into());
    assert_eq!(world.passes("cat $W/objects/pack").await, "borrowed");
    world.denies("echo x >> $W/objects/pack").await;
    world.denies("touch $W/objects/new").await;
    world.denies("touch $W/service/planted").await;
    world.denies(r#"perl -e 'truncate($ARGV[0], 0) or die' $W/objects/pack"#).await;
    world.denies(r#"perl -MFcntl -e 'sysopen(F, $ARGV[0], O_RDONLY | O_TRUNC) or die' $W/objects/pack"#).await;
    world.denies("rm $W/objects/pack").await;

    world.run(&check(&format!("touch {}", world.shown("beside")))).await;
    assert!(!world.path("beside").exists(), "the shared temporary folder is hidden");
}

async fn other_processes_are_closed(kind: Kind) {
    let (mut world, sleeper) = (World::new(kind), Sleeper::new());
    let script = format!("echo $$ > {}; exec sleep {}", world.shown("pid"), sleeper.0);
    let _service = sh(&script, PATIENCE).env("TOKEN", SERVICE_SECRET).spawn().await.unwrap();
    until("the service", || sleeper.count() == 1).await;
    let pid = world.read("pid").trim().to_owned();
    world.denies(&format!("grep -q {SERVICE_SECRET} /proc/{pid}/environ")).await;
    world.denies(&format!("cat /proc/{pid}/root/$W/service/.env")).await;
    world.denies(&format!("prlimit --pid {pid} --core=0")).await;
    if kind == Kind::Bubblewrap
        || kind == Kind::Landlock && !world.try_sandbox().await.unwrap().describe().contains("signals")
    {
        world.denies(&format!("kill -CONT {pid}")).await;
    }
}

async fn unix_sockets_outside_are_closed(kind: Kind) {
    let mut world = World::new(kind);
    let python = |code: &str| format!("python3 -c \"from socket import *; {code}\"");
    let _stream = UnixListener::bind(world.path("service/stream")).unwrap();
    world.denies(&python("socket(AF_UNIX).connect('$W/service/stream')")).await;
    let _datagrams = UnixDatagram::bind(world.path("service/datagrams")).unwrap();
    world.denies(&python("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '$W/service/datagrams')")).await;
    let name = format!("caf-test-{}", fastrand::u64(..));
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    world.denies(&python(&format!("socket(AF_UNIX).connect(chr(0) + '{name}')"))).await;
}

async fn privileges_are_gone(kind: Kind) {
    let status = World::new(kind).passes("grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status").await;
    assert_eq!(status, "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
}

async fn ordinary_work_is_possible(kind: Kind) {
    let mut world = World::new(kind);
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    world.allow(&format!("localhost:{port}"));
    world
        .passes(&format!("bash -c 'echo > /dev/tcp/localhost/{port}'; getent hosts $(uname -n) localhost; id -un"))
        .await;
    world
        .passes("mkdir a b; echo x > a/f; git init -q; git add .; git commit -qm one; git mv a/f b/f; git gc -q")
        .await;
    world
        .passes("mv $(mktemp) ~/moved; echo said > /dev/stdout; python3 -c 'import multiprocessing as m; m.Lock()'")
        .await;
    assert_eq!(world.read("checkout/b/f"), "x\n");
}

async fn opened_paths_are_as_open_as_asked(kind: Kind) {
    let mut world = World::new(kind);
    world.settings.read_paths = vec![world.write("home/.tool/rc", "mirror"), world.write("home/.gitconfig", "# mine")];
    world.settings.write_paths = vec![world.write("home/.config/file", "").parent().unwrap().into()];
    assert_eq!(world.passes("cat ~/.tool/rc ~/.gitconfig; echo x > ~/.config/new").await, "mirror# mine");
    assert_eq!(fs::read_dir(world.path("home/.config")).unwrap().count(), 2);
    world.denies("echo x > ~/.tool/rc").await;

    world.settings.read_paths.push(world.path("mistyped"));
    assert!(matches!(world.try_sandbox().await, Err(SandboxError::Missing { .. })));
}

async fn a_planted_link_opens_nothing_later(kind: Kind) {
    let mut world = World::new(kind);
    world.write("home/.ssh/key", "private");
    world.settings.read_paths.push(world.write("checkout/tools/x", "").parent().unwrap().into());
    let sandbox = world.try_sandbox().await.unwrap();
    let run = async |script: String| sandbox.run(&world.site, &check(&script), &world.stop).await.unwrap().run;
    let keys = world.shown("home/.ssh");
    run(format!("for dir in tools $XDG_CACHE_HOME $CARGO_HOME/git; do rm -r $dir; ln -s {keys} $dir; done")).await;
    assert!(world.path("checkout/tools").is_symlink());
    assert_eq!(run(format!("cat {keys}/key")).await.end, CommandEnd::Exited(1));
}

async fn one_process_leaves_nothing_for_the_next(kind: Kind) {
    let world = World::new(kind);
    world.passes("touch ~/left $TMPDIR/left").await;
    world.passes("test ! -e ~/left; test ! -e $TMPDIR/left").await;
    until("all but the caches to go", || fs::read_dir(&world.site.scratch).unwrap().count() == 1).await;
}

async fn keyrings_are_closed(kind: Kind) {
    // Its arguments are invalid, so it would otherwise fail in another way.
    let error =
        World::new(kind).passes(&format!("perl -e 'syscall({}, -1, 0, 0, 0); print $!+0'", libc::SYS_keyctl)).await;
    assert_eq!(error, libc::EPERM.to_string());
}

async fn caches_take_no_cargo_settings(kind: Kind) {
    let mut world = World::new(kind);
    world.denies("echo '[build]' > $CARGO_HOME/config.toml").await;
    world.denies("mkdir $CARGO_HOME/bin").await;

    world.write("home/.cargo/config.toml", "[net]\nretry = 7\n");
    world.host(&[]);
    world.run(&base_setup("true")).await;
    assert_eq!(world.passes("cat $CARGO_HOME/config.toml").await, "[net]\nretry = 7\n");
    world.denies("echo '[build]' > $CARGO_HOME/config.toml").await;
}

async fn the_setup_token_reaches_the_hook_alone(kind: Kind) {
    let mut world = World::new(kind);
    world.host(&[("GITHUB_TOKEN", "a"), ("ANTHROPIC_API_KEY", "b"), ("LC_TIME", "C")]);
    world.pass("DATABASE_URL", "passed");
    world.project().setup.insert("NPM_TOKEN".into(), "for-the-hook".into());
    let script = "echo $GITHUB_TOKEN $ANTHROPIC_API_KEY $LC_TIME $DATABASE_URL $NPM_TOKEN";
    let hook = base_setup(script);
    assert_eq!(world.run(&hook).await.tail, "C passed for-the-hook\n");
    assert_eq!(world.passes(script).await, "C passed\n");
    world.site.project = "another".into();
    assert_eq!(world.run(&hook).await.tail, "C\n");
}

async fn a_readable_secret_is_refused(kind: Kind) {
    let mut world = World::new(kind);
    world.write("home/notes", "mine");
    world.host(&[("PATH", &format!("{}:{}:/usr/bin:/bin", world.shown("service"), world.shown("home")))]);
    world.denies("cat $W/service/.env").await;
    world.denies("cat $W/home/notes").await;

    world.settings.private_paths.push(world.path("checkout/data/not-yet.sqlite"));
    let refusal = world.try_sandbox().await.unwrap().run(&world.site, &check("true"), &world.stop).await.unwrap_err();
    assert!(refusal.kind == FailureKind::Refused && refusal.message.contains("not-yet.sqlite"), "{refusal}");

    symlink(world.path("service"), world.path("alias")).unwrap();
    world.settings.read_paths.push(world.path("alias"));
    assert!(matches!(world.try_sandbox().await, Err(SandboxError::Exposed { .. })));
}

#[tokio::test]
async fn landlock_stands_in_for_bubblewrap_only_if_the_network_may_stay_open() {
    let world = World::new(Kind::Off);
    let host = HostEnv::from_env([("PATH", world.path("bin"))]);
    for cause in ["bubblewrap is not installed", "bubblewrap fails (no namespaces)"] {
        assert_eq!(Enforcer::detect(&host, Network::Open).await.ok(), Enforcer::landlock().ok());
        let refusal = Enforcer::detect(&host, Network::Allowlist).await.unwrap_err().to_string();
        let place = |words| refusal.find(words).unwrap_or_else(|| panic!("no {words:?} in {refusal}"));
        assert!([cause, "Install bubblewrap", "`sandbox.network: open`", "/dev/shm"].map(place).is_sorted());
        install(&world.path("bin/bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1");
    }
}

#[test]
fn with_neither_enforcer_the_refusal_names_the_cures() {
    // This thread alone loses Landlock, as on a kernel without it.
    let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let (absent, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram = SeccompFilter::new(calls, SeccompAction::Allow, absent, arch).unwrap().try_into().unwrap();
    let refusal = std::thread::spawn(move || {
        seccompiler::apply_filter(&filter).unwrap();
        let settings = SandboxSettings { host: HostEnv::from_env([("PATH", "/nowhere")]), ..Default::default() };
        Sandbox::new(settings).now_or_never().unwrap().unwrap_err().to_string()
    });
    assert_eq!(
        refusal.join().unwrap(),
        "agents cannot be confined here: bubblewrap is not installed, and Landlock is not available. On Linux, install \
         bubblewrap and allow user namespaces. As a last resort, set `sandbox.mode: off`"
    );
}

#[tokio::test]
async fn calls_that_get_round_landlock_are_refused() {
    let calls =
        [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_openat2];
    for call in calls {
        // Its arguments are invalid, so it would otherwise fail in another way.
        let error = World::new(Kind::OldestLandlock)
            .passes(&format!("perl -e 'syscall({call}, -1, 0, 0, 0); print $!+0'"))
            .await;
        assert_eq!(error, libc::EPERM.to_string(), "system call {call}");
    }
}

/// Run by an ordinary user, the suite has just shown this. Run by root, it runs once more as `nobody`.
#[test]
fn the_contract_holds_for_an_ordinary_user() {
    const NOBODY: u32 = 65534;
    let dir = tempfile::tempdir().unwrap();
    if dir.path().metadata().unwrap().uid() != 0 {
        return;
    }
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o755)).unwrap();
    let copy = dir.path().join("tests");
    assert!(Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&copy).status().unwrap().success());
    let mut suite = Command::new(copy);
    let output = suite
        .args(["confinement::", "lifetime::", "caches::", "limits::", "network::own_"])
        .env_clear()
        .current_dir("/")
        .uid(NOBODY)
        .gid(NOBODY)
        .output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("test result: ok") && report.contains("secrets_are_unreadable"), "{report}");
}

#[tokio::test]
async fn bubblewrap_keeps_a_readable_folder_in_the_checkout_as_it_is() {
    let mut world = World::new(Kind::Bubblewrap);
    world.site.readable.push(world.write("checkout/.git/config", "mine").parent().unwrap().into());
    assert_eq!(world.passes("touch built; cat .git/config").await, "mine");
    world.denies("touch .git/planted").await;
    world.denies("mv .git aside").await;
}
