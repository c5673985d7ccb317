//! The doctor's look at the private Redis's files.

use std::os::unix::net::UnixStream;
use std::path::Path;

use super::Report;
use crate::private_redis::{Damage, Repair, socket_path};

pub fn check(data_dir: &Path, report: &mut Report) {
    let (Ok(dir), Ok(socket)) = (data_dir.canonicalize(), socket_path(data_dir)) else { return };
    report.section("The private Redis's data");
    // A running server has loaded its files, and may be in the middle of a write.
    let is_running = UnixStream::connect(socket).is_ok();
    match if is_running { Ok(None) } else { Damage::find(&dir) } {
        Ok(None) => report.fine(format!("no damage in {}", dir.display())),
        Ok(Some(damage)) if damage.needs_no_person() => report.fault(
            damage.finding(),
            format!("`keywall serve` mends this as it starts; or {}", damage.advice(&dir)),
        ),
        Ok(Some(damage)) => report.fault(
            format!("the server cannot start: {}", damage.finding()),
            format!("{}. Then restore a backup, if you have one", damage.advice(&dir)),
        ),
        Err(error) => report.fault(
            format!("cannot read the data in {}: {error}", dir.display()),
            "run the doctor as the user that runs keywall, who must own these files",
        ),
    }
    if let Some(repair) = Repair::latest(&dir) {
        report.note(
            format!("the data was repaired: {}", repair.summary),
            "jobs, readings and views from just before the damage may be missing",
        );
    }
}
