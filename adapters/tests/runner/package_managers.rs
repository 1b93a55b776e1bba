//! Real package managers in the sandbox, on made-up registries behind a company's proxy. No host is listed.

use std::path::Path;
use std::process::Command;

use caf_fixtures::agents::install;
use caf_fixtures::internet::Internet;

use crate::network::{as_agent, behind_a_proxy};
use crate::world::{SYSTEM_PATH, World};

/// Fills the made-up internet's folder. Each registry has `ms`, `six` or `itoa`, which CAF fetches to find its download
/// host, and `greet`.
fn publish(internet: &Internet, script: &str) {
    let status = Command::new("sh").args(["-ec", script]).current_dir(&internet.folder).status();
    assert!(status.unwrap().success());
}

async fn assert_installs(world: &mut World, script: &str) {
    let seen = as_agent(world, &format!("{script} && echo installed")).await;
    assert!(seen.ends_with("installed\n"), "{seen}");
    assert_eq!(*world.refused.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn npm_adds_a_first_package() {
    let (mut world, internet) = behind_a_proxy(&[("npm_config_registry", "http://npm.test")]).await;
    let script = r#"mkdir npm.test files.test package
        for name in ms greet; do
            echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > package/package.json; tar czf files.test/$name.tgz package
            echo "{\"name\": \"$name\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": {\"1.0.0\":
                {\"name\": \"$name\", \"version\": \"1.0.0\", \"dist\": {\"tarball\": \"http://files.test/$name.tgz\"}}}}" > npm.test/$name
        done"#;
    publish(&internet, script);
    assert_installs(&mut world, "npm install --no-audit greet && test -d node_modules/greet").await;
    // The change's set-up has no proxy's variables, and a new sandbox has not asked the package managers yet.
    world.passes("rm -r node_modules; npm ci --no-audit --cache $TMPDIR/empty; test -d node_modules/greet").await;
}

#[tokio::test]
async fn pip_adds_a_first_package() {
    let settings = [("PIP_INDEX_URL", "http://pypi.test/simple"), ("PIP_TRUSTED_HOST", "pypi.test files.test")];
    let (mut world, internet) = behind_a_proxy(&settings).await;
    let script = r#"mkdir -p pypi.test/simple files.test
        for name in six greet; do
            wheel=$name-1-py3-none-any.whl about=$name-1.dist-info; mkdir $about; touch $name.py $about/RECORD
            printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1\n' $name > $about/METADATA
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $about/WHEEL
            python3 -m zipfile -c files.test/$wheel $name.py $about
            echo "<a href='http://files.test/$wheel'>$wheel</a>" > pypi.test/simple/$name
        done"#;
    publish(&internet, script);
    assert_installs(
        &mut world,
        "python3 -m venv .venv && .venv/bin/pip install greet && .venv/bin/python -c 'import greet'",
    )
    .await;
}

#[tokio::test]
async fn cargo_adds_a_first_package() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    let script = r#"mkdir -p crates.test/it/oa crates.test/gr/ee files.test
        echo '{"dl": "http://files.test/{crate}"}' > crates.test/config.json
        for name in itoa greet; do
            mkdir -p $name-1.0.0/src; touch $name-1.0.0/src/lib.rs
            printf '[package]\nname = "%s"\nversion = "1.0.0"\n' $name > $name-1.0.0/Cargo.toml; tar czf files.test/$name $name-1.0.0
            echo "{\"name\":\"$name\",\"vers\":\"1.0.0\",\"deps\":[],\"features\":{},\"cksum\":\"$(sha256sum files.test/$name | cut -c-64)\"}" \
                > crates.test/$(echo $name | sed -E 's,(..)(..).*,\1/\2/&,')
        done"#;
    publish(&internet, script);
    world.write(
        "home/.cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'ours'\n[registries.ours]\nindex = 'sparse+http://crates.test/'",
    );
    let (tools, proxy) = (Path::new(env!("CARGO")).parent().unwrap(), internet.proxy_url());
    world.host(&[
        ("PATH", &format!("{}:{SYSTEM_PATH}", tools.display())),
        ("HTTP_PROXY", &proxy),
        ("HTTPS_PROXY", &proxy),
    ]);
    assert_installs(&mut world, "cargo init --lib --vcs none --name shop && cargo add greet && cargo fetch").await;
}

#[tokio::test]
async fn a_default_registry_is_found_by_asking_its_package_manager() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    install(&world.path("bin/go"), "#!/bin/sh\ncurl -fsS modules.test sums.test");
    let (path, proxy) = (format!("{}:{SYSTEM_PATH}", world.shown("bin")), internet.proxy_url());
    world.host(&[("PATH", &path), ("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy)]);
    assert_installs(&mut world, "go get example.test/greet").await;
}
