//! Works out how a project is set up and tested.

mod node;

use serde::{Deserialize, Serialize};

/// The shell commands of a project, all run from its root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolchain {
    /// Installs dependencies, where git does not see them.
    pub setup: Option<String>,
    pub checks: Vec<String>,
    /// Runs the test `{name}` in `{file}`, or the whole file for an empty name. Both are put in shell-quoted.
    ///
    /// Most runners succeed when their filter matches nothing. This then exits 127, like a missing program.
    /// pytest fails by itself.
    pub test_command: Option<String>,
    /// Patterns of the commands that the validator may run.
    pub allowed_commands: Vec<String>,
}

/// One language's part of a project.
struct Stack {
    setup: Option<String>,
    checks: Vec<String>,
    runner: Option<Runner>,
    /// Commands that the validator may run with any arguments.
    tools: Vec<String>,
}

struct Runner {
    /// A shell pattern for the files that it can run.
    files: &'static str,
    /// Runs the test `$n` in the file `$f`.
    script: String,
    /// An awk condition for a line of output that shows that a test passed.
    passed: &'static str,
}

/// The toolchain of an npm, pnpm, cargo, Python or Go project, or of several in one. `read` gives the text of a file at
/// the repository's root.
pub fn detect(read: impl Fn(&str) -> Option<String>) -> Toolchain {
    let stacks: Vec<_> = [node::detect(&read), cargo(&read), python(&read), go(&read)].into_iter().flatten().collect();
    let setups: Vec<_> = stacks.iter().filter_map(|stack| stack.setup.as_deref()).collect();
    let cases: String = stacks.iter().filter_map(|stack| stack.runner.as_ref()).map(Runner::case).collect();
    let tools = stacks.iter().flat_map(|stack| &stack.tools);
    Toolchain {
        setup: (!setups.is_empty()).then(|| setups.join(" && ")),
        checks: stacks.iter().flat_map(|stack| stack.checks.clone()).collect(),
        test_command: (!cases.is_empty()).then(|| {
            // Of `suite > test`, only the test's own title is used: runners differ in how they join the two.
            format!(
                "export f={{file}} n={{name}}; n=${{n##* > }}\n\
                 [ -f \"$f\" ] || {{ echo \"There is no test file $f.\"; exit 1; }}\n\
                 case $f in\n{cases}*) echo \"No known test runner takes $f.\"; exit 127 ;;\nesac"
            )
        }),
        allowed_commands: tools.flat_map(|tool| [tool.clone(), format!("{tool} *")]).collect(),
    }
}

