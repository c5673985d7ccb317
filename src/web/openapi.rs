//! The OpenAPI document, made of the routes and the types that they take and give.

use hyper::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value as Json, json};

use super::access::Access;
use super::reply::Problem;
use super::router::Route;
use super::routes;
use crate::history::Tier;
use crate::queues::inspector::Stage;

/// Gives a type's JSON Schema.
type Describe = fn(&mut SchemaGenerator) -> Schema;

/// What the OpenAPI document says about one route.
pub struct Operation {
    pub id: &'static str,
    pub summary: &'static str,
    pub query: &'static [&'static str],
    /// The body's type, or nothing if it takes no body.
    pub body: &'static [Describe],
    pub answers: &'static [Answer],
}

/// One status that a route may answer with.
pub struct Answer {
    pub status: u16,
    /// The body's type, or nothing if it has no JSON body.
    pub body: &'static [Describe],
}

crate::base::schema::schemas! {
    FileBytes: { "type": "string", "contentMediaType": "application/octet-stream" },
}

/// Stands for a body that is a file.
pub enum FileBytes {}

pub fn document() -> Json {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut requests = settings.clone().into_generator();
    let mut responses = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for route in routes::all() {
        let path =
            if route.pattern.is_empty() { "/".into() } else { route.pattern.replace('*', "") };
        paths[path][route.method.as_str().to_lowercase()] =
            operation(route, &mut requests, &mut responses);
    }
    let problem =
        json!({ "application/problem+json": { "schema": responses.subschema_for::<Problem>() } });
    // Where a type is in both, the request's form wins, since it allows more.
    let schemas: Map<_, _> = responses
        .take_definitions(true)
        .into_iter()
        .chain(requests.take_definitions(true))
        .collect();
    let tokens = ["writeToken", "viewToken", "adminToken", "noticeToken"];
    let tokens = Map::from_iter(
        tokens.map(|name| (name.into(), json!({ "type": "http", "scheme": "bearer" }))),
    );
    json!({
        "openapi": "3.1.0",
        "info": { "title": "keywall", "version": "1", "license": { "name": "MIT", "identifier": "MIT" } },
        "servers": [{ "url": "../.." }],
        "paths": paths,
        "components": {
            "securitySchemes": tokens,
            "responses": { "Problem": { "description": "An error, with its cause", "content": problem } },
            "schemas": schemas,
        },
    })
}

fn operation(
    route: &Route,
    requests: &mut SchemaGenerator,
    responses: &mut SchemaGenerator,
) -> Json {
    let Operation { id, summary, query, body, answers } = route.operation;
    let in_path = route.pattern.split(['{', '}']).skip(1).step_by(2).map(|name| {
        json!({ "name": name.trim_end_matches('*'), "in": "path", "required": true, "schema": { "type": "string" } })
    });
    let in_query = query
        .iter()
        .map(|name| json!({ "name": name, "in": "query", "schema": parameter(name, requests) }));
    let mut parameters = Vec::from_iter(in_path.chain(in_query));
    if route.pattern.contains('{') {
        parameters.push(json!({
            "name": "segment",
            "in": "query",
            "description": "The names that a path cannot carry, such as `..`: one for each `-` in the path",
            "schema": { "type": "array", "items": { "type": "string" } },
        }));
    }
    let security = security(route.access);
    let mut operation = json!({ "operationId": id, "summary": summary.trim(), "security": security, "parameters": parameters });
    if let Some(describe) = body.first() {
        // One generator must see every type, to notice two types with the same name.
        describe(responses);
        operation["requestBody"]["content"] = content(describe(requests));
    }
    let problem = json!({ "$ref": "#/components/responses/Problem" });
    for Answer { status, body } in answers {
        let description =
            StatusCode::from_u16(*status).ok().and_then(|code| code.canonical_reason());
        operation["responses"][status.to_string()] = match body.first() {
            _ if *status >= 400 => problem.clone(),
            Some(describe) => {
                json!({ "description": description, "content": content(describe(responses)) })
            }
            None => json!({ "description": description }),
        };
    }
    if query.contains(&"format") {
        operation["responses"]["200"]["content"]["text/csv"]["schema"]["type"] = "string".into();
    }
    operation["responses"]["default"] = problem;
    operation
}

/// The tokens that open a route.
fn security(access: Access) -> Json {
    match access {
        Access::Open | Access::Public | Access::SignIn => json!([]),
        Access::Private | Access::Write | Access::Payloads => json!([{ "writeToken": [] }]),
        // The view token is optional.
        Access::Page | Access::Socket | Access::Read => json!([{ "viewToken": [] }, {}]),
        Access::Notices => json!([{ "noticeToken": [] }]),
        Access::Admin => json!([{ "adminToken": [] }]),
    }
}

fn content(schema: Schema) -> Json {
    let media_type =
        schema.get("contentMediaType").and_then(Json::as_str).unwrap_or("application/json");
    json!({ media_type: { "schema": schema } })
}

fn parameter(name: &str, generator: &mut SchemaGenerator) -> Json {
    match name {
        "page" | "size" => json!({ "type": "integer", "minimum": 1 }),
        "window" => {
            json!({ "type": "string", "default": "24h", "description": "A duration, or today" })
        }
        "step" => json!({ "enum": Vec::from_iter(Tier::all().map(Tier::name)) }),
        "format" => json!({ "enum": ["json", "csv"], "default": "json" }),
        "state" => generator.subschema_for::<Stage>().into(),
        _ => json!({ "type": "string" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_and_operation_has_a_name_of_its_own() {
        let document = document();
        let mut types = document["components"]["schemas"].as_object().unwrap().keys();
        assert_eq!(types.find(|name| name.ends_with(char::is_numeric)), None);
        let ids =
            std::collections::BTreeSet::from_iter(routes::all().map(|route| route.operation.id));
        assert_eq!(ids.len(), routes::all().count());
    }
}
