//! Lists the files under `assets/`, for the binary to embed.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=assets");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("assets");
    let mut table = String::from("&[\n");
    for file in files_under(&root)? {
        let mut hasher = DefaultHasher::new();
        fs::read(&file)?.hash(&mut hasher);
        let (path, tag) = (file.strip_prefix(&root)?, format!("\"{:x}\"", hasher.finish()));
        // Not the absolute path: this script is not run again when the checkout moves.
        let source = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/assets/\", {path:?})");
        writeln!(table, "Asset {{ path: {path:?}, tag: {tag:?}, bytes: include_bytes!({source}) }},")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("assets.rs"), table + "]")?)
}

fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
