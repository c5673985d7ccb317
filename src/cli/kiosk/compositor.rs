//! The Wayland compositor that the kiosk runs under.

use std::{env::var_os, future::pending, path::Path};

use tokio::{io::AsyncReadExt, net::UnixStream};

/// Returns when it ends, and never if there is none. Neither cage nor sway stops what it started,
/// and a kiosk that was left over would open a second browser under the next compositor.
pub async fn end() {
    let folder = var_os("XDG_RUNTIME_DIR").unwrap_or_default();
    if let Some(name) = var_os("WAYLAND_DISPLAY")
        && let Ok(mut socket) = UnixStream::connect(Path::new(&folder).join(name)).await
    {
        // A client that asks for nothing is sent nothing.
        let _ = socket.read_u8().await;
    } else {
        pending().await
    }
}
