//! A deep schema has paths that are far larger together than its file.

use std::process::{Command, Stdio};

use orcmeta::orc::messages::Type;

use crate::common::craft::Craft;
use crate::common::{data, orcmeta};

#[test]
fn the_statistics_of_a_deep_schema_are_not_held_whole() {
    const DEPTH: u32 = 100;
    const WIDTH: u32 = 1000;
    let parent = |subtypes: Vec<u32>| {
        let name = |id| format!("{id:0>600}").into();
        let field_names = subtypes.iter().map(name).collect();
        Type { kind: Some(12), subtypes, field_names, ..Type::default() }
    };
    let mut craft = Craft::of(&data("codec_none"));
    let levels = (0..DEPTH).map(|id| vec![id + 1]).chain([(DEPTH + 1..=DEPTH + WIDTH).collect()]);
    let leaves = (0..WIDTH).map(|_| Type { kind: Some(4), ..Type::default() });
    (craft.footer.types, craft.footer.statistics) =
        (levels.map(parent).chain(leaves).collect(), Vec::new());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), craft.bytes()).unwrap();

    // The paths take 60 MB, and the command may have 48 MiB of data.
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -d 49152 && exec \"$@\"", "sh"]).arg(orcmeta().get_program());
    assert!(
        command.arg("stats").arg(file.path()).stdout(Stdio::null()).status().unwrap().success()
    );
}
