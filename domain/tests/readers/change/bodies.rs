use caf_domain::change::Change;

use super::{GONE, Texts, id, sources};
use crate::check;

fn keeps(test: &str, base: Texts, edits: Texts) -> Option<bool> {
    Change::of(&sources(base, edits)).keeps_body(&id(test))
}

/// Each case is an edit of `text`, as `old => new`.
#[track_caller]
fn check_edits(test: &str, path: &str, text: &str, cases: &[(&str, bool)]) {
    let cases: Vec<_> = cases.iter().map(|(edit, is_kept)| (*edit, Some(*is_kept))).collect();
    for save in [str::to_owned, |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let read = |edit: &str| {
            let (old, new) = edit.split_once(" => ").unwrap();
            assert!(text.contains(old), "{old}");
            keeps(test, &[(path, &save(text))], &[(path, &text.replacen(old, new, 1))])
        };
        check(read, &cases);
    }
}

const JAVASCRIPT: &str = r#"describe("home", () => {
  it("small orders pay", () => {
    equal(shipping(10), 5);
    match(label(10), /[(']/, "a b");
  });
});
describe("abroad", () => { it("small orders pay", () => equal(shipping(10), 9)); });
"#;

#[test]
fn javascript() {
    check_edits(
        "a.test.js::home > small orders pay",
        "a.test.js",
        JAVASCRIPT,
        &[
            ("it(\"small orders pay => test('it\\'s \"five\"' + \"", false),
            ("it(\"small orders pay\" => test('it\\'s five'", true),
            ("home => at home", true),
            ("equal(shipping(10), 5); => equal( // why\n shipping(10),\n 5,\n )", true),
            ("\"a b\" => 'a b'", true),
            (", 9) => , 8)", true),
            (", 5) => , 6)", false),
            ("\"a b\" => \"ab\"", false),
            ("equal( => notEqual(", false),
            ("equal( => // equal(", false),
            ("equal( => return; equal(", false),
            ("it( => it.skip(", false),
            ("describe( => describe.skip(", false),
            ("\"home\", => \"home\", { skip: true },", false),
        ],
    );
}

#[test]
fn python() {
    let text = "class TestPrice:\n    @pytest.mark.parametrize('n', [\n        1, 2,\n    ])\n    def test_pays(self, n):\n\
        \x20       text = '''\nx'''\n\n        assert cost(n) >= 5\n\n    def test_other(self):\n        assert 1\n";
    for test in ["tests/test_a.py::TestPrice > test_pays[1]", "tests.test_a.TestPrice::test_pays"] {
        check_edits(
            test,
            "tests/test_a.py",
            text,
            &[
                ("test_pays => test_is_charged", true),
                ("assert 1 => assert 2", true),
                (">= 5 => >= 5  # flat", true),
                (">= => >", false),
                ("1, 2, => 1,", false),
                ("test_pays => _test_pays", false),
                ("class => @pytest.mark.skip\nclass", false),
            ],
        );
    }
}

#[test]
fn other_languages() {
    let rust = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn pays() { assert_eq!(cost(1), 5); }\n}\n";
    let cases =
        [("pays => charged", true), ("5) => 6)", false), ("#[test] => ", false), ("fn p => #[ignore] fn p", false)];
    check_edits("src/lib.rs::price > tests > pays", "src/price.rs", rust, &cases);

    let go = "func TestCost(t *testing.T) {\n\trows := []row{{\"flat\", 5}}\n\
        \tt.Run(\"small order\", func(t *testing.T) { eq(t, 7) })\n}\n";
    let cases = [("small order => small", true), ("5} => 6}", true), ("7) => 8)", false)];
    check_edits("ex.com/shop/price::TestCost > small_order", "price/a_test.go", go, &cases);
    let cases = [("TestCost => TestPrice", true), ("5} => 6}", false), ("TestCost => skipCost", false)];
    check_edits("ex.com/shop/price::TestCost > flat", "price/a_test.go", go, &cases);

    let cases = [("pays => charged", true), ("5 => 6", false)];
    let java = "class PriceTest {\n  @Test\n  void pays() throws E {\n    assertEquals(5, cost());\n  }\n}\n";
    check_edits("shop.PriceTest::pays()", "src/test/java/shop/PriceTest.java", java, &cases);
    let ruby = "RSpec.describe Price do\n  it 'pays' do\n    expect(cost).to eq 5\n  end\nend\n";
    check_edits("spec/price_spec.rb::Price > pays", "spec/price_spec.rb", ruby, &cases);
}

#[test]
fn a_test_may_move_but_not_vanish() {
    let (test, base) = ("a.test.js::home > small orders pay", [("a.test.js", JAVASCRIPT), ("b.test.js", JAVASCRIPT)]);
    assert_eq!(keeps(test, &base, &[("a.test.js", GONE), ("test/c.js", JAVASCRIPT)]), Some(true));
    assert_eq!(keeps(test, &base, &[("a.test.js", GONE), ("attic/c.js", JAVASCRIPT)]), Some(false));
    assert_eq!(keeps(test, &base, &[("a.test.js", GONE)]), Some(false));
    // Its twin was there before.
    assert_eq!(keeps(test, &base, &[("a.test.js", GONE), ("b.test.js", &format!("{JAVASCRIPT}\n"))]), Some(false));
    assert_eq!(keeps(test, &base, &[("b.test.js", GONE)]), None);
    assert_eq!(keeps("a.test.js::adds 1 and 2", &base, &[("a.test.js", GONE)]), None);

    let rust = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {}\n}";
    for namesake in ["src/lib.rs::a > tests > works", "src/lib.rs::tests > works"] {
        assert_eq!(keeps(namesake, &[("src/b.rs", rust)], &[("src/b.rs", "")]), None);
    }
}

#[test]
fn a_test_may_follow_a_rename() {
    let code =
        "exports.shipping = total => 5;\nexports.isFree = () => true;\nexports.flat = () => { throw new TypeError() };";
    let test =
        "test('pays', () => { equal(require('../price.js').shipping(10), 5); equal(isFree(), true, TypeError); });";
    let read = |edits: &str| {
        let edited = |text: &str| {
            edits
                .split(", ")
                .filter_map(|edit| edit.split_once(" => "))
                .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
        };
        let (path, code_now, test_now) = (edited("./price.js"), edited(code), edited(test));
        let mut edits = vec![(&path[2..], &*code_now), ("test/a.js", &*test_now)];
        edits.extend((path != "./price.js").then_some(("price.js", GONE)));
        keeps("test/a.js::pays", &[("price.js", code), ("test/a.js", test)], &edits) == Some(true)
    };
    check(
        read,
        &[
            ("shipping => postage", true),
            ("/price.js => /lib/cost.js, shipping => postage, isFree => costsNothing", true),
            ("shipping => postage, 5 => 6", false),
            ("shipping(10) => flat(10)", false),
            ("../price.js => ../legacy/price.js", false),
            ("true => false", false),
            ("TypeError => RangeError", false),
        ],
    );
}
