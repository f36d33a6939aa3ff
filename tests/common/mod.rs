//! Files for tests: the project's own, the public corpus, and tails crafted byte by byte.

#![allow(dead_code)]

pub mod child;
pub mod craft;
pub mod fuse;
pub mod rewrites;

use std::path::{Path, PathBuf};
use std::{env, fs};

use orcmeta::tail::{Options, Tail};

fn data_folder() -> PathBuf {
    let mut folders =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|root| root.join("tests/data"));
    folders.find(|folder| folder.join("codec_none.orc").exists()).unwrap()
}

/// `tests/data/NAME.orc`. The name may start with a folder, as in `faults/rewrite-after`.
pub fn data(name: &str) -> PathBuf {
    data_folder().join(format!("{name}.orc"))
}

pub fn open(name: &str) -> Tail {
    Tail::open_path(data(name), &Options::default()).unwrap()
}

fn orc_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()))
    {
        let path = entry.unwrap().path();
        if ["faults", "indexed", "drift"].iter().any(|folder| path.ends_with(folder)) {
            // Those files have no expected tails, and some are damaged or unreadable on purpose.
            continue;
        } else if path.is_dir() {
            files.extend(orc_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "orc") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The files in `tests/data`, without those in its folders.
pub fn made() -> Vec<PathBuf> {
    orc_files(&data_folder())
}

/// The public corpus if `ORCMETA_CORPUS` names it, and otherwise [`made`].
pub fn corpus() -> Vec<PathBuf> {
    let files =
        env::var_os("ORCMETA_CORPUS").map_or_else(made, |folder| orc_files(Path::new(&folder)));
    assert!(!files.is_empty(), "the corpus has no files");
    files
}

/// The tail as ORC Java parses it, in the shape that `tests/data/README.md` describes.
pub fn expected(file: &Path) -> serde_json::Value {
    let json = fs::File::open(file.with_extension("orc.json.gz")).unwrap();
    serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(json))).unwrap()
}
