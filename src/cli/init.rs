//! `keywall init`: writes a settings file to start from.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use crate::base::output::{complain, say};
use crate::settings::{STARTER, Source, Startup};
use crate::sources::{Connection, Connections, app_name};
use crate::store::private_redis::socket_path;
use crate::store::{Endpoint, Store};
use crate::web::console::{Explorer, suggest};

/// The arguments of `keywall init`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(long, env = "KEYWALL_CONFIG", default_value = "keywall.toml", value_name = "FILE")]
    config: PathBuf,
    /// Propose a screen from what is in the Redis that --app-redis names; it is only read
    #[arg(long)]
    scan: bool,
    #[command(flatten)]
    flags: Startup,
}

pub async fn run(Arguments { config, scan, flags }: Arguments) -> anyhow::Result<()> {
    let name = config.display();
    let mut urls = flags.app_redis.iter().chain(&flags.redis);
    let has_password = scan && urls.any(|url| url.expose().contains(['@', '?']));
    let text = if scan { propose_settings(flags).await? } else { STARTER.into() };
    let file = std::fs::File::options()
        .write(true)
        .create_new(true)
        .mode(if has_password { 0o600 } else { 0o666 })
        .open(&config);
    match file.and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} exists already, and is left as it is")
        }
        written => written.with_context(|| format!("cannot write {name}"))?,
    }
    say(format_args!("Wrote {name}. Start keywall with: keywall serve --config {name}"));
    Ok(())
}

/// Scans Redis, and returns the text of a settings file with a screen for what it holds.
async fn propose_settings(flags: Startup) -> anyhow::Result<String> {
    let settings = Source { flags, ..Source::default() }.without_file()?;
    let startup = &settings.startup;
    let private = || Endpoint::unix(&socket_path(&startup.data_folder()).unwrap_or_default());
    let store = Store::foreign(
        startup.endpoint()?.unwrap_or_else(private),
        startup.keys(),
        Default::default(),
    )
    .unreported();
    let link = store.connect().await;
    let mut connections = Connections::new(Connection::over(store, Default::default()));
    if let Some(app) = startup.app()? {
        let store = app.store(&connections.home.store, Default::default());
        store.connect().await.with_context(|| format!("cannot scan Redis at {}", app.endpoint))?;
        connections.add(app_name(), Connection::over(store, Default::default()));
    } else {
        link.context("cannot scan Redis; name the application's with --app-redis URL")?;
        if startup.redis.is_some() {
            complain(
                "keywall will keep its own data in --redis; to have it only read, use --app-redis",
            );
        }
    }
    let suggestion =
        suggest(&Explorer { connections, common: settings.wall.common.clone() }, &settings.wall)
            .await?;
    let seen = suggestion.keys_seen;
    if suggestion.keys_passed_over > 0 {
        complain(format_args!(
            "passed over {} key(s) that look like caches, sessions or secrets",
            suggestion.keys_passed_over
        ));
    }
    ensure!(
        !suggestion.wall.0.is_empty(),
        "found nothing to show among {seen} key(s); is the database's number in the URL?"
    );
    if !suggestion.is_complete {
        complain(format_args!("the scan stopped at its budget, after {seen} keys"));
    }
    let link = toml::to_string(&redis_settings(startup))?;
    let wall = toml::to_string_pretty(&suggestion.wall)?;
    Ok(format!(
        "# Proposed from the keys in Redis. Saving this file updates every open display.\n\n{link}\n{wall}"
    ))
}

/// The flags that lead to Redis, as settings, so that the file is enough to start with.
fn redis_settings(startup: &Startup) -> toml::Table {
    let path = |path: &Option<PathBuf>| {
        Some(std::path::absolute(path.as_ref()?).ok()?.display().to_string())
    };
    let settings = [
        ("app_redis", startup.app_redis.as_ref().map(|url| url.expose().to_owned())),
        ("app_redis_password_file", path(&startup.app_redis_password_file)),
        ("app_sentinel_password_file", path(&startup.app_sentinel_password_file)),
        ("app_redis_ca", path(&startup.app_redis_ca)),
        ("app_redis_cert", path(&startup.app_redis_cert)),
        ("app_redis_key", path(&startup.app_redis_key)),
        ("redis", startup.redis.as_ref().map(|url| url.expose().to_owned())),
        ("redis_password_file", path(&startup.redis_password_file)),
        ("sentinel_password_file", path(&startup.sentinel_password_file)),
        ("redis_ca", path(&startup.redis_ca)),
        ("redis_cert", path(&startup.redis_cert)),
        ("redis_key", path(&startup.redis_key)),
        ("data_dir", path(&startup.data_dir)),
        ("prefix", startup.prefix.as_ref().map(ToString::to_string)),
    ];
    settings.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
}
