//! When a reading came, through outages and wrong clocks.
