//! Real projects install from local packages, build and test under the defaults.

use std::os::unix::fs::symlink;

use caf_adapters::sandbox::HostEnv;
use caf_fixtures::agents::install;
use caf_ports::CommandRunner;

use crate::world::{Kind, SYSTEM_PATH, World};

for_each_enforcer!(
    an_npm_project,
    a_cargo_project,
    a_python_project,
    a_toolchain_in_the_home,
    toolchains_behind_links,
    tools_that_start
);

/// With the toolchains of whoever runs the tests, which are mostly in their home.
fn developer(kind: Kind) -> World {
    let mut world = World::new(kind);
    world.settings.host = HostEnv::from_env(std::env::vars_os());
    world
}

async fn an_npm_project(kind: Kind) {
    let world = developer(kind);
    world.write("checkout/sum/package.json", r#"{"name": "sum", "version": "1.0.0"}"#);
    world.write("checkout/sum/index.js", "module.exports = (a, b) => a + b");
    let scripts = r#"{"build": "cp check.js built.test.js", "test": "node --test built.test.js"}"#;
    world.write("checkout/package.json", &format!(r#"{{"name": "app", "scripts": {scripts}}}"#));
    world.write("checkout/check.js", "require('assert').equal(require('sum')(1, 2), 3)");
    world.passes("npm pack ./sum; npm install --offline --no-audit ./sum-1.0.0.tgz; npm run build; npm test").await;
    world.passes("test -d $XDG_CACHE_HOME/../npm/_cacache").await;
}

async fn a_cargo_project(kind: Kind) {
    let world = developer(kind);
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    world.write("checkout/sum/Cargo.toml", &package("sum"));
    world.write("checkout/sum/src/lib.rs", "pub fn sum(a: u8, b: u8) -> u8 { a + b }");
    let dependency = format!("[dependencies]\nsum.git = 'file://{}'\n", world.shown("checkout/sum"));
    world.write("checkout/app/Cargo.toml", &(package("app") + &dependency));
    world.write("checkout/app/src/lib.rs", "#[test] fn adds() { assert_eq!(sum::sum(1, 2), 3) }");
    let first = world.passes("cd sum; git init -q; git add .; git commit -qm sum; cd ../app; cargo test --lib").await;
    assert!(first.contains("1 passed") && !first.contains("warning"), "{first}");
    let again = world.passes("rm -rf sum; cd app; cargo test --lib --offline").await;
    assert!(again.contains("1 passed") && !again.contains("Compiling"), "{again}");
}

async fn a_python_project(kind: Kind) {
    let world = developer(kind);
    let info = "checkout/wheel/adder-1.0.dist-info";
    world.write("checkout/wheel/adder.py", "def add(a, b): return a + b");
    world.write(&format!("{info}/METADATA"), "Metadata-Version: 2.1\nName: adder\nVersion: 1.0\n");
    world.write(&format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    world.write(&format!("{info}/RECORD"), "");
    let test = "import adder, unittest\nclass Adds(unittest.TestCase):\n  def test(self): assert adder.add(1, 2) == 3";
    world.write("checkout/test_adder.py", test);
    world.passes("cd wheel; python3 -m zipfile -c ../adder-1.0-py3-none-any.whl *; cd ..; python3 -m venv .venv").await;
    let output = world.passes(".venv/bin/pip install --no-index *.whl; .venv/bin/python -m unittest").await;
    assert!(output.contains("Ran 1 test"), "{output}");
}

/// Laid out as nvm and pyenv do it, whatever the machine itself has.
async fn a_toolchain_in_the_home(kind: Kind) {
    let mut world = World::new(kind);
    install(&world.path("home/node/lib/cli"), "#!/bin/sh\necho linked");
    install(&world.path("home/.pyenv/versions/3/tool"), "#!/bin/sh\necho shimmed");
    install(&world.path("home/.pyenv/shims/shim"), "#!/bin/sh\nexec $PYENV_ROOT/versions/3/tool");
    install(&world.path("home/node/bin/keep"), "");
    symlink("../lib/cli", world.path("home/node/bin/tool")).unwrap();
    symlink("node", world.path("home/current")).unwrap();
    world.write("home/node/share/keyring", "secret");
    let path = format!(".:{}:{}:{SYSTEM_PATH}", world.shown("home/current/bin"), world.shown("home/.pyenv/shims"));
    world.host(&[("PATH", &path)]);
    install(&world.path("checkout/tool"), "#!/bin/sh\necho planted");
    assert_eq!(world.passes("tool; shim").await, "linked\nshimmed\n");
    world.denies("cat $W/home/node/share/keyring").await;
    world.denies("touch $W/home/node/bin/planted").await;
}

/// Laid out as conda's Go, a virtual environment and npm's global packages are.
async fn toolchains_behind_links(kind: Kind) {
    let mut world = World::new(kind);
    let beside = |file: &str| format!("#!/bin/sh\ncat $(dirname $(realpath $0))/../{file}");
    for (program, needed) in [
        ("conda/go/bin/go", "pkg/tool/compile"),
        ("js/lib/node_modules/pnpm/bin/pnpm", "dist/main"),
        ("python/bin/python3", "lib/os"),
    ] {
        install(&world.path(program), &beside(needed));
        world.write(&format!("{}/{needed}", program.rsplit_once("/bin/").unwrap().0), &format!("{needed} "));
    }
    install(&world.path("venv/bin/poetry"), &format!("#!/bin/sh\nexec {}", world.shown("venv/bin/python")));
    install(&world.path("home/bin/mine"), "#!/bin/sh\necho mine");
    let secrets = ["conda/.condarc", "venv/pip.conf", "js/etc/npmrc", "home/lib/notes", "home/.netrc"];
    for file in secrets.into_iter().chain(["venv/pyvenv.cfg", "conda/bin/other", "tools/other"]) {
        world.write(file, "");
    }
    for (link, target) in [
        ("conda/bin/go", "../go/bin/go"),
        ("venv/bin/python", "../../python/bin/python3"),
        ("tools/go", "../conda/bin/go"),
        ("tools/poetry", "../venv/bin/poetry"),
        ("tools/pnpm", "../js/lib/node_modules/pnpm/bin/pnpm"),
        ("tools/mine", "../home/bin/mine"),
        ("tools/no-program", "../home/.netrc"),
        ("tools/home", "../home"),
    ] {
        symlink(target, world.path(link)).unwrap();
    }
    world.host(&[("PATH", &format!("{}:{SYSTEM_PATH}", world.shown("tools")))]);
    assert_eq!(world.passes("go; pnpm; poetry; mine").await, "pkg/tool/compile dist/main lib/os mine\n");
    for secret in secrets {
        world.denies(&format!("cat $W/{secret}")).await;
    }
}

async fn tools_that_start(kind: Kind) {
    let mut world = World::new(kind);
    let python = |path: &str, version: &str| install(&world.path(path), &format!("#!/bin/sh\necho {version} $3"));
    python("bin/python3", "3.90.1");
    python("bin/python3.91", "3.91.0");
    python("bin/python3.92", "3.92.7");
    python("home/.pyenv/versions/3.92.7/bin/python3", "3.92.7");
    python("home/.local/share/uv/python/cpython-3.93/bin/python3", "3.93.2");
    install(&world.path("bin/python3.94"), "#!/bin/sh\necho 'pyenv: python3.94: command not found' >&2; exit 127");
    world.write("bin/notes", "");
    world.host(&[("PATH", &world.shown("bin"))]);

    let tools = world.try_sandbox().await.unwrap().tools().await;
    assert_eq!(Vec::from_iter(tools.programs), ["python3", "python3.91", "python3.92", "python3.94"]);
    let found: Vec<_> = tools.pythons.into_iter().map(|python| (python.version, python.program)).collect();
    let expected = [
        ([3, 90, 1], "python3".into()),
        ([3, 93, 2], world.shown("home/.local/share/uv/python/cpython-3.93/bin/python3")),
        ([3, 92, 7], world.shown("home/.pyenv/versions/3.92.7/bin/python3")),
        ([3, 91, 0], "python3.91".into()),
    ];
    assert_eq!(found, expected);
}
