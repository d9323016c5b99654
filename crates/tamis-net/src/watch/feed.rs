//! The thread that reads and decodes packets, and the batches that pass from it to the watcher.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use tamis::Seed;
use tamis_lists::Matcher;

use super::{Alert, Batch, Intake, Settings, Watcher};
use crate::capture::Sink;
use crate::{Error, Frame, Result};

/// The batches that go round. When all are full, reading waits.
const BATCHES: usize = 6;

/// Brings frames to a [`Watcher`] from a thread of their own, so that decoding runs beside detecting.
///
/// ```no_run
/// use std::{fs::File, sync::Arc, time::Duration};
/// use tamis_net::capture::read_into;
/// use tamis_net::watch::{Feed, Settings, Watcher};
///
/// let (settings, seed) = (Settings::default(), tamis::Seed::random());
/// let mut watcher = Watcher::new(&settings, seed)?;
/// let mut feed = Feed::start(settings, seed, None, Arc::default(), |inlet| {
///     read_into(File::open("traffic.pcap")?, inlet)?
/// });
/// while let Some(alerts) = feed.absorb_into(&mut watcher, Duration::from_millis(200)) {
///     alerts.iter().for_each(|alert| println!("{alert:?}"));
/// }
/// feed.finish()?;
/// watcher.finish().iter().for_each(|alert| println!("{alert:?}"));
/// # Ok::<(), tamis_net::Error>(())
/// ```
pub struct Feed<T, E> {
    full: Receiver<Batch>,
    empty: Sender<Batch>,
    reader: JoinHandle<Result<T, E>>,
    must_stop: Arc<AtomicBool>,
    has_ended: bool,
}

tamis::brief_debug!([T, E] Feed<T, E>: has_ended);

impl<T: Send + 'static, E: From<Error> + Send + 'static> Feed<T, E> {
    /// Runs `read`, which puts frames in the inlet. `settings` and `seed` are the watcher's. Once
    /// `must_stop` is set, the inlet fails with [`Error::Interrupted`].
    pub fn start(
        settings: Settings,
        seed: Seed,
        matcher: Option<Arc<Matcher>>,
        must_stop: Arc<AtomicBool>,
        read: impl FnOnce(&mut Inlet<'_>) -> Result<T, E> + Send + 'static,
    ) -> Self {
        let ((send_full, full), (empty, receive_empty)) = (channel(), channel());
        (0..BATCHES).for_each(|_| empty.send(Batch::default()).expect("the receiver is at hand"));
        let flag = must_stop.clone();
        let reader = std::thread::spawn(move || {
            let mut inlet = Inlet {
                intake: Intake::new(&settings, seed)?,
                full: send_full,
                empty: receive_empty,
                must_stop: flag,
                fills_batches: false,
                on_resume: None,
                has_paused: false,
            };
            if let Some(matcher) = &matcher {
                inlet.intake.look_for(matcher);
            }
            let outcome = read(&mut inlet);
            inlet.hand_over()?;
            outcome
        });
        Self { full, empty, reader, must_stop, has_ended: false }
    }

    /// The alerts of the next batch, none if that takes longer than `patience`, and `None` at the end.
    pub fn absorb_into(&mut self, watcher: &mut Watcher, patience: Duration) -> Option<Vec<Alert>> {
        let was_stopped = self.must_stop.load(Ordering::Relaxed);
        match self.full.recv_timeout(patience) {
            Ok(mut batch) => {
                let alerts = watcher.absorb(&mut batch);
                // The reader may have ended, and need no more.
                self.empty.send(batch).ok();
                Some(alerts)
            }
            // A reader that waits on a pipe cannot notice the flag, and is left behind.
            Err(RecvTimeoutError::Timeout) => (!was_stopped).then(Vec::new),
            Err(RecvTimeoutError::Disconnected) => {
                self.has_ended = true;
                None
            }
        }
    }

    /// What `read` returned, or [`Error::Interrupted`] if it has not.
    pub fn finish(self) -> Result<T, E> {
        match self.has_ended {
            true => self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            false => Err(Error::Interrupted.into()),
        }
    }
}

type OnResume = Box<dyn FnMut(&mut Intake<'_>)>;

/// Where the reading thread of a [`Feed`] puts frames.
pub struct Inlet<'a> {
    intake: Intake<'a>,
    full: Sender<Batch>,
    empty: Receiver<Batch>,
    must_stop: Arc<AtomicBool>,
    fills_batches: bool,
    on_resume: Option<OnResume>,
    has_paused: bool,
}

tamis::brief_debug!(Inlet<'_>: fills_batches, has_paused);

impl<'a> Inlet<'a> {
    /// What decodes the frames, to be told of signatures, silences and losses.
    pub fn intake(&mut self) -> &mut Intake<'a> {
        &mut self.intake
    }

    /// Passes on only full batches, which is faster for frames that never have to be waited for.
    pub fn fill_batches(&mut self) {
        self.fills_batches = true;
    }

    /// Calls `call` before the first frame after each pause: the time to change the signatures.
    pub fn on_resume(&mut self, call: impl FnMut(&mut Intake<'_>) + 'static) {
        self.on_resume = Some(Box::new(call));
    }

    /// Takes a datagram that an exporter of flows sent.
    pub fn export(&mut self, sender: SocketAddr, time: Duration, datagram: &[u8]) -> Result<()> {
        self.intake.observe_export(sender, time, datagram);
        if self.intake.is_full() { self.hand_over() } else { Ok(()) }
    }

    #[cold]
    fn resume(&mut self) {
        self.has_paused = false;
        if let Some(call) = &mut self.on_resume {
            call(&mut self.intake);
        }
    }

    fn hand_over(&mut self) -> Result<()> {
        let mut batch = self.empty.recv().map_err(|_| Error::Interrupted)?;
        self.intake.hand_over(&mut batch);
        self.full.send(batch).map_err(|_| Error::Interrupted)
    }
}

impl Sink for Inlet<'_> {
    type Error = Error;

    #[inline(always)]
    fn frame(&mut self, frame: &Frame<'_>) -> Result<()> {
        if self.has_paused {
            self.resume();
        }
        self.intake.observe(frame);
        if self.intake.is_full() { self.hand_over() } else { Ok(()) }
    }

    fn pause(&mut self) -> Result<()> {
        if self.must_stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        self.has_paused = true;
        if self.fills_batches { Ok(()) } else { self.hand_over() }
    }
}
