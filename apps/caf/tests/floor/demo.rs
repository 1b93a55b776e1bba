//! The scripted demo, and what every mode shares: controls, themes, sizes and the login.

use caf_fixtures::browser::{Preferences, key};
use serde_json::json;

use crate::visit::Visit;

/// Notes each file that leaves a desk, and who holds it.
const WATCH_WALKS: &str = "(window.walks = new Set(), new MutationObserver(() => {
    for (const walker of document.querySelectorAll('.figure[data-walk=there]'))
        walks.add(`${walker.dataset.seat} ${walker.querySelector('.parcel-name').textContent}`);
}).observe(office, {subtree: true, attributeFilter: ['transform']}))";

/// Whether the run or the picture changes in the next two seconds.
const MOVES: &str = "(async () => {
    const look = () => progress.textContent + document.getAnimations()
        .filter(it => it instanceof CSSAnimation && it.playState === 'running').length;
    const before = progress.textContent + 0;
    await new Promise(resolve => setTimeout(resolve, 2000));
    return look() !== before;
})()";

#[tokio::test]
async fn the_demo_plays_a_ticket_through_and_asks_the_server_for_no_data() {
    let visit = Visit::start().await;
    visit.floor("?demo=1").await;
    visit.press(" ").await;
    visit.eval(WATCH_WALKS).await;
    visit.seek("1").await;
    visit.press(" 4").await;
    visit.wait_until("walks.has('planner requirements.md')").await;

    let walks = visit.eval("[...walks]").await;
    for walk in ["planner tasks.md", "qa validate-report.md", "reviewer review-notes.md"] {
        assert!(walks.as_array().unwrap().contains(&json!(walk)), "no {walk} in {walks}");
    }
    assert_eq!(visit.texts(".totals dd").await, ["2", "$4.48", "$2.24"]);
    let asked =
        "performance.getEntriesByType('resource').map(it => it.name).filter(name => !/\\.(js|css|svg)$/.test(name))";
    assert_eq!(visit.eval(asked).await, json!([]));
    visit.assert_quiet_console().await;
}

#[tokio::test]
async fn the_keyboard_pauses_and_sets_the_speed() {
    let visit = Visit::start().await;
    visit.floor("?demo=1").await;
    assert_eq!(visit.eval(MOVES).await, true);
    visit.press("4 ").await;
    visit.wait_for_text("#pause", "Play").await;
    assert_eq!(visit.texts("#speeds [aria-pressed=true]").await, ["4×"]);
    assert_eq!(visit.eval(MOVES).await, false);

    let mut reached = Vec::new();
    while reached.last() != Some(&json!("Play")) && reached.len() < 20 {
        visit.press(key::TAB).await;
        reached.push(visit.eval("document.activeElement.ariaLabel ?? document.activeElement.textContent").await);
    }
    assert!(
        reached.ends_with(&["Live", "Replay", "Demo", "Demo to play", "Play"].map(|name| json!(name))),
        "{reached:?}"
    );
    visit.press(" ").await;
    visit.wait_for_text("#pause", "Pause").await;
}

#[tokio::test]
async fn the_second_demo_can_be_chosen_and_the_dashboards_keys_work() {
    let visit = Visit::start().await;
    visit.prefer(Preferences { reduced_motion: true, ..Preferences::default() }).await;
    visit.floor("?demo=1").await;
    visit.wait_for("#demo").await;
    visit.eval("demo.focus()").await;
    visit.press(key::DOWN).await;
    visit.wait_for_text("#ticket", "SHOP-143").await;
    assert_eq!(visit.eval("location.search").await, "?demo=2");

    visit.eval("demo.blur()").await;
    visit.press("?").await;
    visit.wait_for_text("dialog", "Pause and play").await;
    visit.picture("demo-keys").await;
    visit.press(&format!("{}gr", key::ESCAPE)).await;
    visit.wait_until("location.pathname === '/dashboard/runs'").await;
}

#[tokio::test]
async fn reduced_motion_starts_paused_and_plays_with_nothing_moving() {
    let visit = Visit::start().await;
    visit.prefer(Preferences { reduced_motion: true, ..Preferences::default() }).await;
    visit.floor("?demo=1").await;
    visit.wait_for_text("#pause", "Play").await;
    assert_eq!(visit.text("#title").await, "Export orders as CSV");
    assert_eq!(visit.eval(MOVES).await, false);

    visit.eval(WATCH_WALKS).await;
    visit.press("4 ").await;
    visit.wait_for_text("#feed", "Planner took tasks.md to Frontend").await;
    assert_eq!(visit.eval("[walks.size, document.getAnimations().length]").await, json!([0, 0]));
}

#[tokio::test]
async fn the_theme_follows_the_system_until_one_is_chosen() {
    const WALL: &str = "getComputedStyle(document.querySelector('.room rect')).fill";
    let visit = Visit::start().await;
    visit.floor("?demo=1").await;
    let by_day = visit.eval(WALL).await;
    visit.prefer(Preferences { dark: true, ..Preferences::default() }).await;
    assert_ne!(visit.eval(WALL).await, by_day);
    visit.picture("demo-dark").await;

    visit.click("[data-theme-toggle]").await;
    visit.floor("?demo=1").await;
    assert_eq!(visit.eval(WALL).await, by_day);
}

#[tokio::test]
async fn every_desk_is_in_the_picture_at_every_width() {
    const DESKS_IN_VIEW: &str = "[...document.querySelectorAll('.desk')].filter(desk => {
        const [it, frame] = [desk, office].map(node => node.getBoundingClientRect());
        return it.width > 100 && it.left >= frame.left && it.right <= frame.right && it.bottom <= frame.bottom;
    }).length";
    let visit = Visit::start().await;
    visit.floor("?demo=1").await;
    visit.press(" ").await;
    visit.seek("12").await;
    for (width, height) in [(1920, 1080), (1280, 680), (820, 1180), (390, 1900), (320, 640)] {
        visit.resize(width, height).await;
        visit.wait_until(&format!("{DESKS_IN_VIEW} === 8")).await;
        visit.assert_fits_its_window().await;
        visit.picture(&format!("demo-{width}")).await;
    }
}

#[tokio::test]
async fn the_floor_can_be_the_first_page_and_logs_out() {
    let visit = Visit::start().await;
    visit.open(&visit.shop.url("/dashboard?demo=1")).await;
    visit.wait_for_text("#ticket", "SHOP-142").await;
    visit.assert_quiet_console().await;
    assert_eq!(visit.texts(".topbar nav a").await, ["Runs", "Totals", "Agent Floor"]);

    visit.click("#log-out").await;
    visit.wait_until("location.pathname === '/dashboard/login'").await;
    visit.floor("").await;
    assert_eq!(visit.eval("location.pathname").await, "/dashboard/login");
}
