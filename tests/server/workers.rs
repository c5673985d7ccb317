//! `keywall work` and `keywall enqueue` under faults.
