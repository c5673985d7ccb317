//! The settings that a flag, a variable or the top of the file can each give.

mod parts;
mod sources;
mod values;

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use crate::base::{
    Context, Message, Name, OrNever, Period, Secret, Within, Zone, bail, ensure, message,
};
use crate::store::End;
use crate::store::changes::Mode;
use crate::store::private_redis::Fsync;
pub(super) use parts::{read_file, read_identity};
pub(super) use sources::StartupSources;
use values::Listen;
pub use values::WebAddress;

/// Declares the struct once, for clap, for serde and for laying one source over another.
macro_rules! startup {
    ($($(#[$attribute:meta])* $name:ident: $kind:ty = $variable:literal,)*) => {
        /// The start-up settings as they were given, without their defaults.
        #[derive(Clone, Default, Deserialize, clap::Args)]
        #[serde(default, deny_unknown_fields)]
        pub struct Startup {
            $(#[arg(long, env = $variable, hide_env_values = true)] $(#[$attribute])* pub $name: Option<$kind>,)*
            /// A topic filter; repeat it for several [default: #, $sys/# and $oc/#]
            #[arg(long, env = "KEYWALL_MQTT_TOPIC", value_name = "FILTER", value_delimiter = ',', help_heading = "MQTT")]
            #[serde(alias = "mqtt_topics")]
            pub mqtt_topic: Vec<String>,
            /// Another origin whose pages may embed the wall, open the socket, and write with the write token; repeatable
            #[arg(long, env = "KEYWALL_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', help_heading = "Access")]
            #[serde(alias = "allow_origins")]
            pub allow_origin: Vec<WebAddress>,
        }

        impl Startup {
            pub const NAMES: &[&str] = &[$(stringify!($name),)* "mqtt_topic", "allow_origin"];

            pub fn or(self, fallback: Self) -> Self {
                Self {
                    $($name: self.$name.or(fallback.$name),)*
                    mqtt_topic: if self.mqtt_topic.is_empty() { fallback.mqtt_topic } else { self.mqtt_topic },
                    allow_origin: if self.allow_origin.is_empty() { fallback.allow_origin } else { self.allow_origin },
                }
            }
        }
    };
}

startup! {
    /// Where to serve [default: 127.0.0.1:8080]
    #[arg(value_name = "ADDRESS")]
    listen: Listen = "KEYWALL_LISTEN",
    /// For the wall's clock, "today", and device times with no zone [default: this machine's]
    #[arg(value_name = "ZONE")]
    timezone: Zone = "KEYWALL_TIMEZONE",
    /// Go by this machine's clock even if it is earlier than the last time that keywall ran at
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    trust_clock: bool = "KEYWALL_TRUST_CLOCK",

    /// An application's Redis, which is only read: redis://[USER:PASSWORD@]HOST[:PORT][/DB],
    /// rediss://, redis+sentinel://HOSTS/NAME or unix:///PATH
    #[arg(value_name = "URL", help_heading = "The application's Redis")]
    app_redis: Secret = "KEYWALL_APP_REDIS",
    /// A file that holds its password
    #[arg(value_name = "FILE", help_heading = "The application's Redis")]
    app_redis_password_file: PathBuf = "KEYWALL_APP_REDIS_PASSWORD_FILE",
    /// A file that holds its Sentinels' own password
    #[arg(value_name = "FILE", help_heading = "The application's Redis")]
    app_sentinel_password_file: PathBuf = "KEYWALL_APP_SENTINEL_PASSWORD_FILE",
    /// PEM certificates to trust for rediss://: authorities', or the server's own
    #[arg(value_name = "FILE", help_heading = "The application's Redis")]
    app_redis_ca: PathBuf = "KEYWALL_APP_REDIS_CA",
    /// A PEM client certificate to show it
    #[arg(value_name = "FILE", help_heading = "The application's Redis")]
    app_redis_cert: PathBuf = "KEYWALL_APP_REDIS_CERT",
    /// That certificate's PEM private key
    #[arg(value_name = "FILE", help_heading = "The application's Redis")]
    app_redis_key: PathBuf = "KEYWALL_APP_REDIS_KEY",

    /// Where keywall keeps its own data, in any form that --app-redis takes [default: a private server]
    #[arg(value_name = "URL", help_heading = "keywall's own Redis")]
    redis: Secret = "KEYWALL_REDIS",
    /// A file that holds Redis's password
    #[arg(value_name = "FILE", help_heading = "keywall's own Redis")]
    redis_password_file: PathBuf = "KEYWALL_REDIS_PASSWORD_FILE",
    /// A file that holds the Sentinels' own password
    #[arg(value_name = "FILE", help_heading = "keywall's own Redis")]
    sentinel_password_file: PathBuf = "KEYWALL_SENTINEL_PASSWORD_FILE",
    /// PEM certificates to trust for rediss://: authorities', or the server's own
    #[arg(value_name = "FILE", help_heading = "keywall's own Redis")]
    redis_ca: PathBuf = "KEYWALL_REDIS_CA",
    /// A PEM client certificate to show Redis
    #[arg(value_name = "FILE", help_heading = "keywall's own Redis")]
    redis_cert: PathBuf = "KEYWALL_REDIS_CERT",
    /// Its PEM private key
    #[arg(value_name = "FILE", help_heading = "keywall's own Redis")]
    redis_key: PathBuf = "KEYWALL_REDIS_KEY",
    /// Accept a job only once this many replicas hold it [default: 0]
    #[arg(value_name = "COUNT", help_heading = "keywall's own Redis")]
    wait_replicas: Within<0, 16> = "KEYWALL_WAIT_REPLICAS",
    /// Keep data in --redis though its maxmemory-policy may evict any key, and so lose it
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "keywall's own Redis")]
    allow_eviction: bool = "KEYWALL_ALLOW_EVICTION",
    /// What keywall's keys start with [default: keywall]
    #[arg(help_heading = "keywall's own Redis")]
    prefix: Name = "KEYWALL_PREFIX",
    /// Where the private server's data, a copy of the console's wall and the MQTT client id's seed are kept [default: ~/.local/share/keywall]
    #[arg(value_name = "DIR", help_heading = "keywall's own Redis")]
    data_dir: PathBuf = "KEYWALL_DATA_DIR",
    /// How often the private server syncs to disk [default: everysec]
    #[arg(ignore_case = true, help_heading = "keywall's own Redis")]
    fsync: Fsync = "KEYWALL_FSYNC",
    /// How many daily backups of the private server to keep in --data-dir; 0 makes none [default: 7]
    #[arg(value_name = "COUNT", help_heading = "keywall's own Redis")]
    daily_backups: Within<0, 365> = "KEYWALL_DAILY_BACKUPS",
    /// How to detect changes [default: auto]
    #[arg(value_name = "MODE", ignore_case = true, help_heading = "keywall's own Redis")]
    changes: Mode = "KEYWALL_CHANGES",
    /// How often a panel is read again with no hint of a change, or "never" [default: 3s]
    #[arg(value_name = "DURATION", help_heading = "keywall's own Redis")]
    reread: OrNever = "KEYWALL_REREAD",
    /// Never add to Redis's notify-keyspace-events
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "keywall's own Redis")]
    keep_redis_flags: bool = "KEYWALL_KEEP_REDIS_FLAGS",

    /// mqtt://[USER:PASSWORD@]HOST[:PORT] or mqtts://
    #[arg(value_name = "URL", help_heading = "MQTT")]
    mqtt: Secret = "KEYWALL_MQTT",
    /// A file that holds the broker's password
    #[arg(value_name = "FILE", help_heading = "MQTT")]
    mqtt_password_file: PathBuf = "KEYWALL_MQTT_PASSWORD_FILE",
    /// PEM certificates to trust for mqtts://: authorities', or the broker's own
    #[arg(value_name = "FILE", help_heading = "MQTT")]
    mqtt_ca: PathBuf = "KEYWALL_MQTT_CA",
    /// A PEM client certificate to show the broker
    #[arg(value_name = "FILE", help_heading = "MQTT")]
    mqtt_cert: PathBuf = "KEYWALL_MQTT_CERT",
    /// Its PEM private key
    #[arg(value_name = "FILE", help_heading = "MQTT")]
    mqtt_key: PathBuf = "KEYWALL_MQTT_KEY",
    /// Change it when you drop a filter, or the broker goes on sending those topics
    /// [default: made from a seed in --data-dir, the machine, the address and the filters]
    #[arg(value_name = "ID", help_heading = "MQTT")]
    mqtt_client_id: String = "KEYWALL_MQTT_CLIENT_ID",
    /// Ask a Sparkplug node to send the births that keywall missed [default: true]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "MQTT")]
    sparkplug_rebirth: bool = "KEYWALL_SPARKPLUG_REBIRTH",

    /// Show this list, which another program owns, instead of keywall's
    #[arg(value_name = "KEY", help_heading = "Readings")]
    readings_key: String = "KEYWALL_READINGS_KEY",
    /// Where the list's newest item is: head for LPUSH, tail for RPUSH [default: head]
    #[arg(value_name = "END", ignore_case = true, help_heading = "Readings")]
    readings_newest: End = "KEYWALL_READINGS_NEWEST",
    /// How many readings to keep and show, up to 100 [default: 10]
    #[arg(value_name = "COUNT", help_heading = "Readings")]
    readings_length: Within<1, 100> = "KEYWALL_READINGS_LENGTH",
    /// Let intake push to, and trim, the list that --readings-key names
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "Readings")]
    readings_write: bool = "KEYWALL_READINGS_WRITE",
    /// Drop any device's tile after this much silence [default: only short-lived ids, after 7d]
    #[arg(value_name = "DURATION", help_heading = "Readings")]
    forget_devices_after: Period = "KEYWALL_FORGET_DEVICES_AFTER",

    /// Needed for every write but a single page view, and to read what no screen shows
    #[arg(value_name = "TOKEN", help_heading = "Access")]
    write_token: Secret = "KEYWALL_WRITE_TOKEN",
    /// A file that holds the write token
    #[arg(value_name = "FILE", help_heading = "Access")]
    write_token_file: PathBuf = "KEYWALL_WRITE_TOKEN_FILE",
    /// Needed for pages, sockets and what screens show
    #[arg(value_name = "TOKEN", help_heading = "Access")]
    view_token: Secret = "KEYWALL_VIEW_TOKEN",
    /// A file that holds the view token
    #[arg(value_name = "FILE", help_heading = "Access")]
    view_token_file: PathBuf = "KEYWALL_VIEW_TOKEN_FILE",
    /// Opens the console, which otherwise is open only on loopback with no token and no proxy
    #[arg(value_name = "TOKEN", help_heading = "Access")]
    admin_token: Secret = "KEYWALL_ADMIN_TOKEN",
    /// A file that holds the admin token
    #[arg(value_name = "FILE", help_heading = "Access")]
    admin_token_file: PathBuf = "KEYWALL_ADMIN_TOKEN_FILE",
    /// Opens the console's notice form, and nothing else
    #[arg(value_name = "TOKEN", help_heading = "Access")]
    notice_token: Secret = "KEYWALL_NOTICE_TOKEN",
    /// A file that holds the notice token
    #[arg(value_name = "FILE", help_heading = "Access")]
    notice_token_file: PathBuf = "KEYWALL_NOTICE_TOKEN_FILE",
    /// Let anyone who can reach keywall write, with no token
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = "Access")]
    open_writes: bool = "KEYWALL_OPEN_WRITES",
    /// The path prefix under which a proxy serves keywall, such as /wall
    #[arg(value_name = "PATH", help_heading = "Access")]
    base_path: String = "KEYWALL_BASE_PATH",
    /// The address that people use, through a proxy
    #[arg(value_name = "URL", help_heading = "Access")]
    public_url: WebAddress = "KEYWALL_PUBLIC_URL",
    /// A PEM certificate chain, to serve HTTPS
    #[arg(value_name = "FILE", help_heading = "Access")]
    tls_cert: PathBuf = "KEYWALL_TLS_CERT",
    /// Its PEM private key
    #[arg(value_name = "FILE", help_heading = "Access")]
    tls_key: PathBuf = "KEYWALL_TLS_KEY",
}

