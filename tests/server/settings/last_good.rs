//! Starting from the last good settings while the file has a mistake.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

const GOOD: &str = "data_dir = 'data'\nview_token = 'hunter2'\ntitle = 'One'\n\
    panels.poster = { kind = 'image', images = ['logo.svg'], public = true }\n";
const LOGO: &str = "<svg id='logo'/>";

fn serving(redis: &Redis) -> Keywall {
    Keywall::on(&redis.url()).config(GOOD).file("logo.svg", LOGO).start()
}

fn viewer(wall: &Keywall) -> Http {
    wall.bearing("hunter2")
}

#[track_caller]
fn assert_title(wall: &Keywall, title: &str) {
    assert_has(viewer(wall).get("/").text, &format!("<h1>{title}"));
}

/// Waits until the wall's header says that the settings were not applied, and returns why.
fn mistake_shown(wall: &Keywall) -> String {
    let mut socket = viewer(wall).socket("");
    socket.until_status(|status| status["config"]["cause"] == "invalid")["config"]["reason"]
        .to_string()
}

/// Runs a subcommand in the server's folder, and returns the error that it must end with.
#[track_caller]
fn failure_of(wall: &Keywall, arguments: &[&str]) -> String {
    let mut command = keywall(&wall.dir);
    let output = command.env("KEYWALL_LISTEN", free_port().to_string()).args(arguments).finish("");
    assert_eq!(output.status.code(), Some(1), "{arguments:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn copy_folder(wall: &Keywall) -> PathBuf {
    let mut entries = fs::read_dir(wall.dir.path().join("data")).unwrap().map(Result::unwrap);
    entries
        .find(|entry| entry.file_name().to_string_lossy().starts_with("settings-"))
        .unwrap()
        .path()
}

#[test]
fn a_restart_uses_the_last_good_save_and_names_the_mistake_until_it_is_mended() {
    let redis = Redis::start();
    let mut wall = serving(&redis);
    wall.save_config(&GOOD.replace("One", "Two"));
    wall.process.wait_for_log("applied keywall.toml");

    let in_gbk = [GOOD.as_bytes(), b"# \xB4\xF3\xCC\xFC"].concat();
    let in_utf16 = format!("\u{feff}{GOOD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (broken, mistake) in [
        (GOOD.replace("title", "titel").into_bytes(), "line 3: unknown setting `titel`"),
        (format!("[oops\n{GOOD}").into_bytes(), "line 1"),
        (format!("readings_length = 500\n{GOOD}").into_bytes(), "500 is not from 1 to 100"),
        (in_gbk, "as UTF-8 text"),
        (in_utf16, "as UTF-8 text"),
    ] {
        fs::write(wall.dir.path().join("keywall.toml"), broken).unwrap();
        wall.restart();
        assert_title(&wall, "Two");
        wall.get("/").refuses(401, "view token");
        assert_has(mistake_shown(&wall), mistake);
        assert_has(wall.process.log(), mistake);
        assert!(!wall.process.log().contains("hunter2"));
    }

    wall.save_config(&GOOD.replace("One", "Three"));
    viewer(&wall).socket("").until_status(|status| status["config"].is_null());
    assert_title(&wall, "Three");
}

#[test]
fn a_picture_that_is_gone_comes_from_the_copy() {
    let redis = Redis::start();
    let mut wall = serving(&redis);
    let logo = wall.dir.path().join("logo.svg");
    fs::remove_file(&logo).unwrap();
    wall.restart();
    assert_has(mistake_shown(&wall), "cannot read logo.svg");
    let poster = viewer(&wall).wait_for_state("poster", "live");
    let address = poster["data"]["items"][0].as_str().unwrap();
    assert_eq!(viewer(&wall).get(&format!("/{address}")).text, LOGO);

    fs::write(&logo, LOGO).unwrap();
    viewer(&wall).socket("").until_status(|status| status["config"].is_null());
    wall.save_config(&GOOD.replace("panels.", "# panels."));
    settles_on(1, || fs::read_dir(copy_folder(&wall)).unwrap().count());
}

#[test]
fn it_does_not_start_with_other_protection_than_the_file_asks_for() {
    let redis = Redis::start();
    let mut wall = serving(&redis);
    wall.process.stop();
    for broken in [
        format!("{GOOD}write_token = “secret”"),
        format!("{GOOD}wirte_token = 'secret'"),
        format!("{GOOD}[metrics]\nwrite_token = 'secret'"),
        format!("{GOOD}write_token_file = 'absent'"),
        format!("{GOOD}tls_cert = 'absent.pem'"),
        GOOD.replace("hunter2", "secret").replace("title", "titel"),
    ] {
        wall.save_config(&broken);
        let error = failure_of(&wall, &["serve"]);
        assert_has(&error, "does not start from the last good settings");
        assert!(!error.contains("secret") && !error.contains("hunter2"), "{error}");
    }

    wall.save_config(&GOOD.replace("'data'", "'data"));
    assert_has(failure_of(&wall, &["serve"]), "line 1");
    fs::remove_file(wall.dir.path().join("keywall.toml")).unwrap();
    assert_has(
        failure_of(&wall, &["serve", "--config", "keywall.toml", "--data-dir", "data"]),
        "cannot read",
    );
}

#[test]
fn a_token_in_a_file_of_its_own_is_read_afresh() {
    let redis = Redis::start();
    let config = "view_token_file = 'token'\ntitle = 'One'";
    let mut wall = Keywall::on(&redis.url()).config(config).file("token", "old").start();
    let token = wall.dir.path().join("token");
    fs::write(&token, "hunter2").unwrap();
    wall.save_config(&config.replace("title", "titel"));
    wall.restart();
    assert_title(&wall, "One");
    wall.bearing("old").get("/").refuses(401, "view token");
    fs::remove_file(token).unwrap();
    assert_has(failure_of(&wall, &["serve"]), "titel");
}

#[test]
fn the_copy_is_for_its_owner_alone() {
    let redis = Redis::start();
    let mut wall = serving(&redis);
    wall.process.stop();
    let folder = copy_folder(&wall);
    let text = folder.join("keywall.toml");
    let modes = [&folder, &text].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);

    fs::set_permissions(text, fs::Permissions::from_mode(0o666)).unwrap();
    wall.save_config(&GOOD.replace("title", "titel"));
    assert_has(failure_of(&wall, &["serve"]), "titel");
}

#[test]
fn files_that_share_a_data_folder_have_a_copy_each() {
    let redis = Redis::start();
    let data = tempfile::TempDir::new().unwrap();
    let flags = ["--data-dir", data.path().to_str().unwrap()];
    let mut walls = ["One", "Two"].map(|title| {
        let setup = Keywall::on(&redis.url()).args(&flags);
        (title, setup.config(&format!("title = '{title}'")).start())
    });
    for (title, wall) in &mut walls {
        wall.save_config("title = ");
        wall.restart();
        assert_title(wall, title);
    }
}

#[test]
fn the_doctor_and_the_other_subcommands_still_name_the_mistake() {
    let redis = Redis::start();
    let mut wall = Keywall::on(&redis.url()).config("title = 'One'").start();
    wall.save_config("titel = 'One'");
    wall.restart();
    for arguments in [
        &["doctor", "--settings-only"][..],
        &["doctor"],
        &["backup", "b"],
        &["decode"],
        &["repair"],
    ] {
        assert_has(failure_of(&wall, arguments), "unknown setting `titel`");
    }
    let health = wall.get("console/health").expect(200);
    assert_eq!(health["faults"], 1, "{health}");
    assert_has(health.to_string(), "unknown setting `titel`");
}
