//! Looks for CAF's credentials in all that a push would send.
//!
//! It reads objects rather than diffs, so `.gitattributes` cannot hide a file. It streams them, so size is no limit.

use std::collections::BTreeSet;
use std::io;

use caf_domain::Redactor;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};

use super::error::Result;
use super::lfs::LargeFile;
use super::program::records;
use super::repository::Repository;

const PIECE: u64 = 64 * 1024;

/// The files of the commits in `range`, or `commit message`, that hold a credential in their content or name.
pub async fn find(
    repository: &Repository,
    range: &[String],
    large_files: &[LargeFile],
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let contents = async {
        let objects = repository.objects_of("rev-list --objects", range).await?;
        let read = repository.git("cat-file --batch").lines(objects.iter().map(|(id, _)| id));
        read.stream(|stream| in_objects(stream, &objects, redactor)).await
    };
    let names = repository.git("log -z --format= --name-only --no-renames --diff-filter=d -c --root").args(range);
    let (mut found, names) = tokio::try_join!(contents, names.bytes())?;

    let names = records(&names).filter(|name| redactor.finds_any(name));
    found.extend(names.map(|name| String::from_utf8_lossy(name).into_owned()));
    for file in large_files {
        if holds_any(tokio::fs::File::open(&file.stored_at).await?, redactor).await? {
            found.insert(file.name.clone());
        }
    }
    Ok(found.iter().map(|name| redactor.text(name).into_owned()).collect())
}

/// Reads the answer of `git cat-file --batch` for `objects`.
async fn in_objects(
    mut stream: impl AsyncBufRead + Unpin,
    objects: &[(String, String)],
    redactor: &Redactor,
) -> io::Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for (id, path) in objects {
        let mut header = String::new();
        stream.read_line(&mut header).await?;
        let mut fields = header.split_whitespace().skip(1);
        let described = fields.next().zip(fields.next().and_then(|size| size.parse::<u64>().ok()));
        let (kind, size) = described.ok_or_else(|| io::Error::other(format!("git could not read the object {id}")))?;
        // A newline follows each object's content.
        match (kind, holds_any((&mut stream).take(size + 1), redactor).await?) {
            ("commit", true) => found.insert("commit message".to_owned()),
            ("blob", true) => found.insert(path.clone()),
            _ => false,
        };
    }
    Ok(found)
}

/// Reads `stream` to its end.
async fn holds_any(mut stream: impl AsyncRead + Unpin, redactor: &Redactor) -> io::Result<bool> {
    let (mut window, mut found) = (Vec::new(), false);
    while (&mut stream).take(PIECE).read_to_end(&mut window).await? > 0 {
        found = found || redactor.finds_any(&window);
        window.drain(..window.len().saturating_sub(redactor.longest()));
    }
    Ok(found)
}
