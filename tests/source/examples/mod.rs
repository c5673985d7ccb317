//! The examples of `docs/architecture.md`, compiled so that the page stays true.
#![allow(dead_code)]

mod badges;
mod lists;

#[test]
fn the_page_has_the_examples_that_compile() {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let page = words(include_str!("../../../docs/architecture.md"));
    for example in [include_str!("badges.rs"), include_str!("lists.rs")] {
        assert!(page.contains(&words(example)), "the page differs from:\n{example}");
    }
}
