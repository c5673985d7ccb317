mod decode;
mod health;
mod metrics;
mod model;
mod process;
mod store;
fn main() {}
