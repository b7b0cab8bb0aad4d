//! Built-in descriptions of devices that need not be present.

use crate::{BackendKind, Device, Error, Result};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A named device description and where its figures come from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// The device as its runtime reports it.
    #[serde(flatten)]
    pub device: Device,
    /// The backend that would drive it.
    pub backend: BackendKind,
    /// The origin of the figures. Keep it beside them: some are under CC BY 4.0.
    pub source: String,
}

impl Profile {
    /// Every built-in profile.
    pub fn all() -> &'static [Profile] {
        #[derive(Deserialize)]
        struct File {
            profile: Vec<Profile>,
        }
        static ALL: LazyLock<File> = LazyLock::new(|| {
            toml::from_str(include_str!("profiles.toml")).expect("the built-in profiles are valid")
        });
        &ALL.profile
    }

    /// The built-in profile of this name.
    pub fn named(name: &str) -> Result<&'static Profile> {
        Self::all().iter().find(|profile| profile.device.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().iter().map(|profile| profile.device.name.as_str()).collect();
            Error::Input(format!("there is no profile {name:?}; choose from {}", names.join(", ")))
        })
    }
}

impl Device {
    /// The device of the built-in profile of this name.
    pub fn profile(name: &str) -> Result<Device> {
        Ok(Profile::named(name)?.device.clone())
    }
}
