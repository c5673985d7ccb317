//! Settings that cannot work, and what the console may not set.

use super::*;

/// Nothing here connects.
const CONNECTIONS: &str = "
    connections.mes = { url = 'mysql://wall:hunter2@mes.invalid/mes' }
    connections.erp = { url = 'https://erp.invalid/api/?key=hunter2' }
    connections.cache = { url = 'redis://cache.invalid' }\n";

#[test]
fn a_mistake_names_its_cause_and_quotes_no_secret() {
    let panel = |settings: &str| format!("panels.p = {{ kind = 'stat', {settings} }}");
    let connection = |settings: &str| format!("connections.c = {{ {settings} }}");
    for (line, cause) in [
        (panel("sql = 'SELECT hunter2'"), "`sql` needs a `connection`"),
        (panel("connection = 'cache', sql = 'SELECT hunter2'"), "`sql` needs a `connection`"),
        (panel("connection = 'erp', sql = 'SELECT hunter2'"), "`sql` needs a `connection`"),
        (panel("connection = 'mes', path = 'a'"), "`path` needs a `connection`"),
        (panel("connection = 'mes', key = 'k'"), "mes is a database"),
        (panel("connection = 'mysql://w:hunter2@db/m', sql = 'SELECT 1'"), "that table's `url`"),
        (panel("connection = 'erp'"), "erp is an HTTP service"),
        (panel("connection = 'mes', sql = 'DELETE FROM hunter2'"), "keywall only reads"),
        (panel("connection = 'mes', sql = 'SELECT 1', key = 'k'"), "give only one of"),
        (panel("connection = 'mes', sql = 'SELECT 1', every = '10ms'"), "1s or more"),
        (panel("connection = 'mes', sql = 'SELECT 1', body = 'hunter2'"), "only with `path`"),
        (panel("connection = 'erp', path = '../hunter2'"), "must stay under"),
        (panel("key = 'k', every = '5s'"), "`every` goes only with"),
        ("panels.readings = { connection = 'mes' }".into(), "reads only Redis"),
        ("lists.l = { connection = 'cache' }".into(), "a database or an HTTP service"),
        (
            "lists.l = { connection = 'mes', sql = 'SELECT 1', command = ['a'] }".into(),
            "one of `command`",
        ),
        ("watch = [{ preset = 'rq', queue = 'q', connection = 'mes' }]".into(), "of a Redis"),
        (connection("url = 'mysql://wall:hunter2#@db/mes'"), "`password_file`"),
        (connection("url = 'jdbc:mysql://db/mes'"), "needs a `user`"),
        (connection("url = 'jdbc:oracle:thin:wall/hunter2@db'"), "`command`"),
        (connection("url = 'http://a', headers = { 'Bearer hunter2' = 'x' }"), "a header's name"),
        (connection("url = 'http://a', headers = 'hunter2'"), "table"),
        (connection("url = 'http://a/api', login = { path = '../hunter2' }"), "must stay under"),
    ] {
        let (status, output, error) =
            run(&["doctor", "--settings-only"], &format!("{CONNECTIONS}{line}"), "");
        let said = output + &error;
        assert!(status == 1 && said.contains(cause) && !said.contains("hunter2"), "{line}: {said}");
    }
}

#[test]
fn the_console_can_use_a_connection_but_not_define_one_or_post() {
    let service = Service::start();
    service.set("n", Reply::ok("[4]"));
    let redis = Redis::start();
    let wall = with_console(&redis, &service.connection(", headers = { X-Key = 'hunter2' }"));
    let admin = wall.bearing("admin-token");
    let publish = |document: Json| admin.put("wall", json!({ "revision": 0, "wall": document }));
    let panel = |more: Json| {
        let mut panel = json!({ "kind": "stat", "connection": "erp", "path": "n" });
        panel.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({ "panels": { "p": panel }, "screens": { "s": { "areas": ["p"] } } })
    };
    publish(json!({ "connections": { "c": { "url": "http://c.invalid" } } }))
        .refuses(400, "settings file");
    publish(panel(json!({ "Body": "{}" })))
        .refuses(400, "`body` can only be set in the settings file");
    publish(panel(json!({ "path": "../admin" }))).refuses(400, "must stay under");
    sample(&wall, json!({ "connection": "erp", "path": "%2e%2e/admin" }))
        .refuses(409, "must stay under");
    assert_eq!(service.asked("").len(), 0);
    publish(panel(json!({}))).expect(200);
    shows(&wall, "p", "4");
    assert!(!admin.get("wall/surroundings").text.contains("hunter2"));
}
