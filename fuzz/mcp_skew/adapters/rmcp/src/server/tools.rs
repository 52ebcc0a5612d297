//! Gather the reference's tools into the SDK's router, each with what the data says of it.

use std::sync::LazyLock;

use rmcp::handler::server::common::schema_for_empty_input;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::model::Tool;
use serde_json::json;

use super::call::is_expressible;
use super::changes::has_transient_items;
use super::data::{Part, TOOLS};
use super::plain_tools::PlainTool;
use super::routed::Routed;

static ALL: LazyLock<ToolRouter<Routed>> = LazyLock::new(|| {
    let (typed, mut router) = (Routed::typed_tools() + Routed::list_tool(), ToolRouter::new());
    for item in TOOLS.parts() {
        match typed.map.get(item.name()).cloned().or_else(|| plain_route(&item)) {
            Some(route) => router.add_route(described(route, &item)),
            None => item.omit(),
        }
    }
    router
});

static LASTING: LazyLock<ToolRouter<Routed>> = LazyLock::new(|| {
    let mut router = ALL.clone();
    TOOLS
        .parts()
        .iter()
        .filter(|item| item.has("transient"))
        .for_each(|item| router.remove_route(item.name()));
    router
});

pub fn router() -> &'static ToolRouter<Routed> {
    if has_transient_items() { &ALL } else { &LASTING }
}

/// None for a tool that this release or mode cannot have, or whose arguments have no type here.
fn plain_route(item: &Part) -> Option<ToolRoute<Routed>> {
    if item.has("inputSchema") || (item.has("task") && !super::has_tasks()) || !is_expressible(item) {
        return None;
    }
    let tool: &'static PlainTool = Box::leak(Box::new(PlainTool::new(item)?));
    let listed = Tool::new(item.name().to_owned(), "", schema_for_empty_input());
    Some(ToolRoute::new_dyn(listed, move |call| Box::pin(tool.run(call.service, call.request_context))))
}

/// The schemas stay those that the SDK derived.
fn described(mut route: ToolRoute<Routed>, item: &Part) -> ToolRoute<Routed> {
    let mut listing = item.listing();
    listing["inputSchema"] = json!({});
    let mut tool: Tool = item.declare_from(&listing).expect("a tool needs only a name and a schema");
    tool.input_schema = route.attr.input_schema;
    tool.output_schema = route.attr.output_schema;
    route.attr = tool;
    route
}
