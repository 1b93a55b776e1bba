use std::fmt;
use std::sync::Arc;

use imagesize::ImageType;
use serde::{Deserialize, Serialize};

use super::UniqueId;

/// An image that a criterion's command has left.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    /// Its file's name without the ending, in letters, digits and dashes.
    pub name: String,
    /// `png`, `jpeg`, `gif` or `webp`, going by its bytes.
    pub format: &'static str,
    pub bytes: Arc<[u8]>,
}

impl Picture {
    /// Names the folder in which a command may leave pictures.
    pub const VARIABLE: &str = "CAF_ARTIFACTS";
    /// Where those that are shown are kept, within the task folder.
    pub const FOLDER: &str = "pictures/";
    pub const MAX_BYTES: usize = 2 << 20;
    pub const MOST_PER_COMMAND: usize = 4;
    /// A small file can claim a size that no browser can show.
    const MOST_PIXELS: usize = 50_000_000;

    /// `None` unless `bytes` are an image of a kind that cannot hold a script, within the limits.
    pub fn new(file_name: &str, bytes: Vec<u8>) -> Option<Self> {
        let format = match imagesize::image_type(&bytes).ok()? {
            ImageType::Png => "png",
            ImageType::Jpeg => "jpeg",
            ImageType::Gif => "gif",
            ImageType::Webp => "webp",
            _ => return None,
        };
        let size = imagesize::blob_size(&bytes).ok()?;
        let fits =
            bytes.len() <= Self::MAX_BYTES && (1..=Self::MOST_PIXELS).contains(&size.width.checked_mul(size.height)?);
        let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
        fits.then(|| Self { name: file_safe(stem), format, bytes: bytes.into() })
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} ({} bytes)", self.name, self.format, self.bytes.len())
    }
}

/// The pictures of one name that a criterion's command left on the base and on the change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PicturePair {
    pub criterion: String,
    pub name: String,
    pub before: Option<PictureFile>,
    pub after: Option<PictureFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PictureFile {
    /// Its name in [`Picture::FOLDER`].
    pub file: String,
    /// Names its copy in the history. Within one examination, equal pictures have equal ids.
    pub id: UniqueId,
}

pub(crate) fn file_safe(name: &str) -> String {
    name.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}
