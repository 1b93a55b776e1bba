use crate::{command, suite};

#[test]
fn runners_are_found_behind_wrappers() {
    for (call, runner) in [
        ("NODE_ENV=test TZ='A·B' jest", "jest"),
        ("cross-env NODE_ENV=test react-scripts test --env=jsdom", "jest"),
        ("tsdx test --notify", "jest"),
        ("npx --yes jest@29", "jest"),
        ("yarn jest mocha", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("pnpm vitest", "vitest"),
        ("pnpm exec vitest run bench", "vitest"),
        ("npm exec -- vitest --project bench", "vitest"),
        ("./node_modules/.bin/mocha", "mocha"),
        ("nyc --reporter lcov --require jest mocha", "mocha"),
        ("istanbul cover node_modules/mocha/bin/_mocha -- -R dot", "mocha"),
        ("ts-mocha -p tsconfig.json", "mocha"),
        ("c8 node --import tsx --test", "node --test"),
        ("npx tsx --test src/*.ts", "node --test"),
        ("c8 --100 ava", "ava"),
        ("node -r esm node_modules/.bin/tape test/*.js", "tape"),
    ] {
        assert_eq!(suite(call).map(|suite| suite.runner()), Some(runner), "{call}");
    }
}

#[test]
fn other_commands_are_no_test_run() {
    for call in [
        "eslint jest",
        "rm -rf mocha",
        "echo jest",
        "npx eslint jest",
        "yarn add jest",
        "pnpm run jest",
        "pnpm -r exec jest",
        "nyc report",
        "nyc",
        "A=jest",
        "vitest bench",
        "vitest --config a.js bench",
        "jest --listTests",
        "mocha init docs",
        "react-scripts build",
        "node jest",
        "node scripts/jest.js",
        "node build.js --test",
    ] {
        assert_eq!(suite(call), None, "{call}");
    }
}

/// With `…` for what is added to every call of a runner. The recordings show that part.
fn shortened(command: &str) -> String {
    let ends = [("--reporters=default", "--forceExit"), ("run --reporter=", "--bail=0"), ("--reporter json", "esac)")];
    let mut ends = ends.into_iter().chain([("--test --test-reporter=spec", "\"$CAF_REPORT\"")]);
    let outer = ends.find_map(|(first, last)| Some((command.split_once(first)?.0, command.split_once(last)?.1)));
    outer.map_or_else(|| command.into(), |(before, after)| format!("{before}…{after}"))
}

#[test]
fn a_whole_run_keeps_the_call_and_a_run_of_one_file_keeps_what_loads_code() {
    for (call, whole, one_file) in [
        (
            "TZ=\"$ZONE\" jest --bail 1 --watchAll -u -c 'a·b.js' --coverage -t x src",
            "TZ=\"$ZONE\" jest … -c 'a b.js' --coverage -t x src",
            "TZ=\"$ZONE\" jest … -c 'a b.js' --coverage=false --runTestsByPath ./a.js",
        ),
        (
            "yarn jest -- --reporters default jest-junit --projects a b",
            "yarn jest … --projects a b",
            "yarn jest … --projects a b --coverage=false --runTestsByPath ./a.js",
        ),
        (
            "react-scripts test --watchAll false --env=jsdom",
            "react-scripts test … --env=jsdom",
            "react-scripts test … --env=jsdom --coverage=false --runTestsByPath ./a.js",
        ),
        (
            "vitest -c v.ts watch --reporter=junit --outputFile.junit j.xml --coverage.all --silent src",
            "vitest … -c v.ts --coverage.all --silent src",
            "vitest … -c v.ts --silent --no-coverage ./a.js",
        ),
        (
            "mocha --require test/env -R spec -b --check-leaks -g slow -i -p 'test/**/*.js'",
            "mocha … --require test/env --check-leaks -g slow -i -p 'test/**/*.js'",
            "mocha … --require test/env --check-leaks -p ./a.js",
        ),
        ("ts-mocha -p ts.json t/*.ts", "ts-mocha … -p ts.json t/*.ts", "ts-mocha … -p ts.json ./a.js"),
        ("npx c8 --lines 90 mocha -- t", "npx c8 --lines 90 mocha … t", "npx mocha … ./a.js"),
        ("nyc -i esm mocha", "nyc -i esm mocha …", "nyc -i esm --check-coverage=false mocha … ./a.js"),
        (
            "istanbul cover _mocha --report lcov -- -R dot t",
            "istanbul cover _mocha --report lcov -- … t",
            "_mocha … ./a.js",
        ),
        ("istanbul cover _mocha", "istanbul cover _mocha -- …", "_mocha … ./a.js"),
        ("node bin/c8 mocha", "node bin/c8 mocha …", "node bin/c8 mocha … ./a.js"),
        (
            "node --import tsx --test --watch --test-reporter dot --experimental-test-coverage t/*.ts",
            "node … --import tsx --experimental-test-coverage t/*.ts",
            "node … --import tsx ./a.js",
        ),
        ("ava --fail-fast -m x -s t", "ava --tap --no-fail-fast -m x -s t", "ava --tap --no-fail-fast -s ./a.js"),
        ("tape -r esm t/*.js", "tape -r esm t/*.js", "tape -r esm ./a.js"),
    ] {
        assert_eq!(shortened(&command(call, "", None)), whole);
        assert_eq!(shortened(&command(call, "", Some("a.js"))), one_file);
    }
}

#[test]
fn a_file_is_one_word_and_never_an_option() {
    assert_eq!(command("tape", "web", Some("web/--it's $(x).js")), r"tape './--it'\''s $(x).js'");
    assert_eq!(command("tape", "web", Some("shared/a.js")), "tape ../shared/a.js");
}
