//! A replica goes on answering when its primary is lost, with data that grows old.

use std::sync::atomic::Ordering::Relaxed;

use redis::{InfoDict, cmd};

use crate::base::message;
use crate::store::{Cause, Error, Result, Session};

/// A primary pings its replicas every 10 s, but they call the link down only after 60 s.
const LONGEST_QUIET_SECS: i64 = 25;

impl Session {
    /// Fails for a replica that is cut off. The `Some` says that this cannot be known.
    /// Any server is asked, since a primary can become a replica at any time.
    pub(super) async fn check_replication(&self) -> Result<Option<Error>> {
        // Cluster is read at its primaries. A proxy that hides its version may hang up at `INFO`.
        if self.is_cluster() || self.server.major_version.is_none() {
            return Ok(None);
        }
        // Asking again after a refusal would only fill Redis's log.
        if !self.refuses_info.load(Relaxed) {
            let answer = cmd("INFO").arg("replication").query_async(&mut self.connection()).await;
            match answer.map_err(Error::from) {
                Ok(info) if is_cut_off(&info) => {
                    let reason =
                        message!("Redis is a replica, and has lost touch with its primary");
                    return Err(Error::new(Cause::Replica, reason));
                }
                Ok(_) => return Ok(None),
                Err(error) if error.is_outage() => return Err(error),
                Err(_) => self.refuses_info.store(true, Relaxed),
            }
        }
        let reason =
            message!("keywall cannot tell whether this replica is up to date: allow its user INFO");
        Ok(self.server.is_replica.then(|| Error::new(Cause::Denied, reason)))
    }
}

fn is_cut_off(info: &InfoDict) -> bool {
    info.get::<String>("master_link_status").is_some_and(|status| status != "up")
        || info.get::<i64>("master_last_io_seconds_ago") > Some(LONGEST_QUIET_SECS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_cut_off_when_its_link_is_down_or_quiet() {
        for (info, expected) in [
            ("role:master\nconnected_slaves:0", false),
            ("role:slave\nmaster_link_status:up\nmaster_last_io_seconds_ago:10", false),
            ("role:slave\nmaster_link_status:up\nmaster_last_io_seconds_ago:26", true),
            ("role:slave\nmaster_link_status:down\nmaster_last_io_seconds_ago:-1", true),
        ] {
            assert_eq!(is_cut_off(&InfoDict::new(info)), expected, "{info}");
        }
    }
}
