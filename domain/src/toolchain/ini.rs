//! Reads `tox.ini` and `setup.cfg`, where a value goes on over indented lines.

use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub struct Ini<'a>(BTreeMap<&'a str, BTreeMap<&'a str, Vec<&'a str>>>);

impl<'a> Ini<'a> {
    pub fn read(text: &'a str) -> Self {
        let (mut ini, mut section, mut key) = (Self::default(), "", None);
        for line in text.lines() {
            let mut content = line.split(" #").next().unwrap_or_default().trim();
            if content.is_empty() || content.starts_with(['#', ';']) {
                continue;
            }
            let is_continued = key.is_some() && line.starts_with([' ', '\t']);
            if !is_continued {
                if let Some(name) = content.strip_prefix('[') {
                    (section, key) = (name.trim_end_matches(']'), None);
                    continue;
                }
                let (name, value) = content.split_once(['=', ':']).unwrap_or((content, ""));
                (key, content) = (Some(name.trim()), value.trim());
            }
            let lines = ini.0.entry(section).or_default().entry(key.unwrap_or_default()).or_default();
            lines.extend(Some(content).filter(|content| !content.is_empty()));
        }
        ini
    }

    pub fn lines(&self, section: &str, key: &str) -> &[&'a str] {
        self.0.get(section).and_then(|keys| keys.get(key)).map_or(&[], Vec::as_slice)
    }

    pub fn section(&self, name: &str) -> impl Iterator<Item = (&'a str, &[&'a str])> {
        self.0.get(name).into_iter().flatten().map(|(key, lines)| (*key, lines.as_slice()))
    }

    /// The lines of `key` in every section.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.values().filter_map(move |keys| keys.get(key)).flatten().copied()
    }
}
