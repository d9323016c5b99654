//! Opening what users name: files or standard input, compressed or not, in UTF-8 or UTF-16.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

/// The longest line that any command takes.
pub const LONGEST_LINE: usize = 1 << 30;

/// Rotated logs are sometimes compressed twice. A file made to unpack to itself would never end.
const MOST_COMPRESSIONS: usize = 4;

pub type Stream = Box<dyn Read + Send>;

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// `paths`, or standard input if there are none.
pub fn or_standard_input(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { vec!["-".into()] } else { paths.to_vec() }
}

/// `paths`, with each folder replaced by the regular files in it, at any depth and in name order.
pub fn files_in(paths: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf>> {
    paths.iter().flat_map(|path| {
        let is_folder = !is_standard_input(path) && path.is_dir();
        // Whole paths give the order of their names, without being parsed for each comparison.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let entries = is_folder.then(|| WalkDir::new(path).follow_links(true).sort_by(by_name));
        let files = entries.into_iter().flatten().filter_map(|entry| match entry {
            Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
            // A link to a folder above leads to nothing that is not being read.
            Err(error) => error.loop_ancestor().is_none().then(|| {
                let path = error.path().map(name).unwrap_or_default();
                Err(anyhow!("{path}: {}", error.io_error().expect("any other error is the system's")))
            }),
        });
        files.chain((!is_folder).then(|| Ok(path.clone())))
    })
}

/// Fails if standard input would be read twice, among `paths` and the command's other input.
pub fn check_read_once(paths: &[PathBuf], input_is_standard: bool) -> Result<()> {
    let readers =
        paths.iter().filter(|path| is_standard_input(path)).count() + usize::from(input_is_standard);
    anyhow::ensure!(readers <= 1, "standard input can be read only once; name a file for the rest");
    Ok(())
}

/// Fails if writing `output` would destroy one of `inputs`.
pub fn check_is_not_among(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let is_output = |path: PathBuf| match is_standard_input(&path) {
        true => {
            Handle::stdin().is_ok_and(|input| Handle::from_path(output).is_ok_and(|output| input == output))
        }
        false => path.is_file() && same_file::is_same_file(path, output).unwrap_or(false),
    };
    anyhow::ensure!(
        !(output.is_file() && files_in(inputs).flatten().any(is_output)),
        "{}: it is also an input; name another file to write",
        output.display()
    );
    Ok(())
}

/// How messages and results name `path`.
pub fn name(path: &Path) -> String {
    if is_standard_input(path) { "(standard input)".into() } else { path.display().to_string() }
}

/// The decompressed bytes of `path`. `progress` advances by the bytes as they are stored.
pub fn open_bytes(path: &Path, progress: &ProgressBar) -> io::Result<Stream> {
    if is_standard_input(path) {
        if output_file().is_some_and(|output| Handle::stdin().is_ok_and(|input| input == output)) {
            return Err(io::Error::other("not read, since it is also the output"));
        }
        return decompress(progress.wrap_read(io::stdin()));
    }
    let file = File::open(path)?;
    let length = length_to_read(&file)?;
    decompress(progress.wrap_read(file.take(length)))
}

/// Standard output, if it is a file.
pub fn output_file() -> Option<Handle> {
    Handle::stdout().ok().filter(|output| output.as_file().metadata().is_ok_and(|file| file.is_file()))
}

/// What `file` holds now, since one to which `tee` adds our own output would never end.
pub fn length_to_read(file: &File) -> io::Result<u64> {
    let facts = file.metadata()?;
    // The kernel's own files claim to be empty.
    Ok(if facts.is_file() && facts.len() > 0 { facts.len() } else { u64::MAX })
}

/// The bytes that `stored` holds, compressed or not.
pub fn decompress(stored: impl Read + Send + 'static) -> io::Result<Stream> {
    use infer::archive::{is_7z, is_bz2, is_gz, is_lz4, is_rar, is_tar, is_xz, is_z, is_zip, is_zst};
    let is_lzma = |head: &[u8]| head.starts_with(b"\x5d\0\0");
    // A log, too, may have the word `ustar` there.
    let is_tar = |head: &[u8]| is_tar(head) && head[..257].contains(&0);
    let mut stream: Stream = Box::new(stored);
    for _ in 0..MOST_COMPRESSIONS {
        let head = first_bytes(&mut stream)?;
        let whole = Cursor::new(head.clone()).chain(stream);
        stream = match &head[..] {
            head if is_gz(head) => Box::new(flate2::read::MultiGzDecoder::new(whole)),
            head if is_zst(head) => Box::new(zstd::Decoder::new(whole)?),
            head if is_bz2(head) => Box::new(bzip2::read::MultiBzDecoder::new(whole)),
            head if is_xz(head) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(whole)),
            head if [is_zip, is_7z, is_rar, is_tar, is_lz4, is_lzma, is_z]
                .iter()
                .any(|is_archive| is_archive(head)) =>
            {
                break;
            }
            _ => return Ok(Box::new(whole)),
        };
    }
    Err(io::Error::other("an archive or a compression that Tamis does not read; unpack it first"))
}

