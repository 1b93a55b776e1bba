use caf_domain::runners::{Selection, TestFile};

use crate::files::repository;
use crate::{id, suite};

#[test]
fn calls_are_known_behind_wrappers() {
    let cases: &[(Option<&str>, &[&str])] = &[
        (
            Some("pytest"),
            &[
                "py.test",
                "A=b uv run --with pytest --frozen pytest",
                "poetry run coverage run --source src -m pytest",
                ".venv/bin/python3.12 -W error -m pytest",
                "python -m coverage run -m pytest unittest",
                "env A=b timeout 60 pytest",
            ],
        ),
        (Some("unittest"), &["python3 -m unittest discover", "coverage run -m unittest"]),
        (
            Some("Django"),
            &["./manage.py test", "python src/manage.py test", "django-admin test", "python -m django test"],
        ),
        (Some("cargo test"), &["cargo +nightly test", "cargo --locked t", "rustup run stable cargo test"]),
        (Some("go test"), &["CGO_ENABLED=0 go test ./...", "go -C tools test"]),
        (Some("bun test"), &["bun test", "bun --bun test"]),
        (
            None,
            &[
                "pip install pytest",
                "uv add pytest",
                "python -m pip install pytest",
                "echo go test",
                "pytest --version",
                "uv run --directory api pytest",
                "python manage.py migrate",
                "cargo build --test x",
                "cargo test --no-run",
                "cargo nextest run",
                "go vet test",
                "go test -c",
                "bun run test",
                "uv run",
                "A=b",
            ],
        ),
    ];
    for (runner, calls) in cases {
        for call in *calls {
            assert_eq!(suite(call).map(|suite| suite.runner()), *runner, "{call}");
        }
    }
}

/// A call, its folder, a file in it, and tests of that file.
type Case<'a> = (&'a str, &'a str, &'a str, &'a [&'a str]);

/// A case with no file runs the whole suite.
fn commands(cases: &[Case]) -> String {
    let files = repository();
    let command = |&(call, dir, path, tests): &Case| {
        let ids: Vec<_> = tests.iter().map(|test| id(test)).collect();
        let selection = Selection { file: TestFile { path, dir, files: &files }, tests: &ids };
        let command = suite(call).unwrap().command((!path.is_empty()).then_some(&selection));
        format!("{call}\n  in {dir:?}, file {path:?}, tests {tests:?}\n  {command}\n")
    };
    cases.iter().map(command).collect()
}

#[test]
fn pytest() {
    let call = "uv run pytest -x --cov -n 2 -k slow --browser firefox --strict-markers tests --junitxml out.xml";
    insta::assert_snapshot!(commands(&[
        ("A=\"$B\" pytest -x --maxfail 2 -m fast tests/*.py", "", "", &[]),
        (call, "api", "api/tests/test_cart.py", &["x > TestCart > test_rows[a]", "x > test_rows[b]", "x > test_adds"]),
        ("pytest", "", "-it's.py", &["x > $(id)"]),
    ]));
}

#[test]
fn unittest_and_django() {
    let (file, adds) = ("api/tests/test_cart.py", &["x > Cart > test_adds"]);
    insta::assert_snapshot!(commands(&[
        ("python -m unittest discover -q -f -s tests", "", "", &[]),
        ("python -m unittest", "api", file, &[]),
        ("python -m unittest discover -b tests '*_test.py' .", "api", file, adds),
        ("python -m unittest tests.other -k slow", "api", file, adds),
        ("python manage.py test shop --failfast --parallel -v 0", "", "", &[]),
        ("python manage.py test shop --settings ci --tag fast", "api", file, adds),
        ("django-admin test api.tests", "", file, &[]),
    ]));
}

#[test]
fn cargo() {
    let call = "cargo +nightly -q test --workspace -F fast slow -- --nocapture --skip net --test-threads 1";
    let (doc, unit) = ("shop/src/cart.rs > cart > total > doc test", "shop/src/lib.rs > cart > tests > adds");
    insta::assert_snapshot!(commands(&[
        (call, "", "", &[]),
        (call, "", "shop/src/cart.rs", &[unit]),
        ("cargo test", "shop", "shop/src/cart/line.rs", &[]),
        ("cargo test", "", "shop/src/lib.rs", &[]),
        ("cargo test", "", "shop/src/docs.rs", &[]),
        ("cargo test", "", "shop/src/cart.rs", &[doc]),
        ("cargo test", "", "shop/src/cart.rs", &[doc, unit]),
        ("cargo test --all-targets", "", "shop/tests/suite/x.rs", &[]),
        ("cargo test", "", "shop/checks/y.rs", &[]),
        ("cargo test -p shop", "", "till/tests/suite/x.rs", &[]),
        ("cargo test", "", "shop/tests/a.rs", &["shop/tests/a.rs > --list"]),
    ]));
}

#[test]
fn go() {
    let call = "go test -tags db -count 3 -failfast -run Slow ./... -region eu -args -run x";
    insta::assert_snapshot!(commands(&[
        (call, "", "", &[]),
        (call, "", "cart/cart_test.go", &["x > TestAdds > one", "x > TestAdds > two"]),
        ("go test ./...", "cart", "cart/cart_test.go", &[]),
        ("go test ./...", "", "cart/suite_test.go", &[]),
        ("go test ./...", "", "tools/x_test.go", &[]),
        ("go test -C tools ./...", "", "", &[]),
        ("go -C tools test ./...", "", "tools/x_test.go", &[]),
    ]));
}

#[test]
fn bun() {
    let call = "bun test --bail --preload ./setup.ts -t slow src";
    insta::assert_snapshot!(commands(&[(call, "", "", &[]), (call, "web", "web/a b.test.ts", &["x > adds"])]));
}
