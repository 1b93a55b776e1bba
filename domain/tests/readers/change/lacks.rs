use caf_domain::Sources;
use caf_domain::change::{Change, is_missing_package};

use super::{Texts, sources};
use crate::check;

/// Also holds each failure against the opposite change, which removes what this one adds.
#[track_caller]
fn check_lacks(base: Texts, edits: Texts, cases: &[(&str, &str)]) {
    let forth = sources(base, edits);
    let back = Sources { base: forth.change.clone(), change: forth.base.clone(), changed: forth.changed.clone() };
    let (forth, back) = (Change::of(&forth), Change::of(&back));
    check(|failure| forth.lacked_name(failure, "").unwrap_or_default(), cases);
    let mirrored: Vec<_> = cases.iter().map(|(failure, name)| (*failure, !name.is_empty())).collect();
    check(|failure| back.lacked_old_name(failure), &mirrored);
    assert!(cases.iter().all(|(failure, _)| !forth.lacked_old_name(failure)));
}

#[test]
fn javascript() {
    let code = "export const clean = x => String(x).trim();\nexport function hidden() {}\nexport function free() {}\n\
        export class Cart {}\nexport const RATES = {};\nfunction helper() {}\n// old old";
    let test = "import { free as isFree, hidden, Cart, old } from '../src/price.js';\n\
        test('needs no helper', () => { clean(5).trim(); price.RATES.home; result.length; });";
    check_lacks(
        &[("src/price.js", "export const clean = x => x;\nfunction hidden() {}\nexport const old = 1;")],
        &[
            ("src/price.js", &format!("{code}\nexport const old = 1;")),
            ("src/tax/index.ts", ""),
            ("data/rates.json", "{}"),
            ("test/a.test.js", test),
            ("test/fixtures/out.json", "{}"),
        ],
        &[
            ("TypeError: price.free is not a function", "free"),
            ("TypeError: (0 , _price.free) is not a function", "free"),
            ("TypeError: isFree is not a function", "free"),
            ("\x1b[31mTypeError: \x1b[1mCart\x1b[22m is not a constructor", "Cart"),
            ("ReferenceError: Cart is not defined", "Cart"),
            ("SyntaxError: The requested module './p.mjs' does not provide an export named 'hidden'", "hidden"),
            ("SyntaxError: Named export 'free' not found. The requested module", "free"),
            ("error TS2305: Module '\"../src/price\"' has no exported member 'free'.", "free"),
            ("error TS2339: Property 'free' does not exist on type 'Price'.", "free"),
            ("Property `free` does not exist in the provided object", "free"),
            ("TypeError: Cannot read properties of undefined (reading 'home')", "RATES"),
            ("Cannot destructure property 'x' of 'require(...).RATES' as it is undefined.", "RATES"),
            ("Error: Cannot find module '../src/tax'\nRequire stack:", "src/tax/index.ts"),
            (
                "Error [ERR_MODULE_NOT_FOUND]: Cannot find module '/w/dist/tax/index.js' imported from",
                "src/tax/index.ts",
            ),
            ("Error: Failed to resolve import \"@/tax\" from \"test/a.test.js\".", "src/tax/index.ts"),
            ("Error: ENOENT: no such file or directory, open '/w/data/rates.json'", "data/rates.json"),
            ("TypeError: x.trim is not a function", ""),
            ("TypeError: helper is not a function", ""),
            ("TypeError: price.old is not a function", ""),
            ("TypeError: Cannot read properties of undefined (reading 'length')", ""),
            ("Error: Cannot find module 'left-pad'", ""),
            ("Error: ENOENT: no such file or directory, open '/tmp/x/out.json'", ""),
            ("AssertionError: free: expected 5 to equal 0", ""),
        ],
    );
}

#[test]
fn python() {
    check_lacks(
        &[("shop/price.py", "def cost(a): pass\n")],
        &[
            ("shop/price.py", "def cost(a, abroad=False): a.region\r\ndef free(): pass\r\ndef patched(): pass\r\n"),
            ("shop/tax.py", "\u{feff}"),
            ("tests/test_a.py", "from shop import tax\nfree(cost(1, abroad=a.region))\npatch('shop.price.patched')"),
        ],
        &[
            ("ModuleNotFoundError: No module named 'shop.tax'", "shop/tax.py"),
            ("ImportError: cannot import name 'tax' from 'shop' (/w/shop/__init__.py)", "shop/tax.py"),
            ("ImportError: cannot import name 'free' from 'shop.price' (/w/shop/price.py)", "free"),
            ("AttributeError: module 'shop.price' has no attribute 'free'", "free"),
            ("AttributeError: <module 'shop.price'> does not have the attribute 'patched'", "patched"),
            ("TypeError: cost() got an unexpected keyword argument 'abroad'", "abroad"),
            ("NameError: name 'free' is not defined", "free"),
            ("E       fixture 'free' not found", "free"),
            ("AttributeError: 'NoneType' object has no attribute 'region'", ""),
            ("ModuleNotFoundError: No module named 'yaml'", ""),
        ],
    );
}

