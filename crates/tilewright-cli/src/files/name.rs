//! `FILE.npy`, `FILE.npz:NAME` or `FILE.safetensors:NAME`.

use anyhow::{Result, bail};
use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug)]
pub struct ArrayName {
    path: PathBuf,
    member: Option<String>,
}

impl From<OsString> for ArrayName {
    fn from(argument: OsString) -> Self {
        let split = argument.to_str().and_then(|text| {
            let lower = text.to_ascii_lowercase();
            let colon = [".npz:", ".safetensors:"]
                .iter()
                .filter_map(|end| Some(lower.rfind(end)? + end.len() - 1))
                .max()?;
            Some(Self { path: text[..colon].into(), member: Some(text[colon + 1..].into()) })
        });
        split.unwrap_or(Self { path: argument.into(), member: None })
    }
}

impl ArrayName {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's extension, in lower case.
    pub(super) fn extension(&self) -> String {
        self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// The position, among the names in the file, of the array that is meant.
    pub(super) fn choose(&self, names: &[&str]) -> Result<usize> {
        const SHOWN: usize = 12;
        let found = match &self.member {
            Some(member) => names.iter().position(|name| name == member),
            None => (names.len() == 1).then_some(0),
        };
        if let Some(position) = found {
            return Ok(position);
        }
        let mut shown: Vec<_> = names.iter().map(|name| name.escape_debug().to_string()).collect();
        // Names that contain what was asked for come first.
        shown.sort_by_key(|name| {
            (self.member.as_ref().is_some_and(|member| !name.contains(member)), name.clone())
        });
        let more = if names.len() > SHOWN { ", …" } else { "" };
        let list = shown[..names.len().min(SHOWN)].join(", ") + more;
        match &self.member {
            _ if names.is_empty() => bail!("the file holds no arrays"),
            Some(_) => bail!("the file has no array of that name; it has {list}"),
            None => bail!("the file holds {} arrays, so name one as FILE:NAME; it has {list}", names.len()),
        }
    }
}

impl fmt::Display for ArrayName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)?;
        self.member.iter().try_for_each(|member| write!(f, ":{member}"))
    }
}
