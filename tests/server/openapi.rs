//! Holds the OpenAPI document against the running routes.

use std::collections::BTreeSet;

use crate::support::*;

/// Stricter than JSON Schema: a field that no part of the schema names does not conform.
fn conforms(value: &Json, schema: &Json, document: &Json) -> bool {
    if let Some(reference) = schema["$ref"].as_str() {
        return conforms(value, document.pointer(&reference[1..]).unwrap(), document);
    }
    if let Some(forms) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return forms.iter().any(|form| {
            let mut form = form.clone();
            for (name, shared) in schema["properties"].as_object().into_iter().flatten() {
                form["properties"][name] = shared.clone();
            }
            conforms(value, &form, document)
        });
    }
    let kind = match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "number",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    let fields_fit = |fields: &serde_json::Map<String, Json>| {
        schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|name| fields.contains_key(name.as_str().unwrap()))
            && (schema["properties"].is_null()
                || fields.iter().all(|(name, field)| {
                    schema["properties"].get(name).is_some_and(|s| conforms(field, s, document))
                }))
    };
    let types = schema["type"].to_string().replace("number", "number or integer");
    (schema["type"].is_null() || types.contains(kind))
        && value.as_object().is_none_or(fields_fit)
        && value
            .as_array()
            .is_none_or(|items| items.iter().all(|item| conforms(item, &schema["items"], document)))
}

