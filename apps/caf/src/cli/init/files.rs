//! Creates several files, all or none, and never overwrites one.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::cli::error::{Context, Result};

pub struct NewFile<'a> {
    path: PathBuf,
    text: &'a str,
    mode: u32,
}

impl<'a> NewFile<'a> {
    pub fn plain(path: &Path, text: &'a str) -> Self {
        Self { path: path.into(), text, mode: 0o666 }
    }

    pub fn private(path: &Path, text: &'a str) -> Self {
        Self { mode: 0o600, ..Self::plain(path, text) }
    }

    fn create(&self) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(self.mode)).tempfile_in(folder)?;
        draft.write_all(self.text.as_bytes())?;
        draft.persist_noclobber(&self.path)?;
        Ok(())
    }
}

pub fn create_all(files: &[NewFile]) -> Result<()> {
    for (made, file) in files.iter().enumerate() {
        let undo = |_: &io::Error| files[..made].iter().for_each(|earlier| drop(fs::remove_file(&earlier.path)));
        file.create().inspect_err(undo).context(format_args!("cannot write {}", file.path.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_appeared_meanwhile_is_kept_and_the_others_are_taken_back() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
        fs::write(&second, "theirs").unwrap();
        assert!(create_all(&[NewFile::plain(&first, "ours"), NewFile::plain(&second, "ours")]).is_err());
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        assert_eq!(fs::read_to_string(second).unwrap(), "theirs");
    }
}
