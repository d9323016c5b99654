//! A matcher that is replaced while it is in use.

use std::sync::{Arc, PoisonError, RwLock};

use super::Matcher;

/// The matcher in force. Its clones see each replacement.
#[derive(Clone, Debug)]
pub struct LiveMatcher(Arc<RwLock<Arc<Matcher>>>);

impl LiveMatcher {
    /// Puts `matcher` in force.
    pub fn new(matcher: impl Into<Arc<Matcher>>) -> Self {
        Self(Arc::new(RwLock::new(matcher.into())))
    }

    /// The one in force now. Its memory is not freed while it is held.
    pub fn current(&self) -> Arc<Matcher> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether `matcher` is still in force.
    #[doc(hidden)]
    pub fn is_current(&self, matcher: &Arc<Matcher>) -> bool {
        Arc::ptr_eq(&self.0.read().unwrap_or_else(PoisonError::into_inner), matcher)
    }

    /// Puts `matcher` in force, and gives back the one that was.
    pub fn replace(&self, matcher: impl Into<Arc<Matcher>>) -> Arc<Matcher> {
        std::mem::replace(&mut self.0.write().unwrap_or_else(PoisonError::into_inner), matcher.into())
    }
}
