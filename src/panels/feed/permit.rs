//! A feed's right to post. Aborting a task does not stop one that is running on another thread, so
//! without this a feed that a save replaced could post after its successor.

use std::sync::Arc;

use parking_lot::Mutex;

/// What a feed posts with.
#[derive(Clone)]
pub struct Permit {
    is_valid: Arc<Mutex<bool>>,
}

/// Ends its permit when dropped, after any post that is under way.
pub struct Grant(Permit);

impl Grant {
    pub fn new() -> Self {
        Self(Permit { is_valid: Arc::new(Mutex::new(true)) })
    }

    pub fn permit(&self) -> Permit {
        self.0.clone()
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        *self.0.is_valid.lock() = false;
    }
}

impl Permit {
    pub fn if_valid(&self, post: impl FnOnce()) {
        let is_valid = self.is_valid.lock();
        if *is_valid {
            post();
        }
    }
}
