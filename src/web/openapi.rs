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

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Operation {
    pub id: &'static str,
    pub summary: &'static str,
    pub query: &'static [&'static str],
    /// One or none, like each answer's.
    pub body: &'static [Describe],
    pub answers: &'static [(u16, &'static [Describe])],
}

crate::base::schema::schemas! {
    FileBytes: { "type": "string", "contentMediaType": "application/octet-stream" },
}

/// Stands for a body that is a file.
pub enum FileBytes {}

pub fn document() -> Json {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut taken = settings.clone().into_generator();
    let mut given = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for route in routes::all() {
        let path =
            if route.pattern.is_empty() { "/".into() } else { route.pattern.replace('*', "") };
        paths[path][route.method.as_str().to_lowercase()] =
            operation(route, &mut taken, &mut given);
    }
    let problem =
        json!({ "application/problem+json": { "schema": given.subschema_for::<Problem>() } });
    // Of a type that goes both ways, the form that is taken is the wider.
    let schemas: Map<_, _> =
        given.take_definitions(true).into_iter().chain(taken.take_definitions(true)).collect();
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

fn operation(route: &Route, taken: &mut SchemaGenerator, given: &mut SchemaGenerator) -> Json {
    let Operation { id, summary, query, body, answers } = route.operation;
    let in_path = route.pattern.split(['{', '}']).skip(1).step_by(2).map(|name| {
        json!({ "name": name.trim_end_matches('*'), "in": "path", "required": true, "schema": { "type": "string" } })
    });
    let in_query = query
        .iter()
        .map(|name| json!({ "name": name, "in": "query", "schema": parameter(name, taken) }));
    let mut parameters = Vec::from_iter(in_path.chain(in_query));
    if route.pattern.contains('{') {
        parameters.push(json!({
            "name": "segment",
            "in": "query",
            "description": "The names that a path cannot carry, such as `..`: one for each `-` in the path",
            "schema": { "type": "array", "items": { "type": "string" } },
        }));
    }
    let token = match route.access {
        Access::Open | Access::Public | Access::Door => None,
        Access::Private | Access::Write | Access::Payloads => Some("writeToken"),
        Access::Page | Access::Socket | Access::Read => Some("viewToken"),
        Access::Notices => Some("noticeToken"),
        Access::Admin => Some("adminToken"),
    };
    let security = match token {
        Some("viewToken") => json!([{ "viewToken": [] }, {}]),
        Some(token) => json!([{ token: [] }]),
        None => json!([]),
    };
    let mut operation = json!({ "operationId": id, "summary": summary.trim(), "security": security, "parameters": parameters });
    if let Some(describe) = body.first() {
        // So that one generator sees every type, and two of one name cannot pass for each other.
        describe(given);
        operation["requestBody"]["content"] = content(describe(taken));
    }
    let problem = json!({ "$ref": "#/components/responses/Problem" });
    for (status, answer) in answers {
        let description =
            StatusCode::from_u16(*status).ok().and_then(|code| code.canonical_reason());
        operation["responses"][status.to_string()] = match answer.first() {
            _ if *status >= 400 => problem.clone(),
            Some(describe) => {
                json!({ "description": description, "content": content(describe(given)) })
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
