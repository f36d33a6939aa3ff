//! Turns a command's FILE argument into an open tail, a plan or a census.

use std::path::{Path, PathBuf};

use orcmeta::source::Source;
use orcmeta::table::Depth;
use orcmeta::table::census::{Census, Question};
use orcmeta::table::listing::{ListedFile, Listing};
use orcmeta::tail::{Options, Setting, Tail};
use orcmeta::{Result, ensure};
pub use orcmeta_lake::cores as threads;
use orcmeta_lake::{IndexPlace, Planned, Request, s3};

use crate::client::Remote;
use crate::failure::{Failure, Outcome};
use crate::{typed, walk};

/// The arguments of every command that reads one file; `#[command(flatten)]` it.
#[derive(clap::Args)]
pub struct Input {
    /// An ORC file: a path or s3://BUCKET/KEY
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,
    /// Where the file ends, if it is still being written [default: what FILE_flush_length says]
    #[arg(long, value_name = "SIZE", value_parser = typed::size, help_heading = "Reading")]
    #[arg(conflicts_with = "server")]
    length: Option<u64>,
    /// FILE is only the tail, as `assemble` writes it, of a file of this many bytes
    #[arg(long, value_name = "SIZE", value_parser = typed::size, help_heading = "Reading")]
    #[arg(conflicts_with_all = ["server", "length"])]
    tail_of: Option<u64>,
    #[command(flatten)]
    pub access: Access,
}

impl Input {
    /// The whole tail, stripe statistics included.
    pub fn open(&self) -> Result<Tail> {
        self.open_with(Options::default())
    }

    pub fn open_with(&self, options: Options) -> Result<Tail> {
        self.open_part(true, options)
    }

    /// For a command that needs no stripe statistics.
    pub fn open_footer(&self) -> Result<Tail> {
        self.open_part(false, Options::default())
    }

    pub fn open_part(&self, with_statistics: bool, options: Options) -> Result<Tail> {
        // Only stripe statistics use threads, and counting the cores takes a dozen system calls.
        let threads = if with_statistics { threads().min(MAX_TAIL_THREADS) } else { 1 };
        let options = Options { length: self.length, threads, ..options };
        let Some(file_length) = self.tail_of else {
            return self.access.open_part(&self.file, with_statistics, options);
        };
        let (source, options) = (self.source()?, self.access.limits.applied_to(options)?);
        let open = || {
            let (length, limit) = (source.len(), options.max_result_bytes);
            ensure!(
                length <= limit,
                LimitExceeded,
                "the tail takes {length} bytes, more than max_result_bytes, {limit}"
            );
            Tail::open_suffix(
                source.with_reader(|reader| reader.read(0..length))?,
                file_length,
                &options,
            )
        };
        open().map_err(|error| error.at(&self.file))
    }

    /// Plans `request` on the file or table.
    pub fn plan(&self, mut request: Request) -> Outcome<Planned> {
        // The tails of a table are many and small, so only a file that is named alone gets threads.
        let threads = if self.file.is_file() { threads().min(MAX_TAIL_THREADS) } else { 1 };
        let options = Options { length: self.length, threads, ..Options::default() };
        request.options = self.access.limits.applied_to(options)?;
        let client = self.access.remote.client()?;
        // A server plans under its own limits, so a plan under others is made here, from the tail.
        if let Some(client) = client.filter(|_| self.access.limits.limit.is_empty()) {
            return Ok(client.plan(&self.file, &request)?);
        }
        if self.tail_of.is_none() && client.is_none() {
            let planned = orcmeta_lake::plan(&self.file, &request)?;
            if planned.tail.is_none() && self.length.is_some() {
                return Err(Failure::usage("--length is for one file, and this is a table"));
            }
            return Ok(planned);
        }
        if request.query.columns.is_some() {
            return Err(Failure::usage("the bytes of columns cannot be told from a tail alone"));
        }
        request.query.depth = request.query.depth.min(Depth::Stripes);
        let tail = self.open_part(request.sql.is_some(), Options::default())?;
        let path = self.file.as_os_str().as_encoded_bytes().into();
        Ok(orcmeta_lake::plan_file(ListedFile { path, ..ListedFile::default() }, tail, &request)?)
    }

    /// Whether the other arguments allow the path to name a table.
    pub fn may_be_table(&self) -> bool {
        self.length.is_none() && self.tail_of.is_none()
    }

    pub fn is_local_folder(&self) -> bool {
        self.may_be_table() && !self.access.is_remote(&self.file) && self.file.is_dir()
    }

