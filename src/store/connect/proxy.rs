//! Some proxies hang up at a command that they do not know, where Redis would answer with an error.
//! keywall finds those commands as it connects, and then keeps them off the shared connection.

use redis::{AsyncConnectionConfig, Cmd, ConnectionAddr, RedisError, cmd, pipe};

use super::dial::Node;
use crate::base::message;
use crate::store::{Cause, Endpoint, Error, Result};

/// What keywall sends on the shared connection and can do without, each in a harmless form.
const OPTIONAL_COMMANDS: [(&str, &[&str]); 4] = [
    ("INFO", &["server"]),
    ("CONFIG", &["GET", "appendfsync"]),
    ("MEMORY", &["USAGE", "keywall"]),
    ("SCAN", &["0", "COUNT", "1"]),
];

pub fn is_hang_up(error: &RedisError) -> bool {
    error.is_io_error() && !error.is_timeout()
}

impl Endpoint {
    /// Connects to a server that has hung up at `HELLO`, and finds the other commands at which it
    /// does.
    pub(super) async fn connect_to_proxy(
        &self,
        address: &ConnectionAddr,
        config: &AsyncConnectionConfig,
    ) -> Result<Node> {
        let connect = || self.connect_node(address, self.login.clone(), config);
        let mut node = connect().await?;
        // What hangs up at this too is no proxy, but down or something else altogether.
        if let Err(error) = cmd("PING").exec_async(&mut node).await
            && (error.is_io_error() || error.code() == Some("NOAUTH"))
        {
            return Err(error.into());
        }
        let transaction = pipe().atomic().cmd("EXISTS").arg("keywall").exec_async(&mut node).await;
        if transaction.as_ref().is_err_and(is_hang_up) {
            let reason = message!(
                "this is a proxy that hangs up at MULTI, which keywall needs: \
                          name the Redis behind it"
            );
            return Err(Error::new(Cause::Misdirected, reason));
        }
        let mut unsupported = vec!["HELLO"];
        for (name, arguments) in OPTIONAL_COMMANDS {
            match cmd(name).arg(arguments).exec_async(&mut node).await {
                Err(error) if is_hang_up(&error) => {
                    unsupported.push(name);
                    node = connect().await?;
                }
                Err(error) if error.is_timeout() => return Err(error.into()),
                _ => {}
            }
        }
        node.unsupported = unsupported.into();
        Ok(node)
    }
}

/// The answer that a server which lacks the command would give, if it is one of `unsupported`.
pub fn refusal(unsupported: &[&str], command: &Cmd) -> Option<redis::Value> {
    let redis::Arg::Simple(given) = command.args_iter().next()? else { return None };
    let name = unsupported.iter().find(|name| name.as_bytes() == given)?;
    let reason = format!("the proxy hangs up at {name}");
    redis::parse_redis_value(["-ERR ", &reason, "\r\n"].concat().as_bytes()).ok()
}
