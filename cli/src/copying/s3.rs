//! Sends all files of a copy to S3 as hidden uploads, and only then makes them appear.

use std::path::Path;

use orcmeta::table::listing::is_data;
use orcmeta::{Error, Result, error};
use orcmeta_lake::s3::{Bucket, Upload, prefix};

use super::{Content, Item, S3_JOBS, in_parallel};
use crate::failure::warn;

struct Staged {
    upload: Upload,
    url: String,
    is_marker: bool,
}

pub(super) fn write(items: &[Item], bucket: &Bucket, root: &str) -> Result<()> {
    let files: Vec<_> = items.iter().filter(|it| !matches!(it.content, Content::Folder)).collect();
    let is_alone = files.len() == 1;
    let mut staged = in_parallel(S3_JOBS, files.into_iter(), |item| {
        let key = match item.name.to_str() {
            Some("") => root.to_owned(),
            Some(name) => prefix(root) + name,
            None => return Err(error!(Unsupported, "S3 takes only UTF-8 names").at(&item.source)),
        };
        let expected_bytes = match &item.content {
            Content::Folder => 0,
            Content::Bytes(bytes) => bytes.len(),
            Content::Downgraded(copy) => copy.source_length(),
        };
        let url = bucket.url(&key);
        let at_url = |error: Error| error.at(Path::new(&url));
        let mut upload = bucket.upload(&key, expected_bytes).map_err(at_url)?;
        item.write_to(&mut upload)?;
        // A file that waits for no other can be sent and shown by one request.
        if !is_alone {
            upload.stage().map_err(at_url)?;
        }
        let is_marker = item.name.file_name().is_some_and(|it| !is_data(it.as_encoded_bytes()));
        Ok(Staged { upload, url, is_marker })
    })?;

    // Whoever waits for a marker such as `_SUCCESS` must find all data in place.
    let published = [false, true].into_iter().try_for_each(|is_marker| {
        let files = Vec::from_iter(staged.iter_mut().filter(|file| file.is_marker == is_marker));
        let publish =
            |file: &mut Staged| file.upload.publish().map_err(|it| it.at(file.url.as_ref()));
        in_parallel(S3_JOBS, files.into_iter(), publish).map(drop)
    });
    if published.is_err() {
        in_parallel(S3_JOBS, staged.into_iter().rev(), |Staged { upload, url, .. }| {
            if let Err(error) = upload.withdraw() {
                warn(error.within("this part of the failed copy may be left").at(url.as_ref()));
            }
            Ok(())
        })?;
    }
    published
}