impl Runner {
    fn case(&self) -> String {
        let Self { files, script, passed } = self;
        // The exit code travels as the last line, since `sh` has no `pipefail`.
        format!(
            "{files}) {{ {script} 2>&1; echo \"exit $?\"; }} | awk '{{ print; code = $NF }} {passed} {{ ran = 1 }} \
             END {{ if (!code && !ran) {{ print \"No test of that name ran.\"; code = 127 }} exit code }}' ;;\n"
        )
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

/// Finds the package that holds the file, then the target: an integration test, or a module of the library or binary.
const CARGO_TEST: &str = r#"d=$(dirname "./$f"); until [ -f "$d/Cargo.toml" ] || [ "$d" = . ]; do d=$(dirname "$d"); done
  p=./$f; p=${p#"$d"/}; p=${p%.rs}
  case $p in
  tests/*) p=${p#tests/}; set -- --test "${p%%/*}"; p=${p#"${p%%/*}"} ;;
  *) p=${p#src}; p=${p#/bin/*}; set -- --bins; [ ! -f "$d/src/lib.rs" ] || set -- --lib --bins ;;
  esac
  p=${p%/main}; p=${p%/lib}; p=${p%/mod}; case $p in /*) p=$(echo "${p#/}/" | sed 's,/,::,g') ;; *) p= ;; esac
  cargo test --manifest-path "$d/Cargo.toml" "$@" -- "${n:-$p}" ${n:+--skip "${n}_"}"#;

fn cargo(read: &impl Fn(&str) -> Option<String>) -> Option<Stack> {
    read("Cargo.toml")?;
    Some(Stack {
        setup: None,
        checks: strings(&["cargo test --workspace"]),
        runner: Some(Runner { files: "*.rs", script: CARGO_TEST.into(), passed: "/ [1-9][0-9]* passed/" }),
        tools: strings(&["cargo test", "cargo check", "cargo build", "cargo clippy", "cargo run"]),
    })
}

/// Lists the dependencies of a project that is not itself a package to install.
const PYPROJECT_DEPENDENCIES: &str = r#"python3 -c 'import tomllib; print(*tomllib.loads(open("pyproject.toml", encoding="utf-8-sig").read())["project"].get("dependencies", []), sep="\n")' > .venv/dependencies.txt"#;

fn python(read: &impl Fn(&str) -> Option<String>) -> Option<Stack> {
    let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt"];
    let lists: Vec<_> = lists.into_iter().filter(|list| read(list).is_some()).collect();
    let pyproject = read("pyproject.toml").unwrap_or_default();
    let has_table = |name| pyproject.lines().any(|line| line.trim_start_matches(['\u{feff}', ' ']).starts_with(name));
    let is_package = read("setup.py").is_some() || has_table("[build-system]");
    let uses_pytest = read("pytest.ini").is_some() || has_table("[tool.pytest");
    if lists.is_empty() && !is_package && !has_table("[project]") && !uses_pytest {
        return None;
    }

    let mut steps = strings(&["python3 -m venv .venv"]);
    let mut install = String::from(".venv/bin/python -m pip install --quiet pytest");
    install.extend(lists.iter().map(|list| format!(" -r {list}")));
    if is_package {
        install.push_str(" -e '.[dev,test,tests]'");
    } else if has_table("[project]") {
        steps.push(PYPROJECT_DEPENDENCIES.into());
        install.push_str(" -r .venv/dependencies.txt");
    }
    steps.extend([install, ignore(".venv *.egg-info src/*.egg-info")]);

    // The tree that the tests stand in comes first, even if the environment was made in another.
    let pytest = "PYTHONPATH=src .venv/bin/python -B -m pytest -q -p no:cacheprovider";
    Some(Stack {
        setup: Some(steps.join(" && ")),
        checks: strings(&[pytest]),
        runner: Some(Runner {
            files: "*.py",
            // A keyword also matches longer names and the file's own, so it is only for a method named without its class.
            script: format!(
                r#"if grep -Eq "^(async def|def|class) ${{n%%[[:]*}}[(:]" "$f"; then set -- "$f::$n"; else set -- "$f" -k "$n"; fi
  {pytest} "$@""#
            ),
            passed: "/[0-9] passed/",
        }),
        tools: strings(&[".venv/bin/python -m pytest", ".venv/bin/pytest", pytest]),
    })
}

fn go(read: &impl Fn(&str) -> Option<String>) -> Option<Stack> {
    read("go.mod")?;
    Some(Stack {
        setup: None,
        checks: strings(&["go vet ./...", "go test ./..."]),
        runner: Some(Runner {
            files: "*.go",
            // Go runs packages, so a whole file is the test functions that it declares.
            script: r#"n=${n:-$(sed -n 's/^func \(Test[^(]*\)(.*/\1/p' "$f" | paste -s -d '|' -)}
  go -C "$(dirname "$f")" test -v -run "^($(printf %s "$n" | sed 's,/,)$/^(,g'))\$""#
                .into(),
            passed: "/--- PASS/",
        }),
        tools: strings(&["go test", "go vet", "go build", "go run"]),
    })
}

/// Keeps installed `folders` out of commits, whatever the project's own `.gitignore` says.
fn ignore(folders: &str) -> String {
    format!(r#"for d in {folders}; do [ ! -d "$d" ] || echo '*' > "$d/.gitignore"; done"#)
}
