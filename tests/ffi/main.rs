//! The committed header is the one that the sources generate.

const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/orcmeta.h"));

#[test]
fn the_committed_header_is_current() {
    assert!(
        include_str!("../../include/orcmeta.h") == GENERATED,
        "include/orcmeta.h is stale: run `make header`"
    );
}

#[test]
fn every_function_first_says_what_it_does() {
    let blocks = GENERATED.split("\n\n");
    let is_function = |block: &&str| block.ends_with(");") && !block.contains("typedef");
    let starts_with_verb = |block: &&str| {
        let word = block.strip_prefix("/**\n * ").and_then(|text| text.split(' ').next());
        word.is_some_and(|word| word.len() > 3 && word.ends_with('s') && word != "This")
    };
    let (good, bad): (Vec<_>, Vec<_>) = blocks.filter(is_function).partition(starts_with_verb);
    assert!(bad.is_empty() && good.len() > 200, "{bad:#?}");
}
