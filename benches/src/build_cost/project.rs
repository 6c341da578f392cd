//! A user's crate with one dependency, in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// The peers are built with the versions and features that the benchmark runs.
const MANIFEST: &str = include_str!("../../Cargo.toml");
const LOCK_FILE: &str = include_str!("../../Cargo.lock");

/// Cargo builds a dependency from a path incrementally, which takes longer, and a downloaded one not.
const AS_DOWNLOADED: &str = "[profile.dev.package.\"*\"]\nincremental = false\n";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub struct Project {
    folder: TempDir,
}

impl Project {
    /// Downloads the dependencies too, so that no later command waits for the network.
    pub fn new(dependency: &str, program: &str) -> Result<Self> {
        let dependency = if dependency == super::TRIDENT {
            // Word count needs none of the features that the other workloads turn on.
            format!("{dependency}.path = {:?}", repository())
        } else {
            let line = MANIFEST.lines().find(|line| line.split(' ').next() == Some(dependency));
            line.with_context(|| format!("the benchmark does not depend on {dependency}"))?.to_owned()
        };
        let manifest = format!(
            "[package]\nname = \"program\"\nedition = \"2024\"\n\n[workspace]\n\n[dependencies]\n{dependency}\n\n{AS_DOWNLOADED}"
        );

        let project = Self { folder: TempDir::new()? };
        let folder = project.folder.path();
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::write(folder.join("Cargo.lock"), LOCK_FILE)?;
        fs::create_dir(folder.join("src"))?;
        project.write(program)?;
        project.cargo(&["fetch"])?;
        Ok(project)
    }

    pub fn write(&self, program: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join("src/main.rs"), program)?)
    }

    /// Times a build from nothing, and checks that the program then runs.
    pub fn clean_build(&self, profile: &str) -> Result<Duration> {
        self.cargo(&["clean"])?;
        let elapsed = self.cargo(&["build", "--offline", "--profile", profile])?;
        self.cargo(&["run", "--offline", "--profile", profile])?;
        Ok(elapsed)
    }

    pub fn check(&self) -> Result<Duration> {
        self.cargo(&["check", "--offline"])
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Duration> {
        let folder = self.folder.path();
        let start = Instant::now();
        let output = Command::new("cargo")
            .args(arguments)
            .current_dir(folder)
            // A shared folder or a compiler cache would make a clean build look cheap.
            .env("CARGO_TARGET_DIR", folder.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", folder.join("target"))
            .env("RUSTC_WRAPPER", "")
            .output()
            .context("cargo does not start")?;
        let elapsed = start.elapsed();
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`cargo {}` failed:\n{errors}", arguments.join(" "));
        Ok(elapsed)
    }
}
