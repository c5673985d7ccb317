//! Advice that several of the doctor's checks give.

use crate::base::{Message, Name, message};
use crate::sources::WallSettings;
use crate::store::Cause;

pub const CHECK_THE_NAME: Message = message!(
    "check its spelling and letter case, any prefix that the program adds, and that the program has written it"
);

/// What to do about an error of keywall's own Redis.
pub fn advice(cause: Cause) -> Message {
    advice_on(cause, &Message::verbatim("--redis"))
}

/// `url` is the setting that names this Redis.
pub fn advice_on(cause: Cause, url: &Message) -> Message {
    match cause {
        Cause::Login => {
            message!(
                "put the right ones in the URL: redis://USER:PASSWORD@HOST, or redis://:PASSWORD@HOST"
            )
        }
        Cause::SentinelLogin => {
            message!(
                "give --sentinel-password-file the Sentinels' own password, or leave it out if they have none; the one in the URL is Redis's"
            )
        }
        Cause::Certificate => {
            message!("do as that says; docs/operations.md has more under \"Certificates\"")
        }
        Cause::Misdirected => message!("correct {url}", url),
        Cause::NoSlots => {
            message!(
                "create the Cluster with `redis-cli --cluster create`; for one node, `redis-cli --cluster fix HOST:PORT` gives it every slot"
            )
        }
        Cause::Unreplicated => message!("bring the replicas back, or lower --wait-replicas"),
        Cause::Loading => message!("wait until it has loaded"),
        Cause::Restoring => {
            message!("let `keywall restore` finish or, if none is running, run it again")
        }
        Cause::NewerFormat => message!("upgrade keywall, or choose another --prefix"),
        Cause::OutOfMemory => {
            message!("raise Redis's maxmemory, or give keywall a Redis of its own")
        }
        Cause::ReadOnly => message!("point {url} at the primary, or at its Sentinels", url),
        Cause::DiskFailure => message!("free space on Redis's disk, and read its log"),
        Cause::Evicting => {
            message!("name it with --app-redis, or set `maxmemory-policy noeviction`")
        }
        Cause::Denied => {
            message!("give the Redis user the ACL for its use, as docs/operations.md lists")
        }
        Cause::WrongType => {
            message!(
                "name another key, field or panel kind; if keywall's own key is meant, choose another --prefix"
            )
        }
        Cause::Other => message!("look for the cause in that answer, and in Redis's log"),
        _ => {
            message!(
                "check that Redis runs, that the host and port in {url} are right, and that no firewall is between",
                url
            )
        }
    }
}

/// How the user names a connection's Redis.
pub fn url_setting(connection: &Option<Name>, common: &WallSettings) -> Message {
    match connection {
        None => message!("the --redis URL"),
        Some(_) if *connection == common.default_connection => message!("the --app-redis URL"),
        Some(name) => message!("the `url` of [connections.{name}]", name),
    }
}