impl Startup {
    /// Takes paths as relative to `folder`, and reads the tokens' files, so that a source's token
    /// beats a weaker source's in either form.
    pub(super) fn resolved(mut self, folder: &Path) -> Result<Self, Message> {
        let paths = [
            &mut self.app_redis_password_file,
            &mut self.app_sentinel_password_file,
            &mut self.app_redis_ca,
            &mut self.app_redis_cert,
            &mut self.app_redis_key,
            &mut self.redis_password_file,
            &mut self.sentinel_password_file,
            &mut self.redis_ca,
            &mut self.redis_cert,
            &mut self.redis_key,
            &mut self.data_dir,
            &mut self.mqtt_password_file,
            &mut self.mqtt_ca,
            &mut self.mqtt_cert,
            &mut self.mqtt_key,
            &mut self.write_token_file,
            &mut self.view_token_file,
            &mut self.admin_token_file,
            &mut self.notice_token_file,
            &mut self.tls_cert,
            &mut self.tls_key,
        ];
        for path in paths.into_iter().flatten() {
            *path = folder.join(&path);
        }
        let tokens = [
            ("write", &mut self.write_token, &self.write_token_file),
            ("view", &mut self.view_token, &self.view_token_file),
            ("admin", &mut self.admin_token, &self.admin_token_file),
            ("notice", &mut self.notice_token, &self.notice_token_file),
        ];
        for (name, token, file) in tokens {
            if token.is_some() && file.is_some() {
                bail!("the {name} token is given twice: by itself and as a file", name);
            }
            *token = read_secret(file)?
                .or(token.take().map(|token| token.expose().trim().to_owned().into()));
            ensure!(
                token.as_ref().is_none_or(|token| !token.expose().is_empty()),
                "the {name} token is empty",
                name
            );
        }
        Ok(self)
    }
}

pub(super) fn read_secret(file: &Option<PathBuf>) -> Result<Option<Secret>, Message> {
    let Some(path) = file else { return Ok(None) };
    let text = std::fs::read_to_string(path)
        .with_context(|| message!("cannot read {}", path.display()))?;
    Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned().into()))
}
