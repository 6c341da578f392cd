//! Writing any format: rows become bytes a batch at a time, and `output` puts those into a file exactly once.

mod output;

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use trident_runtime::{BoxError, Packed, Resume, Sink, SinkContext};

use self::output::Output;
use super::opened::resource;

/// A way to write records.
pub trait Encoder: Clone + Send + 'static {
    /// Appends what a new file starts with.
    fn header(&self, _fields: &[&str], _out: &mut Vec<u8>) {}
}

/// An [`Encoder`] that can write these rows.
pub trait Encodes<Row>: Encoder {
    /// Appends the rows, each with its line end.
    fn encode(&self, rows: &[Row], fields: &[&str], out: &mut Vec<u8>) -> Result<(), BoxError>;
}

#[derive(Debug)]
pub enum Target {
    Create(PathBuf),
    Append(PathBuf),
    Stdout,
}

/// A sink into a file or standard output, made by `create`, `append` or `stdout` of [`Lines`](super::Lines), `Csv`
/// or `JsonLines`. It touches nothing until the run has started.
///
/// Under a checkpoint a file holds each row exactly once. A path that ends in `.gz` is compressed (feature `gzip`).
///
/// ```
/// use trident::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("squares.txt");
/// trident! {
///     spout numbers(n: u32) = iter(1..4);
///     numbers.map(square = |n| n * n).sink(Lines::create(&path));
/// }
/// .run()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1\n4\n9\n");
/// # Ok::<(), BoxError>(())
/// ```
#[must_use]
#[derive(Debug)]
pub struct FileSink<E> {
    pub(super) encoder: E,
    target: Target,
    /// `None` for standard output, and before `open`.
    output: Option<Output>,
    is_exact: bool,
    /// Whether the reader of a pipe has gone.
    is_unheard: bool,
    buffer: Vec<u8>,
}

impl<E: Encoder> FileSink<E> {
    pub(super) fn new(encoder: E, target: Target) -> Self {
        Self { encoder, target, output: None, is_exact: false, is_unheard: false, buffer: Vec::new() }
    }

    fn path(&self) -> Option<&Path> {
        match &self.target {
            Target::Create(path) | Target::Append(path) => Some(path),
            Target::Stdout => None,
        }
    }

    fn is_gzip(&self) -> bool {
        self.path().and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    fn failure(&self, cause: impl std::fmt::Display) -> BoxError {
        let name = self.path().map_or("standard output".into(), Path::to_string_lossy);
        format!("cannot write {name}: {cause}").into()
    }

    fn claim(&self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        let Some(file) = resource(self.path().unwrap_or(Path::new("/dev/stdout"))) else { return Ok(()) };
        // Sinks into standard output share one cursor, so there may be several.
        let is_later_stdout = self.path().is_none() && !context.claim_output("standard output".into());
        match is_later_stdout || context.claim_output(file) {
            true => Ok(()),
            false => Err(self.failure("this topology also reads that file, or has another sink into it")),
        }
    }

    /// What has to come before the first row: a header, or the line end that the file's last line lacks.
    fn preface(&self, fields: &[&str]) -> io::Result<Vec<u8>> {
        let mut header = Vec::new();
        self.encoder.header(fields, &mut header);
        let Some(output) = self.output.as_ref().filter(|output| output.last_byte().is_some()) else {
            return compressed(header, 0, self.is_gzip());
        };
        let text = output.text(self.is_gzip())?;
        let mut found = Vec::new();
        io::BufReader::new(io::Read::take(text, 2 * header.len() as u64)).read_until(b'\n', &mut found)?;
        let plain = |line| String::from_utf8_lossy(line).replace(['"', '\u{feff}'], "").trim_end().to_owned();
        let (found, header) = (plain(&found), plain(&header));
        if found != header && !found.is_empty() {
            return Err(io::Error::other(format!(
                "it starts with {found:?}, not with the header {header:?}"
            )));
        }
        Ok(if self.is_gzip() || output.last_byte() == Some(b'\n') { Vec::new() } else { b"\n".to_vec() })
    }

    fn put(&mut self, bytes: &[u8], context: &SinkContext<'_>) -> Result<(), BoxError> {
        let written = match &mut self.output {
            _ if self.is_unheard => Ok(()),
            Some(output) => output.write(bytes),
            None => {
                let mut stdout = io::stdout().lock();
                stdout.write_all(bytes).and_then(|()| stdout.flush())
            }
        };
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.is_unheard = true;
                Ok(context.stop())
            }
            written => written.map_err(|error| self.failure(error)),
        }
    }

    fn sync(&mut self) -> Result<(), BoxError> {
        self.output.as_mut().map_or(Ok(()), Output::sync).map_err(|error| self.failure(error))
    }
}

