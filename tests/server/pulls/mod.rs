//! Rows from SQL, HTTP and commands.

mod http;
mod outages;
mod periods;
mod settings;
mod sharing;
mod sql;

use crate::support::*;

/// Makes a module of two tests, which run a function with MariaDB and with PostgreSQL.
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn mariadb() {
                super::$test(crate::support::Engine::MariaDb);
            }

            #[test]
            fn postgres() {
                super::$test(crate::support::Engine::Postgres);
            }
        }
    )+};
}
use on_both_databases;

/// A panel on the connection `mes` that is pulled every second. `more` is further settings.
fn query(id: &str, kind: &str, sql: &str, more: &str) -> String {
    format!(
        "panels.{id} = {{ kind = '{kind}', connection = 'mes', sql = {sql:?}, every = '1s'{more} }}\n"
    )
}

/// The same, on the connection `erp`.
fn request(id: &str, kind: &str, path: &str, more: &str) -> String {
    format!(
        "panels.{id} = {{ kind = '{kind}', connection = 'erp', path = {path:?}, every = '1s'{more} }}\n"
    )
}

fn screen(ids: &str) -> String {
    format!("screens.default.areas = ['{ids}']\n")
}

#[track_caller]
fn live(wall: &Http, id: &str) -> Json {
    settles_on((json!("live"), Json::Null), || {
        let mut panel = wall.panel(id);
        (panel["state"].take(), panel["reason"].take())
    });
    wall.data(id)
}

#[track_caller]
fn shows(wall: &Http, id: &str, text: &str) {
    settles_on((json!("live"), json!(text)), || {
        let mut panel = wall.panel(id);
        (panel["state"].take(), panel["data"]["text"].take())
    });
}

#[track_caller]
fn fails_with(wall: &Http, id: &str, cause: &str) -> Json {
    settles_on(json!(cause), || wall.panel(id)["cause"].take());
    wall.panel(id)
}

/// Each bar as `label=text`.
#[track_caller]
fn bars(wall: &Http, id: &str) -> Vec<String> {
    let told = |item: &Json| {
        format!("{}={}", item["label"].as_str().unwrap(), item["text"].as_str().unwrap())
    };
    live(wall, id)["items"].as_array().unwrap().iter().map(told).collect()
}

/// What the console's Add panel gets for a source.
fn sample(wall: &Http, source: Json) -> Answer {
    wall.bearing("admin-token").post("console/rows", source)
}

fn with_console(redis: &Redis, config: &str) -> Keywall {
    Keywall::on(&redis.url()).args(&["--admin-token", "admin-token"]).config(config).start()
}
