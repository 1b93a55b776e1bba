//! How unittest names a test in its output.

use super::{WHOLE_FILE, split_classes};
use crate::runners::arguments::from_root;
use crate::runners::{Place, TestId};

#[derive(PartialEq)]
pub(super) struct Heading {
    pub id: TestId,
    pub kind: Kind,
    /// Whether it is in the format of Python 3.11 and later.
    pub is_new_format: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Test,
    FailedImport,
    SetUp,
    TearDown,
}

impl Heading {
    /// `text` is `test_x (module.Class)`, or from Python 3.11 `test_x (module.Class.test_x)`.
    /// `description` is the line after it.
    pub fn new(text: &str, description: &str, place: &Place) -> Option<Self> {
        let is_doctest = description.starts_with("Doctest: ");
        let Some((name, owner)) = text.strip_suffix(')').and_then(|text| text.split_once(" (")) else {
            // A text file of doctests is named by its path.
            let id = is_doctest.then(|| TestId { unit: from_root(text, place), path: vec![WHOLE_FILE.into()] })?;
            return Some(Self { id, kind: Kind::Test, is_new_format: false });
        };
        if name.is_empty() || name.contains(' ') || owner.contains([' ', '(']) {
            return None;
        }
        let without_name = owner.strip_suffix(name).and_then(|owner| owner.strip_suffix('.')).filter(|_| !is_doctest);
        let owner = without_name.unwrap_or(owner);
        let kind = match (owner, name) {
            ("unittest.loader._FailedTest", _) => Kind::FailedImport,
            (_, "setUpClass" | "setUpModule") => Kind::SetUp,
            (_, "tearDownClass" | "tearDownModule") => Kind::TearDown,
            _ => Kind::Test,
        };
        let (unit, classes, title) = match split_classes(owner) {
            _ if owner.starts_with("unittest.loader.") => (name.to_owned(), Vec::new(), WHOLE_FILE),
            (module, classes) if !classes.is_empty() || is_doctest || name.ends_with("Module") => {
                (module, classes, name)
            }
            // A method always has a class, even if no name is capitalized.
            _ => owner.rsplit_once('.').map(|(module, class)| (module.to_owned(), vec![class.to_owned()], name))?,
        };
        let path = classes.into_iter().chain([title.to_owned()]).collect();
        Some(Self { id: TestId { unit, path }, kind, is_new_format: without_name.is_some() })
    }
}
