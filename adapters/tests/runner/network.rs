//! A process's own network. Every host is made up, and served by the test itself.

use std::net::TcpListener;

use caf_domain::{CommandEnd, CommandOutput};
use caf_fixtures::agents::Turn;
use caf_fixtures::internet::{Internet, PROXY_PASSWORD};

use crate::agents::play;
use crate::world::{Kind, World, base_setup, check};

/// A world behind the proxy of a made-up internet, which keeps even the package managers away from the real one.
pub async fn behind_a_proxy(variables: &[(&str, &str)]) -> (World, Internet) {
    let (mut world, internet) = (World::new(Kind::Bubblewrap), Internet::start().await);
    let (proxy, direct) = (internet.proxy_url(), internet.direct.ip().to_string());
    world.host(&[&[("HTTP_PROXY", &*proxy), ("https_proxy", &proxy), ("NO_PROXY", &direct)], variables].concat());
    (world, internet)
}

/// What `script` prints as an agent's command, which has the proxy's variables.
pub async fn as_agent(world: &mut World, script: &str) -> String {
    play(world, Turn::sh(format!("({script}) > $TMPDIR/seen 2>&1; cp $TMPDIR/seen seen"))).await;
    world.read("checkout/seen")
}

async fn fails(world: &World, script: &str) -> CommandOutput {
    let output = world.output(&check(script)).await;
    assert!(matches!(output.run.end, CommandEnd::Exited(1..)), "{script} passed: {}", output.run.tail);
    output
}

#[tokio::test]
async fn own_servers_work_and_meet_no_other_processs() {
    let world = World::new(Kind::Bubblewrap);
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = outside.local_addr().unwrap().port();
    fails(&world, &format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'")).await;
    let serve = format!("echo mine > page; python3 -m http.server {port} > /dev/null 2>&1 &");
    let fetch = format!(
        "curl -s --retry 50 --retry-delay 1 --retry-connrefused localhost:{port}/page app.localhost:{port}/page"
    );
    assert_eq!(world.passes(&format!("{serve} {fetch}")).await, "mine\nmine\n");
}

#[tokio::test]
async fn a_headless_browser_works_with_a_server_of_its_own() {
    let (mut world, _internet) = behind_a_proxy(&[]).await;
    world.write("checkout/index.html", "<script>document.write('six times seven is ' + 6 * 7)</script>");
    let script = "python3 -m http.server 8000 > /dev/null 2>&1 &
        curl -s --retry 50 --retry-delay 1 --retry-connrefused -o /dev/null localhost:8000
        chromium --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom http://localhost:8000 2> /dev/null";
    assert!(world.passes(script).await.contains("six times seven is 42"));
    assert!(as_agent(&mut world, script).await.contains("six times seven is 42"));
}

#[tokio::test]
async fn only_listed_hosts_are_reached_with_or_without_the_proxys_variables() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    ["docs.test", "*.cdn.test", "db.test:5432"].into_iter().for_each(|rule| world.allow(rule));
    let allowed = "curl -sS docs.test DOCS.test.:443 eu.cdn.test db.test:5432 | tr A-Z a-z";
    let reached = world.passes(allowed).await;
    assert_eq!(
        reached.replace(".\n", "\n"),
        "this is docs.test\nthis is docs.test\nthis is eu.cdn.test\nthis is db.test\n"
    );
    assert_eq!(as_agent(&mut world, allowed).await.lines().filter(|line| line.starts_with("this is")).count(), 4);
    assert_eq!(as_agent(&mut world, "curl -sSp docs.test:8443").await, "this is docs.test\n");

    let output = fails(&world, "curl -s other.test || curl -s cdn.test || curl -s db.test").await;
    assert_eq!(output.refused, ["other.test", "cdn.test"]);
    assert!(output.run.tail.contains("`other.test`, `cdn.test`. To allow a host, add it to `sandbox.allowHosts`"));
    let said = as_agent(&mut world, "curl -s other.test; curl -s https://notdocs.test; curl -s db.test:22").await;
    assert!(said.contains("`other.test`") && said.contains("sandbox.allowHosts"), "{said}");
    assert_eq!(*world.refused.lock().unwrap(), ["other.test", "notdocs.test", "db.test:22"]);
    assert!(!internet.was_asked_for("other.test") && !internet.was_asked_for("notdocs.test"));
}

#[tokio::test]
async fn a_listed_address_is_reached_as_plain_tcp() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    let fetch = format!("curl -sS --noproxy '*' {}", internet.direct);
    fails(&world, &fetch).await;
    world.allow(&internet.direct.to_string());
    assert_eq!(world.passes(&fetch).await, format!("this is {}\n", internet.direct.ip()));
}

