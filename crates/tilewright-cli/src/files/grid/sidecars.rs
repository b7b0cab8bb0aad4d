//! The files that GDAL keeps beside a grid.

use anyhow::Result;
use std::path::{Path, PathBuf};

/// The world file of a TIFF, if it has one.
pub fn world_file(path: &Path) -> Option<PathBuf> {
    let names = ["tfw", "TFW", "tifw", "TIFW", "wld", "WLD"].map(|extension| path.with_extension(extension));
    names.into_iter().find(|name| name.exists())
}

/// Removes the statistics, overviews and mask of an old output, as gdaldem does. GDAL would take
/// them for the new one's.
pub fn remove_stale(path: &Path) -> Result<()> {
    let names = ["aux.xml", "ovr", "msk"].map(|extension| path.with_added_extension(extension));
    Ok(names.iter().filter(|name| path.exists() && name.is_file()).try_for_each(std::fs::remove_file)?)
}
