use serde::{Deserialize, Serialize};

use super::{Failure, Issue};

/// One of a ticket's images or files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    /// What the ticket calls it. Untrusted, and no path.
    pub name: String,
    /// `Err` is a clause that says why it was not fetched.
    pub bytes: Result<Vec<u8>, String>,
}

/// Where a ticket's attachments are fetched from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttachmentSource {
    pub issue: Issue,
    pub description: String,
}

/// What became of an attachment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredAttachment {
    pub name: String,
    /// Its file's name in [`Attachment::FOLDER`], or a clause that says why it was skipped.
    pub file: Result<String, String>,
}

impl Attachment {
    pub const MAX_BYTES: usize = 10 << 20;
    /// A ticket's further attachments are not fetched.
    pub const MAX_COUNT: usize = 10;
    /// From the checkout's root. Nothing in `.git` can be committed.
    pub const FOLDER: &str = ".git/attachments/";

    /// A placeholder for a ticket whose attachments cannot be listed.
    pub fn unlisted(failure: Failure) -> Self {
        Self { name: "(all of them)".into(), bytes: Err(failure.message) }
    }

    /// Picks a file name for the ticket's `number`th attachment. The type comes from its bytes, not from its name.
    pub fn file(&self, number: usize) -> StoredAttachment {
        let extension = self.bytes.as_deref().map_err(String::clone).and_then(|bytes| match bytes {
            [0x89, b'P', b'N', b'G', ..] => Ok("png"),
            [0xff, 0xd8, 0xff, ..] => Ok("jpg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Ok("gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Ok("webp"),
            [b'%', b'P', b'D', b'F', b'-', ..] => Ok("pdf"),
            text if !text.contains(&0) && str::from_utf8(text).is_ok() => Ok("txt"),
            _ => Err("it is neither an image, a PDF nor UTF-8 text".into()),
        });
        StoredAttachment {
            name: self.name.chars().take(200).collect(),
            file: extension.map(|extension| format!("{number}.{extension}")),
        }
    }
}
