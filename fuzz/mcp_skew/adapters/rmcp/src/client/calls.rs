//! Make the one call of the SDK's API that an order asks for.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::connect::Client;
use super::handles;
use crate::Failure;
use crate::sdk::{from_json, is_modern, to_json};

pub const LISTEN: &str = "subscriptions/listen";
pub const CANCELLED: &str = "The caller cancelled the call.";

/// The release has no such call, or cannot take one of its arguments.
#[derive(Debug)]
pub struct Unsupported;

impl std::error::Error for Unsupported {}

impl std::fmt::Display for Unsupported {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("unsupported")
    }
}

pub struct Order {
    pub method: String,
    /// Null if there are none.
    pub params: Value,
    /// Null unless the call goes on while later orders are followed.
    pub name: Value,
    pub timeout: Option<Duration>,
    pub cancel: Arc<Notify>,
    needs_handle: bool,
    #[cfg(feature = "tasks-extension")]
    has_tasks: bool,
}

impl Order {
    pub fn new(asked: &Value, setup: &Value, client: &Client) -> Self {
        let method = asked["op"].as_str().unwrap_or_default().to_owned();
        let is_modern = client.peer_info().is_some_and(|info| is_modern(&info.protocol_version.to_string()));
        let is_request = !method.starts_with("notifications/") && method != LISTEN;
        let mut params =
            Some(asked["params"].clone()).filter(|params| *params != json!({})).unwrap_or_default();
        // On 2026-07-28 a server may log only to a client that names a level.
        if is_modern && is_request {
            let level = &mut params["_meta"]["io.modelcontextprotocol/logLevel"];
            *level = Some(level.take()).filter(|given| !given.is_null()).unwrap_or(json!("debug"));
        }
        let (name, own_timeout) = (asked["call"].clone(), asked["timeout_ms"].as_u64());
        let timeout =
            own_timeout.or(setup["timeout_ms"].as_u64()).filter(|_| is_request).map(Duration::from_millis);
        // A typed call has no timeout and hides its progress token, and at first it could not be cancelled.
        // There is none for a ping. But only a typed call answers `input_required`.
        let may_be_given_up = timeout.is_some() || !name.is_null();
        let needs_handle = method == "ping"
            || own_timeout.is_some()
            || (!name.is_null() && asked["progress"] == true)
            || (may_be_given_up && !cfg!(feature = "cancel-on-drop") && !is_modern);
        Self {
            method,
            params,
            name,
            timeout,
            cancel: Arc::default(),
            needs_handle: needs_handle && is_request,
            #[cfg(feature = "tasks-extension")]
            has_tasks: setup["options"]["tasks"] == "extension",
        }
    }

    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Unsupported> {
        from_json(&self.params).map_err(|_| Unsupported)
    }
}

/// What the caller gets.
pub async fn call(client: &Client, order: &Order) -> Result<Value, Failure> {
    if order.needs_handle {
        return handles::call(client, order).await;
    }
    // In Rust a caller gives up a call by dropping it.
    tokio::select! {
        biased;
        outcome = typed_call(client, order) => outcome,
        () = order.cancel.notified() => Err(CANCELLED.into()),
        () = tokio::time::sleep(order.timeout.unwrap_or(Duration::MAX)) => Err("The call timed out.".into()),
    }
}

async fn typed_call(client: &Client, order: &Order) -> Result<Value, Failure> {
    let nothing = |()| json!({});
    Ok(match order.method.as_str() {
        "tools/list" => to_json(&client.list_tools(order.params()?).await?),
        #[cfg(feature = "tasks-extension")]
        "tools/call" | "tasks/get" | "tasks/update" | "tasks/cancel" if order.has_tasks => {
            with_tasks(client, order).await?
        }
        "tools/call" => to_json(&client.call_tool(order.params()?).await?),
        "prompts/list" => to_json(&client.list_prompts(order.params()?).await?),
        "prompts/get" => to_json(&client.get_prompt(order.params()?).await?),
        "resources/list" => to_json(&client.list_resources(order.params()?).await?),
        "resources/templates/list" => to_json(&client.list_resource_templates(order.params()?).await?),
        "resources/read" => to_json(&client.read_resource(order.params()?).await?),
        "completion/complete" => to_json(&client.complete(order.params()?).await?),
        "resources/subscribe" => client.subscribe(order.params()?).await.map(nothing)?,
        "resources/unsubscribe" => client.unsubscribe(order.params()?).await.map(nothing)?,
        "logging/setLevel" => client.set_level(order.params()?).await.map(nothing)?,
        "notifications/progress" => client.notify_progress(order.params()?).await.map(nothing)?,
        "notifications/roots/list_changed" if order.params.is_null() => {
            client.notify_roots_list_changed().await.map(nothing)?
        }
        #[cfg(feature = "modern")]
        LISTEN if order.params.get("_meta").is_none() => listen(client, order).await?,
        _ => return Err(Unsupported.into()),
    })
}

/// The SDK's usual call refuses a task, and it leaves polling to its caller.
#[cfg(feature = "tasks-extension")]
async fn with_tasks(client: &Client, order: &Order) -> Result<Value, Failure> {
    use rmcp::model::CallToolResponse;

    Ok(match order.method.as_str() {
        "tasks/get" => to_json(&client.get_task(order.params()?).await?),
        "tasks/update" => client.update_task(order.params()?).await.map(|()| json!({}))?,
        "tasks/cancel" => client.cancel_task(order.params()?).await.map(|()| json!({}))?,
        _ => match client.call_tool_once(order.params()?).await? {
            CallToolResponse::Complete(result) => to_json(&result),
            CallToolResponse::Task(task) => to_json(&task),
            _ => return Err("This call takes only a result or a task.".into()),
        },
    })
}

#[cfg(feature = "modern")]
async fn listen(client: &Client, order: &Order) -> Result<Value, Failure> {
    use rmcp::service::SubscriptionEnd;

    use super::control::emit_value;

    let filter = from_json(&order.params["notifications"]).map_err(|_| Unsupported)?;
    let mut subscription = client.listen(filter).await?;
    emit_value("listening", &order.name, to_json(subscription.acknowledged()));
    while let Some(notification) = subscription.next().await? {
        let notification = to_json(&notification);
        let mut heard = json!({"method": notification["method"]});
        if let Some(uri) = notification["params"].get("uri") {
            heard["uri"] = uri.clone();
        }
        emit_value("heard", &order.name, heard);
        // The SDK gives these to no handler, so this is also where the caller is notified.
        if client.service().has_handlers {
            emit_value("notified", &Value::Null, notification);
        }
    }
    match subscription.end() {
        Some(SubscriptionEnd::Graceful(_)) => Ok(json!({})),
        other => Err(format!("The subscription ended: {other:?}").into()),
    }
}
