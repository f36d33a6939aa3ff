//! Progress through the files of a table. It is drawn on standard error, and only if that is a
//! terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A spinner for the time in which the files are listed. Dropping it clears it.
pub fn finding_files() -> ProgressBar {
    let bar = ProgressBar::new_spinner()
        .with_style(style("{spinner} finding files"))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// Turns the spinner into a bar that counts up to `files`.
pub fn count_files(bar: &ProgressBar, files: u64) {
    bar.set_length(files);
    bar.set_style(style("{bar:32.cyan/dim} {human_pos} of {human_len} files, {eta} left"));
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}
