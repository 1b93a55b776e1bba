//! CAF's terminal panel: the runs as the dashboard shows them, and the processes that a person starts from it.
//!
//! It reads through a [`Monitor`](caf_ports::Monitor), and reaches all else through a [`Host`].

mod command;
mod draw;
mod feed;
mod host;
mod logs;
mod panel;
mod supervisor;
mod terminal;
#[cfg(test)]
mod tests;
mod transcript;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use host::*;
use panel::Panel;
use terminal::Screen;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep_until};

/// However fast a child writes, its lines are drawn no more often than this.
const LOG_FRAME: Duration = Duration::from_millis(50);

/// Takes the terminal over until the person quits, and gives it back even after a panic. What the panel started has
/// ended on return.
///
/// The first of `signals` quits too, and the second kills what has not yet stopped.
pub async fn run(host: Arc<dyn Host>, mut signals: Receiver<()>) -> io::Result<()> {
    let mut screen = Screen::take()?;
    let mut panel = Panel::open(host);
    let mut was_signalled = false;
    let shown: io::Result<()> = async {
        while !panel.is_done() {
            screen.show(&mut panel)?;
            let next_frame = Instant::now() + LOG_FRAME;
            let log = panel.drawer.log.clone();
            tokio::select! {
                biased;
                events = screen.events() => events?.into_iter().for_each(|event| panel.take_input(event)),
                Some(()) = signals.recv() => panel.quit(std::mem::replace(&mut was_signalled, true)),
                () = panel.changed() => {}
                () = async { sleep_until(next_frame).await; log.grown().await } => {}
            }
        }
        Ok(())
    }
    .await;
    drop(screen);
    // Let a worker release its runs before we exit, even though the screen is gone.
    panel.quit(false);
    while !panel.is_done() {
        tokio::select! {
            Some(()) = signals.recv() => panel.quit(std::mem::replace(&mut was_signalled, true)),
            () = panel.changed() => {}
        }
    }
    shown
}
