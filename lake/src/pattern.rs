//! Paths with wildcards that no shell has expanded: `*`, `?`, `[a-z]`, `{a,b}` and `**`.

use std::path::Path;

use glob::Pattern;
use orcmeta::{Result, ensure, error};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const MAX_ALTERNATIVES: usize = 4096;

/// Whether `path` can be read as a pattern. It is one only if nothing has that very name.
pub fn is_pattern(path: &Path) -> bool {
    matches!(Wildcards::parse(path.to_str().unwrap_or_default()), Ok(Some(_)))
}

/// A pattern stands for the files that it matches, and for those under the folders that it matches.
pub(crate) struct Wildcards {
    /// The folder before the first wildcard. It ends in a slash, or is empty.
    pub folder: String,
    /// For each way to read the braces, a pattern for each name beneath `folder`.
    alternatives: Vec<Vec<Pattern>>,
}

impl Wildcards {
    /// `None` if `text` has no wildcard.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let Some(first) = text.find(WILDCARDS) else { return Ok(None) };
        let (folder, rest) = text.split_at(text[..first].rfind('/').map_or(0, |slash| slash + 1));
        let (mut pending, mut alternatives) = (vec![rest.to_owned()], Vec::new());
        while let Some(text) = pending.pop() {
            ensure!(
                pending.len() + alternatives.len() < MAX_ALTERNATIVES,
                LimitExceeded,
                "the braces of the pattern give more than {MAX_ALTERNATIVES} alternatives"
            );
            if let Some((head, after)) = text.split_once('}')
                && let Some((before, choices)) = head.rsplit_once('{')
            {
                pending.extend(choices.split(',').map(|choice| [before, choice, after].concat()));
                continue;
            }
            let mut names: Vec<_> = text.split('/').filter(|name| !name.is_empty()).collect();
            // A run of `**` means what one does, and would make matching try every way to share it out.
            names.dedup_by(|one, other| *one == "**" && *other == "**");
            let names = names.into_iter().map(Pattern::new);
            alternatives.push(names.collect::<std::result::Result<_, _>>().map_err(|cause| {
                error!(NotFound, "nothing has this name, and it is no pattern: {}", cause.msg)
            })?);
        }
        Ok(Some(Self { folder: folder.into(), alternatives }))
    }

    /// Whether the pattern stands for the file at `path`, which is relative to `folder`.
    pub fn matches(&self, path: &[u8]) -> bool {
        self.reaches(path, false)
    }

    /// Whether it may stand for anything under the folder at `path`.
    pub fn may_match_under(&self, path: &[u8]) -> bool {
        self.reaches(path, true)
    }

    fn reaches(&self, path: &[u8], is_folder: bool) -> bool {
        let path = String::from_utf8_lossy(path);
        let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
        self.alternatives.iter().any(|patterns| reaches(patterns, &names, is_folder))
    }
}

fn reaches(patterns: &[Pattern], names: &[&str], is_folder: bool) -> bool {
    match (patterns, names) {
        ([], _) => true,
        (_, []) => is_folder,
        ([any, rest @ ..], _) if any.as_str() == "**" => {
            is_folder || (0..names.len()).any(|skipped| reaches(rest, &names[skipped..], false))
        }
        ([pattern, rest @ ..], [name, deeper @ ..]) => {
            pattern.matches(name) && reaches(rest, deeper, is_folder)
        }
    }
}
