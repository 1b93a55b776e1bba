//! The controls, as rows to click, and the tunnel's route.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Button, Canvas, button, inert};
use super::header::process;
use super::text::shortened;
use super::theme::{ACCENT, BAD, BOLD, FAINT, GOOD, faint, styled};
use crate::Service;
use crate::command::{Command, Target};
use crate::panel::Panel;

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let framed = canvas.frame(area, FAINT);
    canvas.line(framed.top, " Controls ");
    let service = |service| {
        let (sign, state) = process(panel, service);
        control(Command::Toggle(Target::One(service)), [sign, format!(" {service} ").into(), state])
    };
    let processes =
        Service::ALL.map(service).into_iter().chain([control(Command::Toggle(Target::All), ["  all".into()])]);
    let more = if panel.failed.next.is_some() { "+" } else { "" };
    let failed = (!panel.failed.runs.is_empty()).then(|| styled(format!(" {}{more}", panel.failed.runs.len()), BAD));
    let groups = [
        processes.collect(),
        vec![
            control(Command::Restart, [format!("restart {}", panel.target).into()]),
            control(Command::Kill, [format!("kill {}", panel.target).into()]),
            control(Command::NextTarget, ["next target".into()]),
        ],
        vec![
            control(Command::FailedRuns, ["failed runs".into()].into_iter().chain(failed)),
            control(Command::Help, ["help".into()]),
        ],
        route(panel, framed.inside.width.into()),
    ];
    let is_roomy = groups.iter().map(|group| group.len() + 1).sum::<usize>() <= usize::from(framed.inside.height) + 1;
    canvas.column(
        framed.inside,
        groups.into_iter().flat_map(|group| group.into_iter().chain(is_roomy.then(|| inert("")))),
    );
}

fn control(command: Command, label: impl IntoIterator<Item = Span<'static>>) -> Button {
    button(Vec::from_iter([styled(format!("{:4}", command.key()), ACCENT)].into_iter().chain(label)), command)
}

fn route(panel: &Panel, width: usize) -> Vec<Button> {
    let bare = |url: &str, width| shortened(url.split_once("://").map_or(url, |(_, rest)| rest), width);
    let Some(url) = &panel.setup.public_url else {
        return vec![inert(styled("Tunnel", BOLD)), inert(faint("TUNNEL_URL is not set"))];
    };
    let reach = match panel.health.tunnel {
        Some(true) => styled("reachable", GOOD),
        Some(false) if panel.processes.state(Service::Tunnel).is_alive() => styled("unreachable", BAD),
        Some(false) => faint("unreachable"),
        None => faint("…"),
    };
    vec![
        inert(vec![styled("Tunnel ", BOLD), reach]),
        inert(bare(url, width)),
        inert(faint(format!("→ {}", bare(&panel.setup.tunnel_target, width - 2)))),
    ]
}
