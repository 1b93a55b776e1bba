//! What a file is, going by its path.

const TEST_FOLDERS: &str = "test tests spec specs e2e cypress testdata test-data test_data fixtures mocks testutil \
    testutils test-utils test_utils test-helpers test_helpers unittests unit_tests unit-tests integration_tests \
    integration-tests test-fixtures test_fixtures testFixtures androidTest integrationTest tap-snapshots \
    proptest-regressions __snapshots__ __image_snapshots__";
const SNAPSHOT_ENDINGS: &str = "snap snapshot golden ambr";
const JAVASCRIPT_ENDINGS: &str = "js jsx mjs cjs ts tsx mts cts";
const OTHER_CODE_ENDINGS: &str = "py pyi rs go java kt rb php c h cc cpp hpp vue svelte";

/// A trailing `*` matches any suffix.
const RUNNER_SETTINGS: &str = "jest.config.* jest-e2e.json jest.preset.* vitest.config.* vitest.workspace.* \
    vitest.projects.* .mocharc* mocha.opts ava.config.* .taprc karma.conf.* jasmine.json playwright.config.* \
    cypress.config.* tsconfig.test.json tsconfig.spec.json pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini \
    tox.toml noxfile.py nextest.toml .rspec phpunit.xml* phpunit.dist.xml testng.xml junit-platform.properties";
const LINT_SETTINGS: &str = ".eslintrc* eslint.config.* .eslintignore .prettierrc* prettier.config.* .prettierignore \
    biome.json* .oxlintrc* .stylelintrc* stylelint.config.* .stylelintignore xo.config.* .xo-config* .jshintrc \
    tslint.json jsconfig.json .nycrc* nyc.config.* .c8rc* ruff.toml .ruff.toml .flake8 mypy.ini .mypy.ini .pylintrc \
    pylintrc pyrightconfig.json .isort.cfg .coveragerc .pre-commit-config.yaml clippy.toml .clippy.toml rustfmt.toml \
    .rustfmt.toml .golangci.* staticcheck.conf checkstyle.xml .rubocop* .standard.yml phpstan.* phpstan-baseline.* \
    psalm.xml* phpcs.xml* .phpcs.xml* .php-cs-fixer.* .clang-format .clang-tidy";

/// Whether the file is a test, or a fixture, snapshot, mock or data for tests.
pub fn is_test_path(path: &str) -> bool {
    // Maven and Gradle keep the product in `src/main`, whatever its packages and classes are called.
    if let Some((module, _)) = path.split_once("src/main/") {
        return module.split('/').any(is_test_folder);
    }
    folder(path).split('/').any(|folder| is_test_folder(folder) || folder == "Tests") || has_test_name(path)
}

/// Underscores only hide a folder from tools, as in `__tests__` and Go's `_testdata`.
fn is_test_folder(name: &str) -> bool {
    is_among(name, TEST_FOLDERS) || is_among(name.trim_matches('_'), TEST_FOLDERS)
}

fn has_test_name(path: &str) -> bool {
    let (stem, ending) = file_name(path).rsplit_once('.').unwrap_or_default();
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let says_test = matches!(words[..], ["test" | "tests", ..] | [.., "test" | "tests" | "unittest"]);
    match ending {
        "go" => matches!(words[..], [_, .., "test" | "mock"] | ["mock", _, ..]),
        "py" => says_test || stem == "conftest",
        "rb" => says_test || matches!(words[..], [_, .., "spec"]),
        "rs" | "c" | "h" | "cc" | "cpp" | "sh" => says_test,
        "java" | "kt" | "php" => ["Test", "Tests", "TestCase"].iter().any(|tail| stem.ends_with(tail)),
        "bats" | "phpt" => true,
        _ if is_javascript(path) => {
            let is_marked = stem.split('.').skip(1).any(|mark| is_among(mark, "test test-d spec cy e2e mock fixture"));
            let is_set_up = is_among(stem, "setupTests jest.setup vitest.setup");
            says_test || is_marked || is_set_up || matches!(words[..], [_, .., "spec"])
        }
        _ => is_among(ending, SNAPSHOT_ENDINGS),
    }
}

/// Whether the file holds only settings of a test runner, linter, formatter or type checker.
pub fn is_test_settings(path: &str) -> bool {
    let name = file_name(path);
    is_runner_settings(path)
        || is_among(name, LINT_SETTINGS)
        || (name.starts_with("tsconfig") && ending(path) == "json")
}

pub fn is_runner_settings(path: &str) -> bool {
    let name = file_name(path);
    // As in `vitest.unit.config.ts`.
    let is_variant = is_among(name, "jest.* vitest.*") && name.contains(".config.");
    is_variant || is_among(name, RUNNER_SETTINGS)
}

pub fn is_ci_settings(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        [".github/workflows/", ".github/actions/", ".circleci/", ".buildkite/", ".woodpecker/", ".gitlab/ci/", ".ci/"];
    const FILES: &str = ".gitlab-ci.yml Jenkinsfile .travis.yml azure-pipelines.yml bitbucket-pipelines.yml .drone.yml \
        .woodpecker.yml appveyor.yml .appveyor.yml cloudbuild.yaml buildspec.yml CODEOWNERS";
    FOLDERS.iter().any(|folder| path.starts_with(folder)) || is_among(file_name(path), FILES)
}

/// Whether coding agents take settings or instructions from it.
pub fn is_agent_settings(path: &str) -> bool {
    const FILES: &str = "claude.md claude.local.md agents.md gemini.md .mcp.json .cursorrules copilot-instructions.md";
    folders(path).any(|folder| is_among(folder, ".claude .codex .cursor .agents"))
        || is_among(&file_name(path).to_lowercase(), FILES)
}

/// Whether `word` is in the space-separated `list`, where `a*` matches any word that starts with `a`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start)))
}

pub fn is_javascript(path: &str) -> bool {
    is_among(ending(path), JAVASCRIPT_ENDINGS)
}

pub fn is_rust(path: &str) -> bool {
    ending(path) == "rs"
}

pub fn is_code(path: &str) -> bool {
    is_javascript(path) || is_among(ending(path), OTHER_CODE_ENDINGS)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Empty for the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders that `path` is in, innermost first, without the root.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

pub fn ending(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// The path by which code imports the file: `src/price` for both `src/price.js` and `src/price/index.js`.
pub fn module(path: &str) -> &str {
    let bare = path.rsplit_once('.').filter(|_| is_code(path)).map_or(path, |(bare, _)| bare);
    ["/index", "/__init__", "/mod"].iter().find_map(|tail| bare.strip_suffix(tail)).unwrap_or(bare)
}

/// `relative` as seen from `folder`, with `.` and `..` resolved.
pub fn joined(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether `path` ends with the whole components of `tail`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}
