//! `keywall backup` and `keywall restore`.

use std::os::unix::{fs::MetadataExt, net::UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

use super::error_in;
use crate::base::health::Health;
use crate::base::output::{complain, say};
use crate::base::whole_file::folder_of;
use crate::base::{Context, Language, Message, ToMessage, bail, ensure, message, process};
use crate::settings::{Source, Startup};
use crate::store::backup::Claim;
use crate::store::backup::archive::{self, Checked, Contents, Saved};
use crate::store::private_redis::{Damage, Fsync, PrivateServer, socket_path};
use crate::store::{Cause, Endpoint, Store};

/// For a large queue in one answer, or a server that is loading its data.
const REDIS_TIMEOUT: Duration = Duration::from_secs(120);
const START_TIMEOUT: Duration = Duration::from_secs(10);

/// The arguments of `keywall backup`.
#[derive(clap::Args)]
pub struct Save {
    /// The file to write; an earlier backup there is replaced, or set aside if it may hold much more
    file: PathBuf,
    #[command(flatten)]
    source: Source,
}

/// The arguments of `keywall restore`.
#[derive(clap::Args)]
pub struct Restore {
    /// What `keywall backup` wrote
    file: PathBuf,
    /// Replace the data that keywall holds now
    #[arg(long, visible_alias = "force")]
    overwrite: bool,
    #[command(flatten)]
    source: Source,
}

/// The Redis that holds keywall's data. If it is the private one and keywall is stopped, it runs
/// for as long as this lives.
struct OpenRedis {
    store: Store,
    /// Its address or its folder, for messages.
    place: Message,
    _server: Option<PrivateServer>,
}

pub async fn save(arguments: Save) -> anyhow::Result<()> {
    let language = arguments.source.language();
    let summary = write_backup(arguments, language).await.map_err(error_in(language))?;
    say(summary.in_language(language));
    Ok(())
}

pub async fn restore(arguments: Restore) -> anyhow::Result<()> {
    let language = arguments.source.language();
    let summary = restore_backup(arguments).await.map_err(error_in(language))?;
    say(summary.in_language(language));
    Ok(())
}

/// Returns the line to print.
async fn write_backup(Save { file, source }: Save, language: Language) -> Result<Message, Message> {
    let startup = source.load()?.startup;
    ensure!(startup.redis.is_some() || startup.data_folder().exists(), no_data_in(&startup));
    let redis = OpenRedis::open(&startup).await?;
    redis.store.accept_cut_off_replica();
    redis.connect().await?;
    let Saved { contents, set_aside, was_read_in_steps } = archive::save(&redis.store, &file)
        .await
        .with_context(|| message!("cannot back up to {}", file.display()))?;
    if was_read_in_steps {
        let warning = message!(
            "Redis has little free memory, so large keys were read in steps: \
            jobs and counts that changed meanwhile may be missing or doubled"
        );
        complain(warning.in_language(language));
    }
    if let Some(path) = set_aside {
        let warning = message!(
            "the earlier backup may hold data that Redis has since lost, so it is kept as {}",
            path.display()
        );
        complain(warning.in_language(language));
    }
    Ok(message!("Saved from {} to {}, {}", redis.place, file.display(), contents.listed()))
}

/// Returns the line to print.
async fn restore_backup(Restore { file, overwrite, source }: Restore) -> Result<Message, Message> {
    let failed = || message!("cannot restore {}", file.display());
    let mut checked = Checked::open(&file).with_context(failed)?;
    let startup = source.load()?.startup;
    let is_named = startup.redis.is_some() || startup.data_dir.is_some();
    ensure!(is_named || startup.data_folder().exists(), no_data_in(&startup));
    let redis = OpenRedis::open(&startup).await?;
    redis.store.backup().ignore_restore_marks();
    redis.connect().await?;
    let may_replace = async || {
        let present = Contents::of(&redis.store).await?;
        ensure!(
            overwrite || present.is_empty(),
            "{} already holds {}. Nothing was changed; add --overwrite to replace them",
            redis.place,
            present.listed()
        );
        Ok(present)
    };
    checked.check_fit(&redis.store, &may_replace().await?).await.with_context(failed)?;
    // Once the wait is over, signals are ignored, so that a restore is never left half done.
    let mut stop_signal = process::stop_signals()?;
    let _outlives_its_terminal = signal(SignalKind::hangup())?;
    let claim = redis.store.backup().claim().await?;
    let go_ahead = tokio::select! {
        () = stop_signal() => Err(message!("the restore was called off, and nothing was changed")),
        // Running instances may have written since the first check.
        () = tokio::time::sleep(Claim::NOTICED_WITHIN) => if overwrite { Ok(()) } else { may_replace().await.map(drop) },
    };
    if let Err(refusal) = go_ahead {
        claim.give_up().await?;
        return Err(refusal);
    }
    let folders = [std::env::temp_dir(), startup.data_folder(), folder_of(&file)];
    checked.restore(&redis.store, claim, &folders).await.with_context(failed)?;
    let made_at = jiff::Timestamp::from_millisecond(checked.made_at()).unwrap_or_default();
    let made_at = made_at.to_zoned_datetime(startup.zone());
    let made_at = made_at.strftime("%F %T %:z");
    let contents = checked.contents.listed();
    Ok(message!(
        "Restored to {} the backup of {made_at}, {contents}",
        redis.place,
        made_at,
        contents
    ))
}

fn no_data_in(startup: &Startup) -> Message {
    message!(
        "there is no data in {}: give the flags or the --config that keywall serves with",
        startup.data_folder().display()
    )
}

impl OpenRedis {
    async fn open(startup: &Startup) -> Result<Self, Message> {
        let folder = std::path::absolute(startup.data_folder())?;
        let store_at = |endpoint: Endpoint| {
            Store::new(endpoint.with_patience(REDIS_TIMEOUT), startup.keys(), Health::default())
        };
        if let Some(endpoint) = startup.endpoint()? {
            let place = message!("Redis at {endpoint}", endpoint);
            return Ok(Self { store: store_at(endpoint), place, _server: None });
        }
        let server = start_unless_running(&folder).await?;
        let store = store_at(Endpoint::private(&socket_path(&folder)?, &folder));
        Ok(Self { store, place: folder.display().to_message(), _server: server })
    }

    /// Waits while Redis loads its data.
    async fn connect(&self) -> Result<(), Message> {
        let deadline = Instant::now() + REDIS_TIMEOUT;
        loop {
            match self.store.connect().await {
                Err(error) if error.cause == Cause::Loading && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                link => {
                    return link.map(drop).with_context(|| message!("cannot use {}", self.place));
                }
            }
        }
    }
}

async fn start_unless_running(folder: &Path) -> Result<Option<PrivateServer>, Message> {
    if socket_path(folder).is_ok_and(|socket| UnixStream::connect(socket).is_ok()) {
        return Ok(None);
    }
    // Files that root left there would lock the service out.
    let user = rustix::process::geteuid().as_raw();
    ensure!(
        folder.metadata().ok().is_none_or(|folder| folder.uid() == user),
        "{} belongs to another user: run this as that user, or as root while keywall runs",
        folder.display()
    );
    // A running keywall holds the folder while it waits for a repair.
    if let Ok(Some(damage)) = Damage::find(folder)
        && !damage.is_safe_to_repair()
    {
        bail!("{}: {}", damage.finding(), damage.advice(folder));
    }
    let health = Health::default();
    let server = PrivateServer::start(folder, Fsync::Always, health.clone())?;
    server.wait_until_listening(START_TIMEOUT).await;
    match health.now().storage.filter(|notice| notice.cause == "damaged") {
        Some(notice) => Err(notice.reason),
        None => Ok(Some(server)),
    }
}
