//! The desktop's clipboard and browser.

use std::env::{var_os, vars_os};
use std::time::Duration;

use caf_adapters::launcher::{Launch, locate};

/// The variable that must be set for a helper to work, then its program and arguments.
type Helper = (&'static str, &'static str, &'static [&'static str]);

const CLIPBOARDS: &[Helper] = &[
    #[cfg(target_os = "macos")]
    ("HOME", "pbcopy", &[]),
    ("WAYLAND_DISPLAY", "wl-copy", &[]),
    ("DISPLAY", "xclip", &["-selection", "clipboard"]),
    ("DISPLAY", "xsel", &["--clipboard", "--input"]),
    // By default, tmux does not forward a program's own clipboard request to the terminal.
    ("TMUX", "tmux", &["load-buffer", "-w", "-"]),
];

const BROWSERS: &[Helper] = &[
    #[cfg(target_os = "macos")]
    ("HOME", "open", &[]),
    ("WAYLAND_DISPLAY", "xdg-open", &[]),
    ("DISPLAY", "xdg-open", &[]),
];

/// Detaches the helper from our process group and pipes, since a browser or a clipboard's owner must outlive us.
const DETACHED: &str =
    if cfg!(target_os = "linux") { r#"exec setsid -f "$@" >/dev/null 2>&1"# } else { r#"exec "$@""# };
const TIME_LIMIT: Duration = Duration::from_secs(5);

pub async fn copy(text: &str) -> bool {
    succeeds(first_present(CLIPBOARDS).map(|helper| helper.stdin(text))).await
}

pub async fn browse(url: &str) -> bool {
    succeeds(first_present(BROWSERS).map(|helper| helper.arg(url))).await
}

fn first_present(helpers: &[Helper]) -> Option<Launch> {
    helpers.iter().find_map(|(variable, program, arguments)| {
        var_os(variable).filter(|value| !value.is_empty())?;
        let program = locate(program, var_os("PATH")?, ".".as_ref()).ok()?;
        Some(
            Launch::new("/bin/sh", TIME_LIMIT)
                .args(["-c", DETACHED, "sh"])
                .arg(program)
                .args(*arguments)
                .envs(vars_os()),
        )
    })
}

async fn succeeds(helper: Option<Launch>) -> bool {
    let Some(helper) = helper else { return false };
    helper.output(4096).await.is_ok_and(|output| output.end.is_success())
}
