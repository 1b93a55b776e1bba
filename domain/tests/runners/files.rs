//! Which file holds a test.

use caf_domain::Files;
use caf_domain::runners::{TestFile, is_in_junit};

use crate::{JUNIT, id, suite};

pub fn repository() -> Files {
    let with_text = [
        ("Cargo.toml", "[workspace]\nmembers = ['shop', 'till']"),
        ("shop/Cargo.toml", "[package]\nname = 'shop'\n[[test]]\nname = 'all'\npath = 'checks/all.rs'"),
        ("shop/src/main.rs", "mod cart {}"),
        ("shop/src/docs.rs", "/// ```\n/// ```"),
        ("till/Cargo.toml", "[package]\nname = 'till'\nautotests = false\n[[test]]\nname = 'lib'"),
        ("go.mod", "module example.com/shop // the shop\n"),
        ("cart/cart_test.go", "func TestAdds(t *testing.T) {}\nfunc ExampleCart() {}\nfunc helper() {}"),
        ("cart/suite_test.go", "func (s *Suite) TestGet() {}"),
        ("tools/go.mod", "module example.com/tools\n"),
        ("tools/x_test.go", "func FuzzX(f *testing.F) {}"),
    ];
    let others = "shop/src/lib.rs shop/src/cart.rs shop/src/cart/line.rs shop/src/tax/mod.rs shop/src/bin/tool.rs \
        shop/tests/a.rs shop/tests/b.rs shop/tests/suite/main.rs shop/tests/suite/x.rs shop/checks/all.rs \
        shop/checks/y.rs till/src/lib.rs till/tests/lib.rs till/tests/z.rs till/tests/suite/x.rs \
        api/tests/test_cart.py api/tests/base.py api/tests/deep/test_cart.py api/tests/v1.2/test_dots.py \
        src/test/java/com/x/FooTest.java src/test/java/com/x/BigFooTest.java spec/cart_spec.rb";
    with_text.into_iter().chain(others.split(' ').map(|path| (path, ""))).collect()
}

/// Each case is a test and the only file that holds it, or none.
#[track_caller]
fn check(call: &str, cases: &[(&str, &str)]) {
    let files = repository();
    for (test, expected) in cases {
        let holds = |path: &&str| {
            let file = TestFile { path, dir: "", files: &files };
            match call {
                JUNIT => is_in_junit(&id(test), &file),
                _ => suite(call).is_some_and(|suite| suite.takes(path) && suite.is_in(&id(test), &file)),
            }
        };
        let holders: Vec<_> = files.paths.iter().map(String::as_str).filter(holds).collect();
        assert_eq!(holders.join(" "), *expected, "{test}");
    }
}

#[test]
fn junit() {
    check(
        JUNIT,
        &[
            ("com.x.FooTest > adds", "src/test/java/com/x/FooTest.java"),
            ("com.x.FooTest$Inner > nests", "src/test/java/com/x/FooTest.java"),
            ("com.y.FooTest > adds", ""),
            ("spec/cart_spec.rb > Cart adds", "spec/cart_spec.rb"),
            (" > nameless", ""),
        ],
    );
}

#[test]
fn python() {
    check(
        "pytest",
        &[
            ("api/tests/test_cart.py > TestCart > test_inherited", "api/tests/test_cart.py"),
            ("api/tests/v1/2/test_dots.py > TestDots > test_inherited", "api/tests/v1.2/test_dots.py"),
            ("api/tests/test_cart/lower_case.py > test_inherited", "api/tests/test_cart.py"),
            ("tests/test_cart.py > test_adds", ""),
        ],
    );
    check(
        "python -m unittest",
        &[
            ("tests.test_cart > Cart > test_adds", "api/tests/test_cart.py"),
            ("test_cart > Cart > test_adds", "api/tests/test_cart.py"),
            ("deep.test_cart > Cart > test_adds", "api/tests/deep/test_cart.py"),
            ("cart > Cart > test_adds", ""),
        ],
    );
}

#[test]
fn cargo() {
    check(
        "cargo test",
        &[
            ("shop/src/lib.rs > tests > adds", "shop/src/lib.rs"),
            ("shop/src/lib.rs > cart", "shop/src/lib.rs"),
            ("shop/src/lib.rs > cart > tests > adds", "shop/src/cart.rs"),
            ("shop/src/lib.rs > cart > line > tests > adds", "shop/src/cart/line.rs"),
            ("shop/src/lib.rs > tax > adds", "shop/src/tax/mod.rs"),
            ("shop/src/main.rs > tax > adds", "shop/src/tax/mod.rs"),
            ("shop/src/bin/tool.rs > adds", "shop/src/bin/tool.rs"),
            ("shop/src/cart.rs > cart > total > doc test 2", "shop/src/cart.rs"),
            ("shop/tests/a.rs > adds", "shop/tests/a.rs"),
            ("shop/tests/suite/main.rs > x > adds", "shop/tests/suite/x.rs"),
            ("shop/checks/all.rs > y > adds", "shop/checks/y.rs"),
            ("till/tests/lib.rs > z > adds", "till/tests/z.rs"),
            ("till/tests/lib.rs > suite > x > adds", "till/tests/suite/x.rs"),
            ("till/src/lib.rs > cart > adds", "till/src/lib.rs"),
        ],
    );
}

#[test]
fn go() {
    check(
        "go test",
        &[
            ("example.com/shop/cart > TestAdds > row", "cart/cart_test.go"),
            ("example.com/shop/cart > ExampleCart", "cart/cart_test.go"),
            ("example.com/shop/cart > TestSuite > TestGet", "cart/suite_test.go"),
            ("example.com/shop/cart > TestAdd", ""),
            ("example.com/shop > TestAdds", ""),
            ("example.com/tools > FuzzX", "tools/x_test.go"),
        ],
    );
}
