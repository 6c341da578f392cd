//! Where a file spout's text comes from, and the constructors that all formats share.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use trident_runtime::{Error, Result};

use super::decoding::Decoding;
use super::{FileSource, Format};
use crate::files::opened::Opened;

/// One spout partition.
pub struct Origin {
    /// `None` for standard input.
    pub file: Option<Opened>,
    /// The path to watch, if the file is followed.
    pub followed: Option<PathBuf>,
    /// Its name in a checkpoint, if not its place.
    pub partition: Option<String>,
}

pub struct Origins {
    all: Vec<Origin>,
    decoding: Decoding,
}

impl Origins {
    pub fn stdin() -> Self {
        Self::new(vec![Origin { file: None, followed: None, partition: None }])
    }

    pub fn one(path: &Path, follows: bool) -> Result<Self> {
        Ok(Self::new(vec![open(path, follows, None)?]))
    }

    pub fn several(paths: &[PathBuf]) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::new("the list of files to open is empty"));
        }
        let named = paths.iter().zip(partition_names(paths));
        Ok(Self::new(named.map(|(path, name)| open(path, false, Some(name))).collect::<Result<_>>()?))
    }

    fn new(all: Vec<Origin>) -> Self {
        Self { all, decoding: Decoding::default() }
    }

    #[cfg(feature = "encoding")]
    pub fn set_encoding(&mut self, label: &str) -> Result<()> {
        let unknown = || {
            Error::new(format!(
                "{label:?} is not an encoding; some are \"windows-1252\", \"latin1\", \"utf-16le\" and \"shift_jis\""
            ))
        };
        let encoding =
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)?;
        Ok(self.decoding.encoding = Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8))
    }

    /// Whether they are regular files that are read to their ends.
    #[cfg(feature = "json")]
    pub fn are_at_rest(&self) -> bool {
        self.all
            .iter()
            .all(|it| it.followed.is_none() && it.file.as_ref().is_some_and(|it| it.metadata.is_file()))
    }

    pub fn into_sources<F: Format>(self, format: &F) -> Vec<FileSource<F>> {
        self.all.into_iter().map(|origin| FileSource::new(origin, self.decoding, format.clone())).collect()
    }
}

impl std::fmt::Debug for Origins {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.all.iter().map(|it| it.file.as_ref().map_or("-", |file| &file.name)))
            .finish()
    }
}

fn open(path: &Path, follows: bool, partition: Option<String>) -> Result<Origin> {
    let refusal = |error| Error::new(format!("cannot open {}: {error}", path.display()));
    let file = Opened::at(path).map_err(refusal)?;
    // The working folder may change while the file is watched.
    let followed = (follows && file.metadata.is_file()).then(|| std::path::absolute(path));
    Ok(Origin { file: Some(file), followed: followed.transpose().map_err(refusal)?, partition })
}

/// For each path its shortest ending that no other path has, so that the files can move together.
fn partition_names(paths: &[PathBuf]) -> Vec<String> {
    let endings = |path: &PathBuf| {
        let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
        (0..parts.len()).rev().map(|first| parts[first..].join("/")).collect::<Vec<_>>()
    };
    let mut uses = HashMap::new();
    paths.iter().flat_map(endings).for_each(|ending| *uses.entry(ending).or_insert(0) += 1);
    let name = |endings: Vec<String>| {
        endings.iter().find(|&ending| uses[ending] == 1).or(endings.last()).cloned().unwrap_or_default()
    };
    paths.iter().map(endings).map(name).collect()
}

/// Gives a spout with a field `origins`, and a function `new` that takes it, its constructors.
macro_rules! file_spout {
    ($spout:ident) => {
        impl $spout {
            /// Reads a file or a named pipe to its end. With the feature `gzip` it may be compressed.
            ///
            /// # Errors
            ///
            /// If it cannot be opened. The message has the path.
            pub fn open(path: impl AsRef<std::path::Path>) -> trident_runtime::Result<Self> {
                Origins::one(path.as_ref(), false).map(Self::new)
            }

            /// Reads several files side by side, each as a spout partition of its own.
            ///
            /// # Errors
            ///
            /// If there are none, or one cannot be opened.
            pub fn open_all(
                paths: impl IntoIterator<Item: AsRef<std::path::Path>>,
            ) -> trident_runtime::Result<Self> {
                let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
                Origins::several(&paths).map(Self::new)
            }

            /// Reads a file from its start, and then what is added to it, through rotations, until the topology
            /// is stopped. A last line is passed on once it has its line end.
            ///
            /// # Errors
            ///
            /// If it cannot be opened.
            pub fn follow(path: impl AsRef<std::path::Path>) -> trident_runtime::Result<Self> {
                Origins::one(path.as_ref(), true).map(Self::new)
            }

            /// Reads standard input, and passes each record on as soon as it is there.
            pub fn stdin() -> Self {
                Self::new(Origins::stdin())
            }

            /// The encoding of text that is not UTF-8, by a label of the WHATWG Encoding Standard such as
            /// `"windows-1252"`, `"latin1"` or `"shift_jis"`. A byte-order mark overrules it.
            ///
            /// # Errors
            ///
            /// If there is no such label.
            #[cfg(feature = "encoding")]
            pub fn encoding(mut self, label: &str) -> trident_runtime::Result<Self> {
                self.origins.set_encoding(label)?;
                Ok(self)
            }
        }
    };
}
pub(in crate::files) use file_spout;
