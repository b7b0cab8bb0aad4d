//! Built-in descriptions of devices that need not be present.

use crate::{BackendKind, Device, Error, Result};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// The version of a profile's file.
const VERSION: i64 = 1;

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

    /// Reads what [`to_toml`](Self::to_toml) wrote, edited or not.
    pub fn from_toml(text: &str) -> Result<Self> {
        let unreadable = |error: toml::de::Error| Error::Input(error.to_string().trim_end().into());
        let mut table: toml::Table = text.parse().map_err(unreadable)?;
        if let Some(version) = table.remove("version").filter(|version| version.as_integer() != Some(VERSION))
        {
            return Err(Error::Input(format!(
                "it has version {version}, and this release reads version {VERSION}"
            )));
        }
        let profile: Self = table.clone().try_into().map_err(unreadable)?;
        // A misspelt limit would otherwise be no limit.
        let known: toml::Table = profile.to_toml()?.parse().map_err(unreadable)?;
        match stranger(&table, &known) {
            Some(key) => Err(Error::Input(format!("a profile has no `{key}`"))),
            None => profile.device.validate().map(|()| profile),
        }
    }

    /// The profile as a file.
    pub fn to_toml(&self) -> Result<String> {
        let text = toml::to_string(self).map_err(|error| Error::Input(error.to_string()))?;
        Ok(format!("version = {VERSION}\n{text}"))
    }
}

/// A key of `table`, at any depth, that `known` lacks.
fn stranger<'a>(table: &'a toml::Table, known: &toml::Table) -> Option<&'a str> {
    table.iter().find_map(|(key, value)| match known.get(key) {
        Some(inner) => stranger(value.as_table()?, inner.as_table()?),
        None => Some(key.as_str()),
    })
}

impl Device {
    /// Rejects limits that no device has, and that planning could not use.
    fn validate(&self) -> Result<()> {
        let (limits, has) = (&self.limits, self.capabilities);
        let rules = [
            (
                self.alignment.is_power_of_two() && (4..=4096).contains(&self.alignment),
                "alignment must be a power of two from 4 to 4096",
            ),
            (
                1 <= limits.plane_size_min
                    && limits.plane_size_min <= limits.plane_size_max
                    && limits.plane_size_max <= 128,
                "plane sizes must be in order, from 1 to 128",
            ),
            (limits.max_shared_bytes <= 1 << 30, "max_shared_bytes must be at most 2^30"),
            (limits.max_units_per_cube <= 1 << 16, "max_units_per_cube must be at most 65536"),
            (
                self.processors.is_none_or(|count| (1..=1 << 16).contains(&count)),
                "processors must be from 1 to 65536",
            ),
            (!has.tensor_cores || self.plane_width() == Some(32), "tensor_cores needs planes of 32"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::Input(rule.into())))
    }

    /// The device of the built-in profile of this name.
    pub fn profile(name: &str) -> Result<Device> {
        Ok(Profile::named(name)?.device.clone())
    }
}