/// Enough to tell a format by, without waiting on a pipe for more than a line.
fn first_bytes(stream: &mut Stream) -> io::Result<Vec<u8>> {
    const ENOUGH: usize = 16;
    /// Such a file takes one read, and is scanned in one piece.
    const SMALL_FILE: usize = 8 << 10;
    let (mut head, mut buffer) = (Vec::new(), [0; SMALL_FILE]);
    while head.len() < ENOUGH && !head.ends_with(b"\n") {
        match stream.read(&mut buffer)? {
            0 => break,
            count => head.extend_from_slice(&buffer[..count]),
        }
    }
    Ok(head)
}

/// `bytes` as UTF-8 without a byte-order mark. Bytes that are not UTF-8 pass through.
pub fn as_text(bytes: impl Read + Send + 'static) -> Stream {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The text of `path`, whatever its compression and byte-order mark.
pub fn open_text(path: &Path, progress: &ProgressBar) -> io::Result<Stream> {
    open_bytes(path, progress).map(as_text)
}

/// All the text of a file of rules or settings.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    const LONGEST: usize = 1 << 30;
    let mut text = Vec::new();
    open_text(path, &ProgressBar::hidden())?.take(LONGEST as u64 + 1).read_to_end(&mut text)?;
    anyhow::ensure!(text.len() <= LONGEST, "it is longer than the limit of 1 GiB");
    Ok(text)
}

/// Gives `visit` the lines of `path` without their endings, in batches as they arrive: a slow
/// pipe gives small batches at once, and a file gives large ones.
pub fn for_each_batch_of_lines(
    path: &Path,
    progress: &ProgressBar,
    mut visit: impl FnMut(&[&[u8]]) -> Result<()>,
) -> Result<()> {
    let mut reader = Chunks::new(open_text(path, progress).with_context(|| name(path))?);
    let (mut buffer, mut is_first) = (Vec::new(), true);
    while let Some(chunk) = reader.next(&mut buffer).with_context(|| name(path))? {
        if std::mem::take(&mut is_first) {
            refuse_wide_text(chunk).with_context(|| name(path))?;
        }
        visit(&lines(chunk).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// The lines of `text`, without LF or CRLF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let unfinished = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain(unfinished).map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        line.strip_suffix(b"\r").unwrap_or(line)
    })
}

/// Cuts a stream into runs of whole lines, without waiting for more than one.
pub struct Chunks {
    stream: Stream,
    /// The start of a line whose end has not arrived.
    unfinished: Vec<u8>,
    /// Set when the stream has ended, to the error that ended it if that is still to be told.
    end: Option<io::Result<()>>,
}

impl Chunks {
    /// Small enough to be scanned while it is still in the second-level cache.
    const SIZE: usize = 128 << 10;

    pub fn new(stream: Stream) -> Self {
        Self { stream, unfinished: Vec::new(), end: None }
    }

    /// The next lines, read into `buffer`. Only the stream's last line may lack its newline. What
    /// came before a read error is given first, and the error on the next call.
    pub fn next<'a>(&mut self, buffer: &'a mut Vec<u8>) -> io::Result<Option<&'a [u8]>> {
        if buffer.len() > 8 * Self::SIZE {
            *buffer = Vec::new();
        }
        let mut filled = self.unfinished.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.unfinished);
        self.unfinished.clear();

        while self.end.is_none() {
            if filled > LONGEST_LINE {
                self.end = Some(Ok(()));
                return Err(io::Error::other("a line is longer than the limit of 1 GiB"));
            }
            if buffer.capacity() < filled + Self::SIZE {
                let room = (2 * filled).min(LONGEST_LINE) + Self::SIZE;
                if buffer.try_reserve_exact(room - buffer.len()).is_err() {
                    self.end = Some(Ok(()));
                    return Err(io::Error::other("a line is longer than the memory that can be allocated"));
                }
            }
            buffer.resize(buffer.len().max(filled + Self::SIZE), 0);
            match self.stream.read(&mut buffer[filled..filled + Self::SIZE]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(count) => {
                    let fresh = filled..filled + count;
                    if let Some(newline) = memchr::memrchr(b'\n', &buffer[fresh.clone()]) {
                        let end = filled + newline + 1;
                        self.unfinished.extend_from_slice(&buffer[end..fresh.end]);
                        return Ok(Some(&buffer[..end]));
                    }
                    filled = fresh.end;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.end = Some(Err(error)),
            }
        }
        if filled > 0 {
            return Ok(Some(&buffer[..filled]));
        }
        self.end.replace(Ok(())).transpose().map(|_| None)
    }
}

/// An input whose lines end in CR would otherwise be taken, silently, for one long line.
pub fn refuse_bare_returns(start: &[u8]) -> Result<()> {
    let has_bare_returns = !start.contains(&b'\n') && start.trim_ascii().contains(&b'\r');
    ensure!(!has_bare_returns, "its lines end in CR alone; convert them with `tr '\\r' '\\n'`");
    Ok(())
}

/// Text in which every other byte is NUL would otherwise pass for clean.
pub fn refuse_wide_text(start: &[u8]) -> Result<()> {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_wide = |pair: &[u8]| matches!(*pair, [0, byte] | [byte, 0] if is_text(byte));
    ensure!(
        !start.get(..20).is_some_and(|start| start.windows(2).all(is_wide)),
        "UTF-16 without a byte-order mark, and UTF-32, are not read; convert it with iconv"
    );
    Ok(())
}