#[test]
fn every_documented_operation_answers_as_documented() {
    let redis = Redis::start();
    let config = "panels.n = { kind = 'chart', key = 'n' }\npanels.image.images = 'a.svg'\ngroups.a = { devices = 'a*', metrics.t.warn_above = 0 }";
    let setup = Keywall::on(&redis.url()).args(&["--admin-token", "admin"]);
    let database = Database::start(Engine::MariaDb);
    database.run("CREATE TABLE t (n INT)");
    let server =
        setup.file("a.svg", "<svg/>").config(&(database.connection("wall") + config)).start();
    let wall = server.bearing("admin");
    let document = wall.get("openapi.json").expect(200);
    let mut untried = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        untried
            .extend(methods.as_object().unwrap().keys().map(|method| format!("{method} {path}")));
    }
    // The last parameter is "a", or the value after `=`.
    let mut call = |line: &str, body: Json| {
        let (operation, last) = line.rsplit_once('=').unwrap_or((line, "a"));
        let (operation, query) = operation.split_at(operation.find('?').unwrap_or(operation.len()));
        let (method, path) = operation.split_once(' ').unwrap();
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/api/v1/{path}") };
        let real = ["{id}", "{name}", "{panel}", "{screen}", "{file}", "{hash}", "{revision}"]
            .iter()
            .fold(
                path.replace("drafts/{id}", "drafts/d").replace("{q}", "q").replace("{build}", "b"),
                |p, n| p.replace(n, last),
            );
        let answer = wall.send(
            &method.to_uppercase(),
            &(real + query),
            body.as_str().map_or(body.to_string(), String::from),
        );
        let documented = &document["paths"][&path][method];
        assert!(
            conforms(
                &body,
                &documented["requestBody"]["content"]["application/json"]["schema"],
                &document
            ),
            "{line}"
        );
        let response = &documented["responses"][answer.status.to_string()];
        assert!(
            response.is_object() && (answer.status < 300 || path.ends_with("/ws")),
            "{line}: {answer:?}"
        );
        assert!(
            conforms(&answer.json(), &response["content"]["application/json"]["schema"], &document),
            "{line}: {answer:?}"
        );
        untried.remove(&format!("{method} {path}"));
        answer.json()
    };

    call("post readings", json!({ "device": "a", "t": 1 }));
    let alarm = wait_for("an alarm", || {
        wall.get("alarms").json()["items"][0]["id"].as_str().map(String::from)
    });
    call(&format!("post alarms/{{id}}/ack={alarm}"), json!({}));
    call(&format!("post alarms/{{id}}/end={alarm}"), json!({}));
    call("put mutes/devices/{id}", json!({ "for": "1h" }));
    call("put mutes/groups/{name}", json!({ "for": "1h" }));
    let alarms = "get alarms,get mutes,delete mutes/devices/{id},delete mutes/groups/{name},delete devices/{id},get alarms/history";
    alarms.split(',').for_each(|line| _ = call(line, json!({})));
    call("post queues/{q}/jobs", json!({ "payload": 1, "id": "a", "delay_ms": 60_000 }));
    call("post queues/{q}/jobs/{id}/reschedule", json!({ "delay_ms": 90_000 }));
    call("delete queues/{q}/jobs/{id}", json!({}));
    call("delete queues/{q}", json!({}));
    call(
        "post queues/{q}/batch/jobs",
        Json::from(["b", "c", "d", "e"].map(|id| json!({ "payload": 1, "id": id }))),
    );
    let token = call("post queues/{q}/claim", json!({}))["token"].take();
    call("post queues/{q}/jobs/{id}/release=b", json!({ "token": token }));
    let token = call("post queues/{q}/claim", json!({}))["token"].take();
    call("post queues/{q}/jobs/{id}/extend=b", json!({ "token": token }));
    call("post queues/{q}/jobs/{id}/ack=b", json!({ "token": token }));
    let tokens =
        column(&call("post queues/{q}/batch/claim", json!({ "count": 3 }))["jobs"], "token");
    call("post queues/{q}/batch/ack", json!([{ "id": "c", "token": tokens[0] }]));
    call("post queues/{q}/jobs/{id}/fail=d", json!({ "token": tokens[1], "retry": false }));
    call("post queues/{q}/jobs/{id}/fail=e", json!({ "token": tokens[2], "retry": false }));
    call("put lists/{name}", json!([1]));
    call("post views", json!({ "a": 1 }));
    let _display = wall.socket("?name=a");
    wait_until("the display and the view", || {
        wall.get("displays").text.contains("online") && wall.get("views").json()["total"] == 1
    });
    call("post displays/{name}/confirm", json!({}));
    call("put displays/{name}/screen", json!({ "screen": "default" }));
    call("post queues/{q}/jobs", json!({ "payload": 1, "id": "f", "delay_ms": 60_000 }));
    let tending = "post queues/{q}/pause,post queues/{q}/jobs/{id}/run=f,get jobs,get jobs/{id}=f,get queues/{q}/jobs,post queues/{q}/resume,\
        delete queues/{q}/ready/{id}=f,delete queues/{q}/ready,delete queues/{q}/delayed";
    tending.split(',').for_each(|line| _ = call(line, json!({})));
    let plain = "get queues/{q}/dead,post queues/{q}/dead/{id}/retry=d,delete queues/{q}/dead/{id}=e,post queues/{q}/dead/retry,\
        delete queues/{q}/dead,get queues,get queues/{q},get lists/{name},delete lists/{name},post views/{id},get views/{id},get views,\
        get export/views,delete views/{id},get displays,post displays/{name}/reload,delete displays/{name},get panels/{id}=readings,get panels/{id}/history=queues,get /ws,get /,\
        get /s/{screen}=default,get /displays,get /assets/{build}/{file}=base.css,get /healthz,get /readyz,get /metrics,get openapi.json";
    plain.split(',').for_each(|line| _ = call(line, json!({})));
    let picture = wall.data("image")["items"][0].as_str().unwrap()[6..].to_owned();
    call(&format!("get /media/{{file}}={picture}"), json!({}));

    redis.run("SET n 1");
    let at = wait_for("a sample", || wall.data("n")["series"][0]["points"][0][0].as_i64());
    call("put panels/{id}/history=n", json!({ "step": "1d", "at": at, "mean": 2 }));
    call("get console/history", json!({}));
    call(&format!("delete panels/{{id}}/history?step=1d&at={at}=n"), json!({}));

    redis.run("ZADD rank 2 a 1 b");
    wall.post("readings?topic=t", r#"{"id":"b","t":1,"note":"x y"}"#).expect(200);
    let suggested = call("get wall/suggestion", json!({}))["wall"].take();
    call("put wall", json!({ "revision": 0, "wall": suggested }));
    call(
        "put drafts/{id}",
        json!({ "wall": { "playlist": { "screens": ["none"] } }, "screen": "default" }),
    );
    call("get drafts/{id}/panels/{panel}=readings", json!({}));
    call("get drafts/{id}/choices", json!({}));
    call("post wall/export", json!({ "wall": {} }));
    let bundle = call("get wall/export", json!({}));
    call("post wall/import", bundle);
    call("post session", json!({ "token": "admin" }));
    call("post console/rows", json!({ "key": "rank" }));
    call("get console/catalog?connection=mes=a", json!({}));
    call("post messages/explain", json!({ "topic": "t" }));
    call("post messages/compare", json!({ "wall": { "mapping": [{ "topic": "t", "scale": 2 }] } }));
    let upload = call("post uploads", json!("<svg></svg>"))["hash"].as_str().unwrap().to_owned();
    let notice = call("post notices", json!({ "text": "a" }))["id"].as_str().unwrap().to_owned();
    call(&format!("put notices/{{id}}={notice}"), json!({ "text": "b", "end": "2099-01-01" }));
    call("post console/sheet", json!("a,b\n1,2"));
    call("put tables/{name}=t", json!({ "columns": ["a"], "rows": [["1"]] }));
    let tables = "get tables,get tables/{name}=t,delete tables/{name}=t";
    tables.split(',').for_each(|line| _ = call(line, json!({})));
    let console = format!(
        "get /console,delete session,get wall,get wall/surroundings,get wall/revisions,get wall/revisions/{{revision}}=1,\
        get /console/drafts/{{id}}/s/{{screen}}=default,get /console/drafts/{{id}}/ws,get /console/drafts/{{id}}/media/{{file}}={picture},\
        delete drafts/{{id}},get uploads,get uploads/{{hash}}={upload},delete uploads/{{hash}}={upload},get notices,\
        delete notices/{{id}}={notice},get console/keys,get console/devices,get console/status,get console/health,get messages"
    );
    console.split(',').for_each(|line| _ = call(line, json!({})));
    assert_eq!(untried, BTreeSet::new());
}
