//! Generates `docs/openapi.json` from the route table. Only tests compile it.

use super::call::{Call, Done, PlainText};
use super::{ROUTES, Resource, Route};
use memward_protocol::{admin::Enrolment, compression::Provider, problem::Problem};
use schemars::generate::{SchemaGenerator, SchemaSettings};
use schemars::{JsonSchema, json_schema};
use serde_json::{Map, Value, json};

/// The types that the table may name after `query` or `body`.
pub mod inputs {
    pub use super::super::claude_mem::{Around, Batch, Injected, Listing, Memory};
    pub use memward_protocol::{
        admin::*,
        compression::*,
        embeddings::ModelPart,
        event::*,
        feed::*,
        project::*,
        recall::*,
        record::*,
        search::*,
        sync::{Batch as SyncBatch, ChangeRange, SyncStep},
        transfer::*,
    };

    use memward_protocol::settings::Form;
    use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
    use serde_json::{Map, json};
    use std::{borrow::Cow, cell::RefCell};

    /// The handler takes any JSON and checks it against the table of settings, so the schema comes from there too.
    pub struct SettingsPatch;

    impl JsonSchema for SettingsPatch {
        fn schema_name() -> Cow<'static, str> {
            "SettingsPatch".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            let object = || json!({"type": "object", "additionalProperties": false, "properties": {}});
            let mut patch = object();
            patch["description"] = json!("A JSON merge patch (RFC 7396): null drops the saved value.");
            for spec in memward_config::TABLE.iter().filter(|spec| spec.write == memward_config::Write::Api) {
                let value = match spec.shape.form() {
                    Form::Number { least, most } => json!({"type": "integer", "minimum": least, "maximum": most}),
                    Form::Choice { names } => json!({"type": "string", "enum": names}),
                    Form::Switch => json!({"type": "boolean"}),
                    Form::Text => json!({"type": "string"}),
                    Form::List => json!({"type": "array", "items": {"type": "string"}}),
                };
                let (section, name) = spec.key.split_once('.').expect("every setting is in a section");
                let section = patch["properties"].as_object_mut().unwrap().entry(section).or_insert_with(object);
                section["properties"][name] = json!({"description": spec.help, "anyOf": [value, {"type": "null"}]});
            }
            patch.try_into().unwrap()
        }
    }

    /// Whatever `Search::in_claude_mem_terms` asks for.
    pub struct ClaudeMemTerms;

    impl JsonSchema for ClaudeMemTerms {
        fn schema_name() -> Cow<'static, str> {
            "ClaudeMemTerms".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            let asked = RefCell::new(Map::new());
            Search::in_claude_mem_terms(|name| {
                asked.borrow_mut().insert(name.into(), json!({"type": "string"}));
                None
            });
            json_schema!({"type": "object", "properties": asked.into_inner()})
        }
    }
}

/// What a handler returns, as `call::Answer` sends it.
pub trait Content {
    fn content(answers: &mut SchemaGenerator) -> Value;
}

impl<T: JsonSchema> Content for T {
    fn content(answers: &mut SchemaGenerator) -> Value {
        json!({"application/json": {"schema": answers.subschema_for::<T>()}})
    }
}

impl Content for PlainText {
    fn content(_: &mut SchemaGenerator) -> Value {
        json!({"text/plain": {"schema": {"type": "string"}}})
    }
}

/// A type has one schema as it is read and another as it is written, since a default makes a field optional on the
/// way in only. Requests are inlined, which leaves the names to the answers.
fn request_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.for_deserialize().into_generator().subschema_for::<T>().into()
}

/// A query string has no null: an optional parameter is left out.
fn without_null(mut schema: Map<String, Value>) -> Map<String, Value> {
    schema.retain(|_, value| !value.is_null());
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types.iter().find(|name| *name != "null").expect("a parameter has a type").clone();
    }
    schema
}

pub struct Operation<'a> {
    answers: &'a mut SchemaGenerator,
    fields: Value,
}

impl<'a> Operation<'a> {
    fn new(answers: &'a mut SchemaGenerator) -> Self {
        Self { answers, fields: json!({}) }
    }

    pub fn summary(&mut self, line: &str) -> &mut Self {
        self.fields["summary"] = line.trim().into();
        self
    }

    pub fn answer_of<T: Content>(&mut self, _handler: impl AsyncFn(Call) -> Result<T, Problem>) -> &mut Self {
        let content = T::content(self.answers);
        self.answer(content)
    }

    fn answer(&mut self, content: Value) -> &mut Self {
        self.fields["responses"] = json!({
            "200": {"description": "Success", "content": content},
            "default": {"$ref": "#/components/responses/Problem"},
        });
        self
    }

