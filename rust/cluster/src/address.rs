//! Files on their way to a worker.

use std::io::ErrorKind;
use std::path::PathBuf;

use markov_base::message::path;
use markov_base::{Facts, Result};
use markov_sources::Listed;
use markov_storage::Location;
use serde::{Deserialize, Serialize};

use crate::task::{ClusterProblem, Site};

/// A file as the user named it, and as a worker finds it from any working directory.
#[derive(Serialize, Deserialize)]
pub struct Address {
    #[serde(with = "path")]
    given: PathBuf,
    #[serde(with = "path")]
    absolute: PathBuf,
    /// Only for an object in a store.
    size: Option<u64>,
}

impl Address {
    pub fn of(file: &Location) -> Self {
        let (given, size) = (file.to_path_buf(), file.store().and_then(|_| file.size()));
        let absolute = std::path::absolute(&given).ok().filter(|_| size.is_none());
        Self { absolute: absolute.unwrap_or_else(|| given.clone()), given, size }
    }

    /// A file that only the driver sees is a fault of the cluster, and no reason to skip it.
    pub fn at(&self, site: &Site<'_>) -> Result<Location> {
        if let Some(size) = self.size {
            return Ok(Location::in_store(&site.store, self.given.clone(), size));
        }
        match self.absolute.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(ClusterProblem::Unseen.in_file(&self.absolute))
            }
            _ => Ok(Location::on_disk(self.absolute.clone()).called(self.given.clone())),
        }
    }
}

/// With what its path says of a table.
#[derive(Serialize, Deserialize)]
pub struct SentFile {
    address: Address,
    is_named: bool,
    depth: usize,
    constants: Vec<(String, Option<String>)>,
}

impl SentFile {
    pub fn of(file: &Listed) -> Self {
        let Listed { ref path, is_named, depth, ref constants, .. } = *file;
        Self { address: Address::of(path), is_named, depth, constants: constants.clone() }
    }

    pub fn at(&self, site: &Site<'_>) -> Result<Listed> {
        let path = self.address.at(site)?;
        Ok(Listed::elsewhere(path, self.is_named, self.depth, self.constants.clone()))
    }
}
