//! Telling a connection that broke from one that was closed.
//!
//! `ureq` takes a reset, or an end of TLS with no `close_notify`, for the end of a body that states no length.

use std::io::{self, ErrorKind};

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

pub(super) const CUT_SHORT: &str = "the answer is cut short";

/// Makes each connection [`Strict`].
#[derive(Debug)]
pub(super) struct StrictEndings;

impl<T: Transport> Connector<T> for StrictEndings {
    type Out = Strict<T>;

    fn connect(&self, _: &ConnectionDetails<'_>, chained: Option<T>) -> Result<Option<Strict<T>>, Error> {
        Ok(chained.map(Strict))
    }
}

/// Reports a break as an error of a kind that `ureq` passes on.
#[derive(Debug)]
pub(super) struct Strict<T>(T);

impl<T: Transport> Transport for Strict<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        use ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        self.0.await_input(timeout).map_err(|error| match error {
            Error::Io(cause)
                if matches!(cause.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted) =>
            {
                Error::Io(io::Error::other(CUT_SHORT))
            }
            other => other,
        })
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
