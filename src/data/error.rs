//! The one error type: what went wrong, where, and what to do about it.

use std::{fmt, io};

/// A result whose error is tenon's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, which decides the exit status and whether to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A fault in the data or the system.
    Fault,
    /// A wrong command or pipeline.
    Usage,
    /// A wrong command: a join has no key, and the columns' names don't settle one.
    NoKey,
    /// Fewer rows matched than `--min-match` asks for.
    TooFewMatches,
    /// The run was cancelled.
    Cancelled,
    /// Whoever reads the output has stopped.
    ClosedPipe,
    /// An input was rewritten during the run.
    InputChanged,
    /// The side of a join that is held in memory does not fit.
    OverBudget,
}

/// An error, with its place, its cause and its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    remedy: Option<String>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), remedy: None }))
    }

    /// A fault in the data or the system.
    pub fn fault(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fault, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "cancelled")
    }

    /// A failed system call on `place`, with the usual remedy for its kind.
    pub(crate) fn io(place: impl fmt::Display, error: io::Error) -> Self {
        // Our own errors pass through `Read` and `Write` adapters inside an `io::Error`.
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let fault = Self::fault(format!("{place}: {error}"));
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, "the output was closed"),
            io::ErrorKind::NotFound => fault.remedy("check the path"),
            io::ErrorKind::PermissionDenied => fault.remedy("check its permissions"),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                fault.remedy("free some space, or write to another disk")
            }
            io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                fault.remedy("the file is cut short or damaged; get a whole copy")
            }
            _ => fault,
        }
    }

    /// Says what the user can do about it.
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Puts the place before the cause.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The place and the cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The remedy, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}