#[tokio::test]
async fn a_name_for_loopback_is_refused_unless_its_address_is_listed() {
    let (mut world, _internet) = behind_a_proxy(&[]).await;
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    service.set_nonblocking(true).unwrap();
    let port = service.local_addr().unwrap().port();
    // The resolver reads this name as 127.0.0.1, with no name server.
    world.allow("0x7f.1");
    let connect = |host: &str| {
        format!(
            r#"bash -c 'exec 3<> /dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf "CONNECT {host}:{port} HTTP/1.1\r\n\r\n" >&3; head -c 12 <&3'"#
        )
    };
    assert_eq!(as_agent(&mut world, &connect("0x7f.1")).await, "HTTP/1.1 403");
    for host in ["0x7f.1", "localhost", "0.0.0.0", "[::ffff:127.0.0.1]"] {
        assert_eq!(world.run(&base_setup(&connect(host))).await.tail, "HTTP/1.1 403", "{host}");
    }
    assert!(service.accept().is_err());
    assert_eq!(*world.refused.lock().unwrap(), [format!("127.0.0.1:{port}")]);

    world.allow(&format!("127.0.0.1:{port}"));
    assert_eq!(as_agent(&mut world, &connect("0x7f.1")).await, "HTTP/1.1 200");
}

#[tokio::test]
async fn an_allowed_host_is_no_way_to_another_at_its_address() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    world.allow("registry.test");
    let ways = "for way in -s -p --noproxy\\ *; do curl $way -s -H 'host: other.test' registry.test; done";
    assert_eq!(as_agent(&mut world, &format!("set -f; {ways}")).await, "this is registry.test\n".repeat(3));
    let output = fails(&world, "curl -s --connect-to other.test:443:registry.test:443 https://other.test").await;
    assert_eq!(output.refused, ["other.test"]);
    assert!(!internet.was_asked_for("other.test"));
    // The made-up site has no TLS, but the handshake reaches it.
    assert!(fails(&world, "curl -s https://registry.test").await.refused.is_empty());
}

#[tokio::test]
async fn what_the_bases_setup_reaches_is_open_to_the_project_from_then_on() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    let fetch = format!("curl -fsS registry.test:8081 {}", internet.direct);
    fails(&world, &fetch).await;
    fails(&world, &fetch).await;
    assert_eq!(world.run(&base_setup(&fetch)).await.end, CommandEnd::Exited(0));
    assert_eq!(world.passes(&fetch).await.lines().count(), 2);
    assert_eq!(as_agent(&mut world, &fetch).await.matches("this is").count(), 2);

    world.site.caches = world.path("another-project");
    fails(&world, &fetch).await;
}

#[tokio::test]
async fn a_host_that_is_taken_off_the_list_is_closed_again() {
    let (mut world, _internet) = behind_a_proxy(&[]).await;
    world.allow("docs.test");
    world.run(&base_setup("curl docs.test")).await;
    world.project().allow_hosts.clear();
    assert_eq!(fails(&world, "curl docs.test").await.refused, ["docs.test"]);
}

#[tokio::test]
async fn the_companys_proxy_and_its_password_stay_outside() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    assert!(!as_agent(&mut world, "env").await.contains(PROXY_PASSWORD));

    // Here the sites' own address stands for a proxy on another machine, which cargo and the set-up use by themselves.
    let (proxy, direct) = (format!("http://{}", internet.direct), internet.direct.ip().to_string());
    world.write("home/.cargo/config.toml", &format!("[http]\nproxy = '{proxy}'"));
    world.host(&[("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", &direct)]);
    assert_eq!(world.run(&base_setup(&format!("curl -f {proxy}"))).await.end, CommandEnd::Exited(0));
    fails(&world, &format!("curl -f {proxy}")).await;
}

#[tokio::test]
async fn a_mirror_on_loopback_is_refused_by_name_until_it_is_listed() {
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (world, _internet) =
        behind_a_proxy(&[("npm_config_registry", &format!("http://localhost:{}", mirror.port()))]).await;
    assert_eq!(world.output(&base_setup("curl $npm_config_registry")).await.refused, [mirror.to_string()]);
}

#[tokio::test]
async fn with_an_open_network_the_machines_own_services_are_reached() {
    let (mut world, internet) = behind_a_proxy(&[]).await;
    world.settings.network = caf_adapters::sandbox::Network::Open;
    assert_eq!(
        world.passes(&format!("curl -s {}; curl -sx $HTTP_PROXY any.test", internet.direct)).await.lines().count(),
        2
    );
}
