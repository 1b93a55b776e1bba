//! How compilers, interpreters and shells say that something does not exist.

use std::sync::LazyLock;

use regex::Regex;

/// What a message says is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// A name, perhaps with its owner, as in `price.free`, or several of them.
    Name,
    /// A value that turned out undefined. The message names only the member that was read from it.
    OwnerOf,
    /// A module as it is imported, with slashes.
    Module,
    /// A module as it is imported, with dots.
    DottedModule,
    File,
}

/// Each pattern's one capture group is what is missing. `Q` expands to any quote, and `QUOTED` to a quoted group.
const LACKS: &[(Lack, &str)] = &[
    // JavaScript and TypeScript
    (
        Lack::Module,
        r"(?:Cannot find (?:module|package)|Failed to resolve import|Could not resolve|Can't resolve) QUOTED",
    ),
    (Lack::Module, r"(?:Failed to load url|Could not locate module) (\S+)"),
    (Lack::Name, r"([\w$]+)\)? is not (?:a function|a constructor|defined)"),
    (Lack::Name, r"(?:provide an export named|Named export|no exported member(?: named)?|Cannot find name) QUOTED"),
    (Lack::Name, r"has no (default) export"),
    (Lack::Name, r"declares QUOTED locally, but it is not exported"),
    (Lack::Name, r"Q([\w$]+)Q (?:does not exist|is not defined|is not exported)"),
    (Lack::Name, r"Error: ([\w$]+) does not exist"),
    (Lack::Name, r"(?:Cannot spy (?:on )?the|Cannot stub non-existent property) Q?([\w$]+)"),
    (Lack::Name, r"Cannot destructure property \S+ of '[^'\n]*?([\w$]+)' as it is undefined"),
    (Lack::Name, r"Missing script: Q?([\w:-]+)"),
    (Lack::OwnerOf, r"Cannot read properties of undefined \(reading QUOTED"),
    // Python
    (Lack::DottedModule, r"No module named Q?([\w.]+)"),
    (Lack::Name, r"(?:cannot import name|does not have the attribute|unexpected keyword argument) QUOTED"),
    (Lack::Name, r"(?:'NoneType' object has no attribute|has no attribute QUOTED)"),
    (Lack::Name, r"fixture QUOTED not found"),
    // Rust
    (
        Lack::Name,
        r"(?:cannot find|use of undeclared|use of unresolved|could not find|can't find crate for) [a-z ,]*`([^`\n]+)`",
    ),
    (Lack::Name, r"unresolved imports? (`[^\n]+`)"),
    (Lack::Name, r"(?:no [a-z ,]+ named|no field|does not have a field named|file not found for module) `([^`\n]+)`"),
    (Lack::Name, r"`(\w+)`(?: of \w+ `[^`\n]+`)? is (?:private|not a member of trait)"),
    (Lack::Name, r"no (?:test|bin|example) target named QUOTED"),
    // Go
    (Lack::Name, r"(?:undefined:|has no field or method|unknown field) Q?([\w.]+)"),
    (
        Lack::Module,
        r"(?:no required module provides package|cannot find module providing package|no non-test Go files in) ([^\s;:]+)",
    ),
    (Lack::Module, r"package (\S+) is not in (?:std|GOROOT)"),
    // Java, Ruby, PHP and C
    (Lack::Name, r"symbol: +(?:method|class|variable|static) (\w+)"),
    (Lack::DottedModule, r"package ([\w.]+) does not exist"),
    (Lack::Name, r"(?:undefined method \S+ for nil|undefined (?:local variable or )?method Q(\w+))"),
    (Lack::Name, r"(?:uninitialized constant|unknown keyword:|Call to undefined (?:function|method)) ([\w:\\]+)"),
    (Lack::Module, r"cannot load such file -- (\S+)"),
    (Lack::Name, r"(?:Class|Interface|Trait) QUOTED not found"),
    (Lack::Name, r"(?:undefined reference to|declaration of function|undeclared (?:identifier|function)) QUOTED"),
    (Lack::Name, r"(?:unknown type name|no member named|No rule to make target) QUOTED"),
    (Lack::Name, r"Q(\w+)Q undeclared"),
    // Files and programs
    (
        Lack::File,
        r"(?:ENOENT: no such file or directory, \w+|No such file or directory:|can't open file|Could not find) QUOTED",
    ),
    (
        Lack::File,
        r"(?:[Cc]an(?:not|'t) open|file or directory not found:|Could not open input file:|@ rb_sysopen -) Q?([^\s:'`]+)",
    ),
    (Lack::File, r"([^\s:'`‘’]+)Q?: (?:[Nn]o such file|(?:command |directory )?not found)"),
    (Lack::File, r"spawn(?:Sync)? (\S+) ENOENT"),
];

const MISSING_PACKAGES: &[&str] = &[
    // The first character rules out relative paths, absolute paths and aliases such as `@/price`.
    r"(?:Cannot find (?:module|package)|Failed to resolve import|Failed to load url) Q?((?:@[\w.-]+/)?\w[\w.-]*)(?:[/\s]|Q)",
    // A dotted name is excluded: the package is installed, and only lacks that module.
    r"No module named Q?(\w+)(?:Q|\s|$)",
    r"(?:can't find crate for|undeclared crate or module|unlinked crate|cannot find module or crate) `(\w+)`",
    r"no matching package (?:named|found\s+searched package name:) QUOTED",
    r"(?:no required module provides package|cannot find module providing package|cannot find package) Q?([\w-]+\.[\w./-]+)",
    r"missing go.sum entry for module providing package ([\w./-]+)",
];

fn compile(wording: &str) -> Regex {
    let pattern = wording.replace("QUOTED", "Q([^'\"`‘’\\n]+)Q").replace('Q', "['\"`‘’]");
    Regex::new(&pattern).expect("the wordings are valid patterns")
}

/// Strips ANSI colours, which runners put even between a word and its quotes.
pub fn without_colours(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b\[[0-9;]*m"));
    COLOUR.replace_all(text, "").into_owned()
}

/// All that `message` says is missing.
pub fn lacks(message: &str) -> impl Iterator<Item = (Lack, &str)> {
    static WORDINGS: LazyLock<Vec<(Lack, Regex)>> =
        LazyLock::new(|| LACKS.iter().map(|(lack, wording)| (*lack, compile(wording))).collect());
    WORDINGS.iter().flat_map(move |(lack, wording)| {
        wording.captures_iter(message).filter_map(move |found| Some((*lack, found.get(1)?.as_str())))
    })
}

/// The name of a package, if `output` says that it is not installed.
///
/// A project's own top-level module looks the same, so ask [`super::Change::lacked_name`] first.
pub fn is_missing_package(output: &str) -> Option<String> {
    static WORDINGS: LazyLock<Vec<Regex>> = LazyLock::new(|| MISSING_PACKAGES.iter().copied().map(compile).collect());
    let output = without_colours(output);
    WORDINGS.iter().find_map(|wording| Some(wording.captures(&output)?[1].to_owned()))
}
