use caf_domain::toolchain::is_input;

#[test]
fn manifests_are_inputs() {
    assert!(is_input("web/package.json"));
}