#[test]
fn compiled_languages() {
    let rust =
        "pub fn free() {}\nfn unused() {}\n#[cfg(test)]\nmod tests { fn t() { free(); sample(); } fn sample() {} }";
    check_lacks(
        &[("src/lib.rs", ""), ("a.go", "package shop")],
        &[
            ("src/lib.rs", rust),
            ("a.go", "package shop\nfunc Free() {}"),
            ("tax/rate.go", "package tax"),
            ("a_test.go", "func TestA() { Free() }"),
        ],
        &[
            ("error[E0425]: cannot find function `free` in module `p`", "free"),
            ("error[E0432]: unresolved imports `p::q`, `p::free`", "free"),
            ("error[E0599]: no variant or associated item named `Free` found for enum `E`", "Free"),
            ("error[E0560]: struct `S` has no field named `free`", "free"),
            ("error[E0609]: no field `free` on type `S`", "free"),
            ("error[E0603]: function `free` is private", "free"),
            ("error[E0425]: cannot find function `sample` in this scope", ""),
            ("error[E0425]: cannot find function `unused` in this scope", ""),
            ("./a_test.go:3:58: undefined: shop.Free", "Free"),
            ("./a_test.go:3:37: unknown field Free in struct literal of type S", "Free"),
            ("./a_test.go:3:45: s.Free undefined (type S has no field or method Free)", "Free"),
            ("a_test.go:2:8: no required module provides package ex.com/shop/tax; to add it:", "tax"),
            ("error: cannot find symbol\n  symbol:   method free(int)", "free"),
            ("NoMethodError: undefined method `free' for Price:Module", "free"),
            ("NoMethodError: undefined method `free' for nil:NilClass", ""),
            ("Error: Call to undefined method Shop\\Price::free()", "free"),
            ("a.c:(.text+0x9): undefined reference to `free'", "free"),
        ],
    );
}

#[test]
fn commands() {
    let sources = sources(
        &[("price.py", "")],
        &[("price.py", "def free(): pass\ndef flat(): pass"), ("bin/export.sh", ""), ("check.py", "price.flat()")],
    );
    let change = Change::of(&sources);
    check(
        |text| text.split_once(" => ").and_then(|(command, output)| change.lacked_name(output, command)),
        &[
            ("sh bin/export.sh => sh: 0: cannot open bin/export.sh: No such file", Some("bin/export.sh".to_owned())),
            ("bin/export.sh => sh: 1: bin/export.sh: not found", Some("bin/export.sh".into())),
            ("python3 check.py => python3: can't open file '/w/check.py': [Errno 2]", Some("check.py".into())),
            ("python3 check.py => module 'price' has no attribute 'flat'", Some("flat".into())),
            ("python3 -c 'price.free()' => module 'price' has no attribute 'free'", Some("free".into())),
            ("python3 price.py => module 'price' has no attribute 'free'", None),
            ("cat out.txt => cat: out.txt: No such file or directory", None),
        ],
    );
}

#[test]
fn missing_packages() {
    check(
        |output| is_missing_package(output).unwrap_or_default(),
        &[
            ("Error: Cannot find module 'left-pad/x'", "left-pad"),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package '@a/b' imported from /w/t.mjs", "@a/b"),
            ("ModuleNotFoundError: No module named 'yaml'", "yaml"),
            ("/usr/bin/python3: No module named pytest\n", "pytest"),
            ("error[E0433]: cannot find module or crate `rand` in this scope", "rand"),
            ("error: no matching package named `rand` found", "rand"),
            ("a_test.go:2:8: no required module provides package github.com/a/b; to add it:", "github.com/a/b"),
            ("Error: Cannot find module './free.js'", ""),
            ("Error: Cannot find module '/w/free.js'", ""),
            ("Failed to resolve import \"@/price\" from \"a.ts\"", ""),
            ("ModuleNotFoundError: No module named 'shop.free'", ""),
        ],
    );
}

#[test]
fn a_missing_file_that_rust_does_not_name() {
    let test = "#[test]\nfn reads() { std::fs::read(\"data/rate.txt\").unwrap(); }";
    let failure =
        "called `Result::unwrap()` on an `Err` value: Os { code: 2, kind: NotFound, message: \"No such file\" }";
    let lacked = |added| {
        let sources = sources(&[("src/lib.rs", "")], &[("tests/new.rs", test), (added, "5")]);
        let change = Change::of(&sources);
        [failure, "No such file or directory (os error 2)", "left: 1, right: 2"]
            .map(|it| change.lacked_name(it, "").is_some())
    };
    assert_eq!(lacked("data/rate.txt"), [true, true, false]);
    assert_eq!(lacked("changes/fix.md"), [false; 3]);
}
