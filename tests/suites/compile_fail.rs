//! Mistakes that the types rule out.

#[test]
fn these_do_not_compile() {
    trybuild::TestCases::new().compile_fail("compile-fail/*.rs");
}
