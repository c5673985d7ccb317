//! The doctor's look at the private Redis's files.

use std::os::unix::net::UnixStream;

use super::Report;
use crate::base::{message, now_ms};
use crate::settings::Startup;
use crate::store::backup::archive::{Daily, Summary};
use crate::store::private_redis::{Damage, Repair, socket_path};

/// A daily backup that is older was missed.
const OLDEST_BACKUP_MS: i64 = 26 * 3_600_000;

pub fn check(startup: &Startup, report: &mut Report) {
    let data_dir = startup.data_folder();
    let (Ok(dir), Ok(socket)) = (data_dir.canonicalize(), socket_path(&data_dir)) else { return };
    report.section(message!("The private Redis's data"));
    // A running server has loaded its files, and may be in the middle of a write.
    let is_running = UnixStream::connect(socket).is_ok();
    match if is_running { Ok(None) } else { Damage::find(&dir) } {
        Ok(None) => report.ok(message!("no damage in {}", dir.display())),
        Ok(Some(damage)) if damage.is_safe_to_repair() => report.fault(
            damage.finding(),
            message!("`keywall serve` mends this as it starts; or {}", damage.advice(&dir)),
        ),
        Ok(Some(damage)) => report.fault(
            message!("the server cannot start: {}", damage.finding()),
            message!("{}. Then restore a backup, if you have one", damage.advice(&dir)),
        ),
        Err(error) => report.fault(
            message!("cannot read the data in {}: {error}", dir.display(), error),
            message!("run the doctor as the user that runs keywall, who must own these files"),
        ),
    }
    if let Some(repair) = Repair::latest(&dir) {
        report.note(
            message!("the data was repaired: {}", repair.summary),
            message!("jobs, readings and views from just before the damage may be missing"),
        );
    }
    match Daily::in_data_folder(&dir, startup.key_prefix()).latest() {
        Some(Summary { path, made_at, .. }) if now_ms() - made_at > OLDEST_BACKUP_MS => report
            .note(
                message!("the latest daily backup is {}, which is over a day old", path.display()),
                message!("if keywall has run since, its log says why"),
            ),
        Some(Summary { path, .. }) => {
            report.ok(message!("the latest daily backup is {}", path.display()))
        }
        None => {}
    }
}
