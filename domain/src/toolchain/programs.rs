//! Which program a command starts, and which of the repository's files it executes.

use super::{is_listed, make, paths, syntax};
use crate::shell::Word;

/// Programs that only start the next one.
const WRAPPERS: [&str; 9] = ["env", "cross-env", "time", "exec", "npx", "bunx", "uvx", "nyc", "c8"];
/// Wrappers that may have `run` or `exec` before the program.
const MANAGERS: [&str; 8] = ["npm", "pnpm", "yarn", "uv", "poetry", "pipenv", "pdm", "bundle"];
const INTERPRETERS: &str = ". source sh bash dash zsh python node tsx ts-node bun deno zx ruby perl php coverage";
/// Options of interpreters whose value is the next word.
const VALUE_OPTIONS: [&str; 10] =
    ["-r", "--require", "--import", "--loader", "--conditions", "--env-file", "--source", "-W", "-X", "-o"];

/// The words from the program's name on, without the variables and wrappers before it.
pub fn unwrapped(mut words: &[Word]) -> &[Word] {
    let mut is_wrapped = false;
    while let [first, rest @ ..] = words {
        let (name, next) = (paths::name(&first.text), rest.first().map_or("", |word| word.text.as_str()));
        words = if MANAGERS.contains(&name) && ["run", "exec"].contains(&next) || is_python(name) && next == "-m" {
            &rest[1..]
        } else if syntax::is_assignment(&first.raw)
            || WRAPPERS.contains(&name)
            || ["pnpm", "yarn"].contains(&name)
            || (is_wrapped && first.text.starts_with('-'))
        {
            rest
        } else {
            break;
        };
        is_wrapped = true;
    }
    words
}

/// The files that `script` executes when it starts in `dir`.
pub fn files(script: &str, dir: &str) -> Vec<String> {
    let (mut dir, mut files) = (dir.to_owned(), Vec::new());
    for words in syntax::simple_commands(script) {
        let [program, arguments @ ..] = unwrapped(&words) else { continue };
        let name = paths::name(&program.text);
        if name == "cd" {
            dir = arguments.first().and_then(|to| paths::resolve(&dir, &to.text)).unwrap_or(dir);
        } else if name == "make" {
            files.extend(make::file(arguments, &dir));
        } else {
            let executed = program.text.contains('/').then_some(program).into_iter();
            let executed = executed.chain(interpreted(name, arguments)).filter(|word| syntax::is_literal(word));
            files.extend(executed.filter_map(|word| paths::resolve(&dir, &word.text)));
        }
    }
    files.retain(|file| !file.split('/').any(|part| ["", ".venv", "venv", "node_modules"].contains(&part)));
    files
}

/// The file that `program` runs, if it is an interpreter.
fn interpreted<'a>(program: &str, arguments: &'a [Word]) -> Option<&'a Word> {
    if !is_python(program) && !is_listed(INTERPRETERS, program) {
        return None;
    }
    let is_shell = program.ends_with("sh");
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        match word.text.as_str() {
            "-e" | "-p" if is_shell => {}
            // These options only check the file's syntax, so the file is not executed.
            "-n" if is_shell => return None,
            "-l" if program == "php" => return None,
            "--check" if program == "node" => return None,
            "-c" | "-m" | "-e" | "-p" | "--eval" | "--test" | "--run" => return None,
            option if VALUE_OPTIONS.contains(&option) => _ = arguments.next(),
            option if option.starts_with('-') || option == "run" => {}
            // `bun test` names no file.
            path => {
                return (path.contains(['.', '/']) || !["bun", "deno", "coverage"].contains(&program)).then_some(word);
            }
        }
    }
    None
}

fn is_python(program: &str) -> bool {
    program.strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}