    pub fn body<T: JsonSchema>(&mut self) -> &mut Self {
        self.fields["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": request_schema::<T>()}}});
        self
    }

    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        let whole = request_schema::<T>();
        for (name, schema) in whole["properties"].as_object().expect("a query is a struct") {
            let required = whole["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let mut schema = without_null(schema.as_object().expect("a parameter has a type").clone());
            let mut parameter = json!({"name": name, "in": "query", "required": required});
            if let Some(description) = schema.shift_remove("description") {
                parameter["description"] = description;
            }
            parameter["schema"] = schema.into();
            self.parameter(parameter);
        }
        self
    }

    fn parameter(&mut self, parameter: Value) {
        let parameters = self.fields.as_object_mut().unwrap().entry("parameters").or_insert(json!([]));
        parameters.as_array_mut().unwrap().push(parameter);
    }

    fn path(&mut self, path: &str) {
        let Some(name) = path.split(['{', '}']).nth(1) else { return };
        let schema = match name {
            "id" => json_schema!({"type": "integer", "format": "int64"}),
            "name" => json_schema!({"type": "string", "minLength": 1}),
            "provider" => {
                let keyed = Vec::from_iter(Provider::ALL.iter().filter(|provider| provider.is_remote()));
                json_schema!({"type": "string", "enum": keyed})
            }
            _ => panic!("give the path parameter `{name}` a schema here"),
        };
        self.parameter(json!({"name": name, "in": "path", "required": true, "schema": schema}));
    }

    fn access(&mut self, Route { scope, resource, .. }: &Route) {
        let who = match resource {
            Resource::Project => "A token that is held to a project reaches only that project.",
            Resource::Store => "A token that is held to a project is refused.",
            Resource::Owner | Resource::Tokens => "Only the client's own token is accepted, and only on the socket.",
            Resource::Key => {
                "Only the client's own token is accepted, and only on the socket; under the system service, only root's."
            }
        };
        self.fields["description"] = format!("Needs the `{scope}` scope. {who}").into();
        self.fields["security"] = json!([{"token": [scope]}]);
    }
}

/// The two requests that the gate answers itself, before it looks for a token.
fn gate_paths(answers: &mut SchemaGenerator) -> Value {
    let mut health = Operation::new(answers);
    let ok = json!({"type": "object", "properties": {"status": {"const": "ok"}}, "required": ["status"]});
    health.summary("Check that the daemon answers").answer(json!({"application/json": {"schema": ok}}));
    let mut health = health.fields;
    health["security"] = json!([]);

    let done = Done::content(answers);
    let mut enrol = Operation::new(answers);
    enrol.summary("Present the client's tokens to the system service").answer(done).body::<Enrolment>();
    enrol.fields["description"] =
        json!("Only on the system service's socket, where the peer's uid stands for a token.");
    enrol.fields["security"] = json!([]);
    json!({"/api/health": {"get": health}, "/v1/enrolment": {"post": enrol.fields}})
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut answers = settings.for_serialize().into_generator();
    let mut paths = gate_paths(&mut answers);
    for route in ROUTES {
        let mut operation = Operation::new(&mut answers);
        (route.describe)(&mut operation);
        operation.path(route.path);
        operation.access(route);
        paths[route.path][route.method.as_str().to_lowercase()] = operation.fields;
    }
    let problem = json!({
        "description": "An RFC 9457 problem document. api.md lists the statuses.",
        "content": {Problem::MEDIA_TYPE: {"schema": answers.subschema_for::<Problem>()}},
    });
    let mut schemas = answers.take_definitions(true);
    schemas.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "memward",
            // The API's version and not the package's, so that a release does not change the file.
            "version": "1",
            "description": "Served on the Unix socket ~/.memward/run/daemon.sock, and on 127.0.0.1 if `listen.port` is set.",
        },
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Problem": problem},
            "schemas": schemas,
        },
    })
}

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");

#[test]
fn the_committed_document_is_the_generated_one() {
    let path = format!("{DOCS}/openapi.json");
    let generated = format!("{:#}\n", document());
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|committed| committed == generated),
        "docs/openapi.json is out of date: run `UPDATE_OPENAPI=1 cargo test --lib openapi`"
    );
}

#[test]
fn the_manual_lists_each_route_under_its_scope() {
    let manual = std::fs::read_to_string(format!("{DOCS}/api.md")).unwrap();
    for Route { method, path, scope, .. } in ROUTES.iter().filter(|route| route.path.starts_with("/v1/")) {
        let route = format!("`{method} {path}`");
        let scope = format!("| `{scope}`");
        let listed = manual.lines().any(|row| row.starts_with(&scope) && row.contains(&route));
        assert!(listed, "add {route} to the table in docs/api.md");
    }
}