impl<Row, E: Encodes<Row>> Sink<Row> for FileSink<E> {
    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<Row>, BoxError> {
        let is_file = |path: &&Path| path.metadata().map_or(true, |found| found.is_file());
        let Some((path, checkpoint)) = self.path().filter(is_file).zip(context.checkpoint()) else {
            return Ok(Resume::at_least_once());
        };
        if let Some(position) = &checkpoint.position {
            self.output = Some(Output::resume(path, &position.parse()?, checkpoint)?);
            // The program may have other fields now than the header that it wrote.
            self.preface(context.fields()).map_err(|error| self.failure(error))?;
        }
        self.is_exact = true;
        let (encoder, fields, is_gzip) = (self.encoder.clone(), context.fields(), self.is_gzip());
        Ok(Resume::packed(checkpoint.delivered, move |rows, out| pack(&encoder, rows, fields, is_gzip, out)))
    }

    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        let is_new = self.path().is_some_and(|path| !path.exists());
        self.claim(context)?;
        if self.output.is_some() {
            return Ok(());
        }
        // Tried first, so that a missing feature leaves the file alone.
        compressed(Vec::new(), 0, self.is_gzip()).map_err(|error| self.failure(error))?;
        let truncates = matches!(self.target, Target::Create(_));
        let output = self.path().map(|path| Output::open(path, truncates, self.is_exact));
        self.output = output.transpose().map_err(|error| self.failure(error))?;
        if is_new {
            self.claim(context)?;
        }
        let preface = self.preface(context.fields()).map_err(|error| self.failure(error))?;
        self.put(&preface, context)?;
        self.sync()
    }

    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.clear();
        pack(&self.encoder, rows, context.fields(), self.is_gzip(), &mut buffer)?;
        self.put(&buffer, context)?;
        Ok(self.buffer = buffer)
    }

    fn write_packed(&mut self, batches: &[Packed<'_>], context: &SinkContext<'_>) -> Result<(), BoxError> {
        batches.iter().try_for_each(|batch| self.put(batch.bytes, context))?;
        self.sync()
    }

    fn position(&self) -> Option<String> {
        self.output.as_ref().map(|output| output.position().to_string())
    }
}

fn pack<Row>(
    encoder: &impl Encodes<Row>,
    rows: &[Row],
    fields: &[&str],
    is_gzip: bool,
    out: &mut Vec<u8>,
) -> Result<(), BoxError> {
    let start = out.len();
    encoder.encode(rows, fields, out)?;
    Ok(*out = compressed(std::mem::take(out), start, is_gzip)?)
}

/// Makes what follows `start` one gzip member, if `is_gzip`. A file of such members is whole after each batch.
fn compressed(bytes: Vec<u8>, start: usize, is_gzip: bool) -> io::Result<Vec<u8>> {
    if !is_gzip {
        return Ok(bytes);
    }
    let (before, text) = bytes.split_at(start);
    #[cfg(feature = "gzip")]
    {
        let mut member = flate2::write::GzEncoder::new(before.to_vec(), flate2::Compression::new(3));
        member.write_all(text)?;
        member.finish()
    }
    #[cfg(not(feature = "gzip"))]
    {
        let _ = (before, text);
        Err(io::Error::other("a `.gz` file needs the feature `gzip` of `trident-dsl`"))
    }
}

/// Gives a format the constructors of its sinks.
macro_rules! file_sinks {
    ($format:ident, $encoder:ty) => {
        impl $format {
            /// A sink that replaces the file. Under a checkpoint only the first run does, and later ones go on.
            pub fn create(path: impl AsRef<std::path::Path>) -> FileSink<$encoder> {
                FileSink::new(<$encoder>::default(), Target::Create(path.as_ref().to_owned()))
            }

            /// A sink that adds to the file, and makes it if it is not there.
            pub fn append(path: impl AsRef<std::path::Path>) -> FileSink<$encoder> {
                FileSink::new(<$encoder>::default(), Target::Append(path.as_ref().to_owned()))
            }

            /// A sink into standard output. If its reader goes away, the topology stops without an error.
            pub fn stdout() -> FileSink<$encoder> {
                FileSink::new(<$encoder>::default(), Target::Stdout)
            }
        }
    };
}
pub(super) use file_sinks;