    /// Answers `question` about the file or table.
    pub fn census(&self, question: Question, index: &IndexPlace) -> Outcome<Census> {
        let options = self.access.limits.applied_to(Options::default())?;
        match self.access.remote.client()? {
            None => Ok(orcmeta_lake::census(&self.file, question, index, options)?),
            Some(_) if *index != IndexPlace::Usual || !self.access.limits.limit.is_empty() => {
                Err(Failure::usage("for a table, a server chooses the index and the limits itself"))
            }
            Some(client) => Ok(client.census(&self.file, &question)?),
        }
    }

    /// All of the file's bytes.
    pub fn source(&self) -> Result<Source> {
        self.access.source(&self.file)
    }

    /// Runs `work` on the open file, so that the library's errors say which file is bad.
    pub fn naming_file<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        work().map_err(|failure| match failure {
            Failure::Library(error) => error.at(&self.file).into(),
            other => other,
        })
    }
}

/// More would only wait for the thread that prints.
const MAX_TAIL_THREADS: usize = 4;

/// The argument that changes the limits on a tail.
#[derive(clap::Args)]
pub struct Limits {
    /// Change a limit that an error names, such as max_columns=2000000 or max_footer_bytes=1G
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit, help_heading = "Reading")]
    limit: Vec<(Setting, u64)>,
}

impl Limits {
    pub fn applied_to(&self, mut options: Options) -> Result<Options> {
        for &(setting, value) in &self.limit {
            options.set(setting as u32, value)?;
        }
        Ok(options)
    }
}

/// How files are reached. Every argument that names a file is resolved here.
#[derive(clap::Args)]
pub struct Access {
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    remote: Remote,
}

impl Access {
    pub fn open(&self, file: &Path, options: Options) -> Result<Tail> {
        self.open_part(file, true, options)
    }

    pub fn open_footer(&self, file: &Path, options: Options) -> Result<Tail> {
        self.open_part(file, false, options)
    }

    fn open_part(&self, file: &Path, with_statistics: bool, options: Options) -> Result<Tail> {
        let options = self.limits.applied_to(options)?;
        if let Some(client) = self.remote.client()? {
            return client.tail(file, with_statistics, &options);
        }
        orcmeta_lake::open(file, &options)
    }

    /// The footer of a file that [`Self::list_all`] gave.
    pub fn open_listed(&self, file: &ListedFile) -> Result<Tail> {
        match self.remote.client()? {
            Some(_) => self.open_footer(file.as_path(), Options::default()),
            None => orcmeta_lake::open_listed(file, &self.limits.applied_to(Options::default())?),
        }
    }

    pub fn source(&self, file: &Path) -> Result<Source> {
        ensure!(
            self.remote.client()?.is_none(),
            InvalidArgument,
            "this reads more than the tail, which is all that --server sends"
        );
        orcmeta_lake::source(file)
    }

    /// The data files at or under `path`.
    pub fn list(&self, path: &Path) -> Outcome<Vec<walk::Entry>> {
        Ok(walk::entries(self.list_all(&[path.to_owned()])?))
    }

    /// The data files at or under `paths`, each once.
    pub fn list_all(&self, paths: &[PathBuf]) -> Result<Listing> {
        match self.remote.client()? {
            Some(client) => orcmeta_lake::list_all_by(paths, |path| client.list(path)),
            None => orcmeta_lake::list_all(paths),
        }
    }

    /// Whether each read of `path` waits for a network.
    pub fn is_remote(&self, path: &Path) -> bool {
        s3::is_url(path) || !matches!(self.remote.client(), Ok(None))
    }
}

fn limit(text: &str) -> std::result::Result<(Setting, u64), String> {
    const LIMITS: [(&str, Setting); 7] = [
        ("max_footer_bytes", Setting::MaxFooterBytes),
        ("max_stripe_statistics_bytes", Setting::MaxStripeStatisticsBytes),
        ("max_columns", Setting::MaxColumns),
        ("max_stripes", Setting::MaxStripes),
        ("max_depth", Setting::MaxDepth),
        ("max_streamed_bytes", Setting::MaxStreamedBytes),
        ("max_result_bytes", Setting::MaxResultBytes),
    ];
    let (typed_name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let typed_name = typed_name.trim().to_ascii_lowercase().replace('-', "_");
    let known = LIMITS.into_iter().find(|limit| limit.0 == typed_name);
    let (name, setting) = known
        .ok_or_else(|| format!("the limits are {}", LIMITS.map(|limit| limit.0).join(", ")))?;
    let value = if name.ends_with("_bytes") { typed::size(value)? } else { typed::count(value)? };
    Options::default().set(setting as u32, value).map_err(|error| error.to_string())?;
    Ok((setting, value))
}
