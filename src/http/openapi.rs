//! The OpenAPI description of `POST /search`, made from the tool's schema and the reply's types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::mcp::search_schema;
use crate::reply::SearchReply;

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut generator = settings
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let reply = generator.subschema_for::<SearchReply>();
    let mut schemas = generator.take_definitions(true);
    let text = |description: &str| json!({ "type": "string", "description": description });
    let properties =
        json!({ "error": text("The kind of failure."), "message": text("Its cause and mend.") });
    schemas.insert(
        "Error".into(),
        json!({ "type": "object", "required": ["error", "message"], "properties": properties }),
    );

    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let error = |description: &str| json!({ "description": description, "content": content(json!({ "$ref": "#/components/schemas/Error" })) });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "winze", "version": env!("CARGO_PKG_VERSION") },
        "paths": { "/search": { "post": {
            "operationId": "search",
            "summary": "Search what the caller may read",
            "description": "Takes the arguments of the MCP tool search_code, and returns its structured content.",
            "security": [{ "bearer": [] }],
            "requestBody": { "required": true, "content": content(search_schema()) },
            "responses": {
                "200": { "description": "One page of results, which may be empty.", "content": content(json!(reply)) },
                "400": error("An argument is unknown, wrong or past a limit."),
                "401": error("The token is missing or refused."),
                "403": error("The Host or Origin is not allowed, or the token lacks a scope or its groups."),
                "404": error("The caller has no repository of that name."),
                "413": error("The body is too large."),
                "429": error("The caller is over its rate, or has too many calls in flight."),
                "503": error("The server is busy, or cannot read an index or write its audit log."),
            },
        } } },
        "components": { "schemas": schemas, "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } } },
    })
}
