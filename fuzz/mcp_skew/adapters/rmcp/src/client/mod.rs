//! The reference client; docs/reference/reference-client.md gives its behaviour.
//!
//! It handles an error only where an ordinary caller would: around connecting, and around one call.

#[cfg(feature = "oauth")]
pub mod authorizing;
#[cfg(feature = "oauth")]
mod browser;
mod callbacks;
mod calls;
mod connect;
mod control;
mod handles;
#[cfg(feature = "oauth")]
mod oauth;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc::UnboundedReceiver};
use tokio::task::JoinSet;

use self::calls::{Order, Unsupported};
use self::connect::Client;
use self::control::{emit, emit_error, emit_value};
use crate::Failure;
use crate::sdk::to_json;

const AFTER_FAILURE: Duration = Duration::from_millis(100);

const FEATURES: &[&str] = &[
    "resources/subscribe",
    "resources/unsubscribe",
    "logging/setLevel",
    "notifications/roots/list_changed",
    "notifications/progress",
    "_meta",
    "call",
    "cancel",
    "timeout_ms",
    "answers",
    "capabilities",
    "info",
    "headers",
    "handlers=none",
];
const MODERN_FEATURES: &[&str] = &[
    "subscriptions/listen",
    "inputResponses",
    "requestState",
    "version=legacy",
    "version=modern",
    "cache=default",
];
const TASK_FEATURES: &[&str] = &["tasks=extension"];

pub async fn converse() -> Result<(), Failure> {
    let modern = if cfg!(feature = "modern") { MODERN_FEATURES } else { &[] };
    let tasks = if cfg!(feature = "tasks-extension") { TASK_FEATURES } else { &[] };
    let features = [FEATURES, modern, tasks].concat();
    emit("ready", &Value::Null, json!({"progress": true, "http": true, "features": features}));
    let mut orders = control::orders();
    let Some(setup) = orders.recv().await else { return Ok(()) };
    let client = match connect::connect(&setup).await {
        Ok(client) => Arc::new(client),
        Err(error) => {
            emit_error(&Value::Null, &error);
            // A caller's program goes on after this, so what the SDK is still sending gets out.
            tokio::time::sleep(AFTER_FAILURE).await;
            return Ok(());
        }
    };
    let mut server = client.peer_info().map_or(json!({}), |info| to_json(&*info));
    let version = server.as_object_mut().and_then(|members| {
        members.remove("_meta");
        members.remove("protocolVersion")
    });
    emit("connected", &Value::Null, json!({"version": version, "server": server}));

    let mut aside = follow(&mut orders, &client, &setup).await;
    // Closing needs the client for itself. So the calls that share it are first told that it ends.
    client.cancellation_token().cancel();
    while let Some(ended) = aside.join_next().await {
        ended?;
    }
    Arc::into_inner(client).expect("every call has ended").cancel().await?;
    emit("closed", &Value::Null, json!({}));
    Ok(())
}

/// Gives the calls that were set going on their own.
async fn follow(orders: &mut UnboundedReceiver<Value>, client: &Arc<Client>, setup: &Value) -> JoinSet<()> {
    let (mut aside, mut cancels) = (JoinSet::new(), HashMap::<Value, Arc<Notify>>::new());
    while let Some(asked) = orders.recv().await.filter(|asked| asked["op"] != "close") {
        if asked["op"] == "cancel" {
            cancels.get(&asked["call"]).inspect(|cancel| cancel.notify_one());
            continue;
        }
        client.service().set_answers(asked["answers"].clone());
        let order = Order::new(&asked, setup, client);
        if order.name.is_null() {
            perform(client.clone(), order).await;
        } else {
            cancels.insert(order.name.clone(), order.cancel.clone());
            aside.spawn(perform(client.clone(), order));
            // So that the calls begin in the order in which they were asked for.
            tokio::task::yield_now().await;
        }
    }
    aside
}

async fn perform(client: Arc<Client>, order: Order) {
    match calls::call(&client, &order).await {
        Ok(value) => emit_value("result", &order.name, value),
        Err(error) if error.is::<Unsupported>() => emit("unsupported", &order.name, json!({})),
        Err(error) => emit_error(&order.name, &error),
    }
}
