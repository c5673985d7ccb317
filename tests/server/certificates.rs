//! TLS towards Redis, the broker and browsers.
