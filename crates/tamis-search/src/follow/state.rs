//! The file in which a follower keeps its places from one run to the next.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};
use tamis::file::{Reader, Stored, Writer};
use tamis_input::{Error, name};

use super::place::Place;
use super::roots::FileId;
use crate::live::{Notice, Notices};

const LAYOUT: u64 = 1;

/// The thread that saves the state.
pub(crate) type Saver = JoinHandle<Result<(), Error>>;

/// How far each log has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// When following first began, in nanoseconds since 1970.
    pub(super) started: i64,
    /// The absolute paths that were named.
    pub(super) roots: Vec<String>,
    pub(super) logs: Vec<Trace>,
}

tamis::brief_debug!(State: started);

/// What is remembered of a file, so as to know it or its copy again.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trace {
    pub(super) path: String,
    /// There is none once the file holds another log.
    pub(super) id: Option<FileId>,
    /// When it had last been written to, as of the last reading.
    pub(super) modified: i64,
    /// There is none for a file that is passed over.
    pub(super) place: Option<Place>,
    pub(super) is_packed: bool,
    pub(super) is_whole: bool,
    pub(super) is_rotated: bool,
}

impl State {
    /// The files and folders that were followed.
    pub fn paths(&self) -> &[String] {
        &self.roots
    }

    /// Each log, and how many of its bytes have been read.
    pub fn logs(&self) -> impl Iterator<Item = (&str, u64)> {
        let present = self.logs.iter().filter(|log| log.id.is_some());
        present.filter_map(|log| Some((log.path.as_str(), log.place.as_ref()?.offset)))
    }
}

impl Stored for State {
    const KIND: &'static str = "follow-state";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64(LAYOUT);
        writer.array(&postcard::to_allocvec(self).expect("every field has a length"));
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let layout = reader.u64()?;
        reader.check(layout == LAYOUT, "its layout is that of a later release")?;
        let is_sound = |state: &Self| state.logs.iter().flat_map(|log| &log.place).all(Place::is_sound);
        let state = postcard::from_bytes(&reader.array::<u8>()?).ok().filter(is_sound);
        state.ok_or(tamis::Error::Damaged("its list of logs makes no sense"))
    }
}

/// A state's file, which one process has at a time.
pub(super) struct StateFile {
    path: PathBuf,
    _lock: File,
}

pub(super) fn lock_path(state: &Path) -> PathBuf {
    state.with_added_extension("lock")
}

impl StateFile {
    /// With what it holds, if it is there.
    pub(super) fn open(path: &Path) -> Result<(Self, Option<State>), Error> {
        let refusal = |cause: String| Error::new(name(path), io::Error::other(cause));
        let load = || match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Ok(file) if !file.is_file() => Err(refusal("a follower's state must be a file".into())),
            Ok(file) if file.len() == 0 => Ok(None),
            _ => State::load(path).map(Some).map_err(|cause| {
                refusal(format!("it cannot serve as a follower's state: {cause}; remove it, or name another"))
            }),
        };
        // No lock is left beside a file that is something else.
        load()?;
        let lock = File::options().create(true).append(true).open(lock_path(path));
        let lock = lock.map_err(|cause| Error::new(name(path), cause))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(refusal("another follower is using it".into()));
        }
        Ok((Self { path: path.into(), _lock: lock }, load()?))
    }

    pub(super) fn save(&self, state: &State) -> Result<(), Error> {
        let unsaved = |cause| io::Error::other(format!("the state cannot be saved: {cause}"));
        state.save(&self.path).map_err(|cause| Error::new(name(&self.path), unsaved(cause)))
    }

    /// Saves what is sent, on a thread, so that no hit waits for the disk. That ends as the last saving did.
    pub(super) fn keep(self, notices: Notices) -> io::Result<(SyncSender<State>, Saver)> {
        let (sender, states) = sync_channel(4);
        let saver = std::thread::Builder::new().spawn(move || {
            let mut outcome = Ok(());
            while let Ok(state) = states.recv() {
                let was_well = outcome.is_ok();
                outcome = self.save(&states.try_iter().last().unwrap_or(state));
                if let (true, Err(error)) = (was_well, &outcome) {
                    notices(Notice::Unsaved(error.to_string()));
                }
            }
            outcome
        })?;
        Ok((sender, saver))
    }
}
