//! Splits a stream into lines, in bounded memory.

/// A longer line is dropped whole, since cutting it could leave half a credential.
const LONGEST_LINE: usize = 8 << 20;

/// It emits each line without its line end, or `None` for a line that is too long.
#[derive(Default)]
pub(crate) struct Lines {
    /// The current line. It stops growing once it is too long.
    line: Vec<u8>,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], mut emit: impl FnMut(Option<&[u8]>)) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = part.strip_suffix(b"\n");
            if self.line.len() <= LONGEST_LINE {
                self.line.extend_from_slice(text.unwrap_or(part));
            }
            if text.is_some() {
                self.end_line(&mut emit);
            }
        }
    }

    /// The last line may have no line end.
    pub fn finish(mut self, emit: impl FnMut(Option<&[u8]>)) {
        if !self.line.is_empty() {
            self.end_line(emit);
        }
    }

    fn end_line(&mut self, mut emit: impl FnMut(Option<&[u8]>)) {
        emit((self.line.len() <= LONGEST_LINE).then_some(&self.line));
        self.line.clear();
    }
}
