//! Works out which program and release wrote a file, as far as its tail tells.
//!
//! A tail names the program that wrote the tail, which need not be the one that wrote the stripes.
//! ORC Java's `mergeFiles` copies any writer's stripes under its own id and release, and Trino and
//! Presto can pose as an old ORC Java. A rule about a fault in stripes, their statistics or their
//! indexes must therefore ask [`Writer::may_be`], which is true whenever the tail leaves it open.

use std::ops::RangeInclusive;

/// A release number: major, minor and patch.
pub type Release = (u32, u32, u32);

/// A program that writes ORC files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Java,
    Cpp,
    Presto,
    /// scritchley/orc.
    Go,
    Trino,
    Cudf,
    /// One with no registered id, such as orc-rust.
    Unknown,
}

/// What a tail says about its writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writer {
    program: Program,
    version: u32,
    /// The first and the last release that the recorded one can stand for. They differ only for a
    /// snapshot build.
    releases: Option<(Release, Release)>,
    is_merged: bool,
}

impl Writer {
    /// Takes the footer's writer id, the postscript's writer version, the footer's software
    /// version, and whether the footer records a calendar.
    pub fn new(id: u32, version: u32, software: Option<&[u8]>, has_calendar: bool) -> Self {
        use Program::*;
        let program = *[Java, Cpp, Presto, Go, Trino, Cudf].get(id as usize).unwrap_or(&Unknown);
        let releases = software.and_then(releases);
        // Java has recorded the calendar since 1.5.9, which writes version 7. It has recorded its
        // release since 1.5.13, which also writes 7, and 1.6.11, which writes 9.
        let least_own_version = match releases {
            Some((_, (1, 5, _))) => 7,
            _ if software.is_some() => 9,
            _ if has_calendar => 7,
            _ => 0,
        };
        let is_merged = program == Java && version < least_own_version;
        Self { program, version, releases, is_merged }
    }

    /// The program that the tail names.
    pub fn program(self) -> Program {
        self.program
    }

    /// The postscript's writer version, which each program counts on its own.
    pub fn version(self) -> u32 {
        self.version
    }

    /// The release that the tail names, if it names one. For a snapshot build it is the release
    /// that the snapshot leads up to.
    pub fn release(self) -> Option<Release> {
        self.releases.map(|(_, last)| last)
    }

    /// Whether ORC Java wrote the tail with a lower version than its own, so that the tail's id and
    /// release say nothing about the stripes. `mergeFiles` does that, since it keeps the version of
    /// its inputs. A copy whose version was lowered for old readers looks the same.
    pub fn is_merged(self) -> bool {
        self.is_merged
    }

    /// Whether `program` may have written any of the stripes.
    pub fn may_be(self, program: Program) -> bool {
        use Program::*;
        let poses_as_java = match (program, self.version) {
            // Old releases of cuDF record neither an id nor a version.
            (Cudf, 0) => true,
            // Their legacy mode declares Java's id and version 4.
            (Trino | Presto, 4) => true,
            // Java merged files before it recorded a release or a calendar, so those merges left no
            // sign. Of the other writers with version 6, C++ is the one whose files it always
            // manages to merge.
            (Cpp, 6) => true,
            (Presto | Go | Trino, 6) | (Cudf, 7) => self.is_merged,
            _ => false,
        };
        match self.program {
            Java => program == Java || poses_as_java,
            // Trino began as a fork of Presto, and its earlier releases write that id.
            Presto => matches!(program, Presto | Trino),
            named => program == named,
        }
    }

    /// Whether a release of `program` within `range` may have written any of the stripes. A file
    /// that records no release, or that was merged, may be from any release.
    pub fn may_be_release(self, program: Program, range: RangeInclusive<Release>) -> bool {
        let known = self.releases.filter(|_| self.program == program && !self.is_merged);
        self.may_be(program)
            && known.is_none_or(|(first, last)| first <= *range.end() && *range.start() <= last)
    }
}

/// The first and the last release whose code a build such as "1.7.3" or "1.8.0-SNAPSHOT" may have.
fn releases(text: &[u8]) -> Option<(Release, Release)> {
    let text = str::from_utf8(text).ok()?;
    let (numbers, suffix) = text.split_once('-').unwrap_or((text, ""));
    let mut numbers = numbers.split('.').map(|number| number.parse::<u32>().ok());
    let last = (numbers.next()??, numbers.next()??, numbers.next()??);
    // A snapshot was built at some time after its branch left the release before it.
    let first = match last {
        _ if !suffix.ends_with("SNAPSHOT") => last,
        (major, 0, 0) => (major.saturating_sub(1), 0, 0),
        (major, minor, 0) => (major, minor - 1, 0),
        (major, minor, patch) => (major, minor, patch - 1),
    };
    Some((first, last))
}

#[cfg(test)]
mod tests {
    use super::Program::*;
    use super::*;

    fn writer(id: u32, version: u32, software: Option<&str>) -> Writer {
        Writer::new(id, version, software.map(str::as_bytes), false)
    }

    #[test]
    fn a_release_is_in_a_range_unless_the_tail_rules_that_out() {
        for (software, expected) in [
            (Some("1.6.14"), false),
            (Some("1.7.0-SNAPSHOT"), true),
            (Some("1.7.0"), true),
            (Some("1.7.4-vendor.2"), true),
            (Some("1.7.5-SNAPSHOT"), true),
            (Some("1.7.5"), false),
            (Some("1.7.10"), false),
            (Some("1.8.0-SNAPSHOT"), true),
            (Some("1.9.0-SNAPSHOT"), false),
            (Some("unknown"), true),
            (None, true),
        ] {
            let found = writer(1, 6, software).may_be_release(Cpp, (1, 7, 0)..=(1, 7, 4));
            assert_eq!(found, expected, "{software:?}");
        }
        assert!(!writer(0, 9, Some("1.7.3")).may_be_release(Cpp, (1, 7, 0)..=(1, 7, 4)));
    }

    #[test]
    fn a_merged_file_may_be_from_any_writer_of_its_version() {
        let programs = |writer: Writer| {
            let all = [Java, Cpp, Presto, Go, Trino, Cudf, Unknown];
            Vec::from_iter(all.into_iter().filter(|&program| writer.may_be(program)))
        };
        for merged in [writer(0, 6, Some("2.3.0")), Writer::new(0, 6, None, true)] {
            assert_eq!(programs(merged), [Java, Cpp, Presto, Go, Trino]);
            assert!(merged.may_be_release(Cpp, (1, 7, 0)..=(1, 7, 4)));
        }
        assert_eq!(programs(writer(0, 6, None)), [Java, Cpp]);
        assert_eq!(programs(writer(0, 7, Some("2.3.0"))), [Java, Cudf]);
        assert_eq!(programs(writer(0, 7, Some("1.5.13"))), [Java]);
        assert_eq!(programs(writer(0, 9, Some("2.3.0"))), [Java]);
        assert_eq!(programs(writer(0, 4, None)), [Java, Presto, Trino]);
        assert_eq!(programs(writer(2, 6, None)), [Presto, Trino]);
        assert_eq!(programs(writer(4, 6, Some("411"))), [Trino]);
        assert_eq!(programs(writer(77, 9, None)), [Unknown]);
    }
}
