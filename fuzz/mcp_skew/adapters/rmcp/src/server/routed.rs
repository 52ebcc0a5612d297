//! The handlers for tools and prompts that the SDK's macros generate.

use std::sync::LazyLock;

// Before 2.0.0 the generated code names these without their paths.
#[allow(unused_imports)]
use rmcp::{RoleServer, model::*, service::RequestContext};
use rmcp::{ServerHandler, prompt_handler, tool_handler};
use serde_json::{Value, json};

use super::changes::Session;
use super::data::SERVER;
use super::{prompts, tools};

static INFO: LazyLock<InitializeResult> = LazyLock::new(info);

pub struct Routed {
    /// None where the SDK makes a server for each request.
    pub session: Option<Session>,
}

#[tool_handler(router = tools::router())]
#[prompt_handler(router = prompts::router())]
impl ServerHandler for Routed {
    fn get_info(&self) -> InitializeResult {
        INFO.clone()
    }
}

/// The SDK leaves declaring each capability to the author.
fn info() -> InitializeResult {
    let mut capabilities = json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
        "logging": {},
    });
    let own = SERVER.at("capabilities");
    for part in own.parts() {
        capabilities[part.name()] = Value::clone(part.value);
    }
    if super::has_tasks() {
        capabilities["extensions"]["io.modelcontextprotocol/tasks"] = json!({});
    }
    let mut info = InitializeResult::new(own.declare_from(&capabilities).expect("each is optional"));
    info.server_info = SERVER.at("serverInfo").declare().expect("it needs only a name and a version");
    info.with_instructions(SERVER.text("instructions"))
}
