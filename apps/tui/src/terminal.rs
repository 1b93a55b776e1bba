//! The real terminal: entering raw mode, reading input, and restoring it.

use std::io::{self, BufWriter, Stdout, stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use ratatui::crossterm::style::{Print, ResetColor};
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::draw;
use crate::panel::{Panel, Request};

/// Clicks and the wheel only. crossterm's own command also reports each move, which would wake us for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// Holds a whole frame, so that the terminal never shows half of one.
const FRAME_BYTES: usize = 128 * 1024;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in raw mode. Dropping it restores the terminal.
pub struct Screen {
    /// Never dropped, because `Terminal`'s drop panics after a hangup.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    events: UnboundedReceiver<io::Result<Event>>,
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, stdout())))?;
        let (sender, events) = unbounded_channel();
        let screen = Self { terminal: ManuallyDrop::new(terminal), events };
        // A panic in any thread is printed on the ordinary screen, and ends the panel.
        let (report, alarm) = (panic::take_hook(), sender.clone());
        panic::set_hook(Box::new(move |panic| {
            give_back();
            let _ = alarm.send(Err(io::Error::other("a part of it has crashed")));
            report(panic);
        }));
        enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        // Without bracketed paste, each pasted letter would be a command.
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON))?;
        thread::Builder::new().name("input".into()).spawn(move || while sender.send(event::read()).is_ok() {})?;
        Ok(screen)
    }

    pub fn show(&mut self, panel: &mut Panel) -> io::Result<()> {
        if !IS_TAKEN.load(Ordering::SeqCst) {
            return Ok(());
        }
        match panel.request.take() {
            Some(Request::Copy(text)) => execute!(stdout(), Print(format!("\x1b]52;c;{}\x07", STANDARD.encode(text))))?,
            Some(Request::Repaint) => self.terminal.size().and_then(|size| self.terminal.resize(size.into()))?,
            None => {}
        }
        self.terminal.draw(|frame| panel.targets = draw::screen(panel, frame)).map(drop)
    }

    /// All pending input, so that a held key causes one redraw rather than one for each repeat.
    pub async fn events(&mut self) -> io::Result<Vec<Event>> {
        let mut events = Vec::new();
        self.events.recv_many(&mut events, 1024).await;
        events.into_iter().collect()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Restores the terminal. Errors are ignored, since they mean that the terminal is gone.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(stdout(), Print(MOUSE_OFF), DisableBracketedPaste, ResetColor, LeaveAlternateScreen, Show);
        let _ = disable_raw_mode();
    }
}
