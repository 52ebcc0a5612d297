//! What the reference client does when its SDK calls back: report the call, and answer it as it was told to.
//!
//! A callback for a capability that is not declared does what the SDK's default does, which is that of `()`.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, RoleClient};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::control::emit_value;
use crate::sdk::{self, from_json, to_json};

const HOLD: Duration = Duration::from_millis(250);

type Asked = RequestContext<RoleClient>;
type Notified = NotificationContext<RoleClient>;

pub struct Callbacks {
    info: InitializeRequestParams,
    pub has_handlers: bool,
    /// By method, what the callbacks do until the caller's next call.
    answers: watch::Sender<Value>,
    /// The SDK has one callback for all progress, and leaves it to the caller to tell whose it is.
    pub call_names: Mutex<HashMap<ProgressToken, Value>>,
}

impl Callbacks {
    pub fn new(options: &Value) -> serde_json::Result<Self> {
        let option = |name: &str, usual: Value| options.get(name).cloned().unwrap_or(usual);
        let usual = json!({"sampling": {}, "roots": {"listChanged": true}, "elicitation": {}});
        let mut capabilities = option("capabilities", usual);
        if options["tasks"] == "extension" {
            capabilities["extensions"]["io.modelcontextprotocol/tasks"] = json!({});
        }
        Ok(Self {
            info: InitializeRequestParams::new(
                from_json(&capabilities)?,
                from_json(&option("info", json!({"name": "reference", "version": "1.0.0"})))?,
            ),
            has_handlers: options["handlers"] != "none",
            answers: watch::Sender::new(Value::Null),
            call_names: Mutex::default(),
        })
    }

    pub fn set_answers(&self, answers: Value) {
        self.answers.send_replace(answers);
    }

    async fn answer<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        usual: Value,
        asked: Asked,
    ) -> Result<T, ErrorData> {
        emit_value(
            "asked",
            &Value::Null,
            json!({"method": method, "params": with_meta(params, &asked.meta)}),
        );
        let mut answers = self.answers.subscribe();
        let told = answers.borrow()[method].clone();
        if told.get("hold").is_some() {
            let until = tokio::select! {
                biased;
                () = asked.ct.cancelled() => "cancelled",
                _ = answers.changed() => "next call",
                () = tokio::time::sleep(HOLD) => "time",
            };
            emit_value("held", &Value::Null, json!(until));
        }
        let failed = |problem: String| ErrorData::internal_error(problem, None);
        if let Some(text) = told["raise"].as_str() {
            return Err(failed(text.to_owned()));
        }
        if let Some(error) = told.get("error") {
            return Err(from_json(error).map_err(|problem| failed(problem.to_string()))?);
        }
        from_json(told.get("result").unwrap_or(&usual)).map_err(|problem| failed(problem.to_string()))
    }

    fn report(&self, method: &str, params: Value, notified: Notified) {
        let params = with_meta(params, &notified.meta);
        match method {
            _ if !self.has_handlers => {}
            "notifications/message" => emit_value("log", &Value::Null, params),
            _ => emit_value("notified", &Value::Null, json!({"method": method, "params": params})),
        }
    }
}

/// The SDK gives a callback the `_meta` apart from the other params.
fn with_meta(mut params: Value, meta: &impl Serialize) -> Value {
    let meta = to_json(meta);
    if meta != json!({}) && (params.is_object() || params.is_null()) {
        params["_meta"] = meta;
    }
    params
}

impl ClientHandler for Callbacks {
    fn get_info(&self) -> InitializeRequestParams {
        self.info.clone()
    }

    async fn create_message(
        &self,
        params: CreateMessageRequestParams,
        asked: Asked,
    ) -> Result<CreateMessageResult, ErrorData> {
        if self.info.capabilities.sampling.is_none() {
            return ().create_message(params, asked).await;
        }
        let usual =
            json!({"role": "assistant", "content": {"type": "text", "text": "Hello."}, "model": "reference"});
        self.answer("sampling/createMessage", to_json(&params), usual, asked).await
    }

    async fn list_roots(&self, asked: Asked) -> Result<ListRootsResult, ErrorData> {
        if self.info.capabilities.roots.is_none() {
            return ().list_roots(asked).await;
        }
        let usual = json!({"roots": [{"uri": "file:///reference", "name": "reference"}]});
        self.answer("roots/list", Value::Null, usual, asked).await
    }

    async fn create_elicitation(
        &self,
        params: sdk::ElicitRequestParams,
        asked: Asked,
    ) -> Result<sdk::ElicitResult, ErrorData> {
        if self.info.capabilities.elicitation.is_none() {
            return ().create_elicitation(params, asked).await;
        }
        // The one answer that is lawful whatever the form asks for.
        self.answer("elicitation/create", to_json(&params), json!({"action": "decline"}), asked).await
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: Notified) {
        let call = self.call_names.lock().unwrap().get(&params.progress_token).cloned().unwrap_or_default();
        let mut value = to_json(&params);
        if let Some(members) = value.as_object_mut() {
            members.retain(|name, _| ["progress", "total", "message"].contains(&name.as_str()));
        }
        emit_value("progress", &call, value);
    }

    async fn on_logging_message(&self, params: LoggingMessageNotificationParam, notified: Notified) {
        self.report("notifications/message", to_json(&params), notified);
    }

    async fn on_resource_updated(&self, params: ResourceUpdatedNotificationParam, notified: Notified) {
        self.report("notifications/resources/updated", to_json(&params), notified);
    }

    async fn on_resource_list_changed(&self, notified: Notified) {
        self.report("notifications/resources/list_changed", Value::Null, notified);
    }

    async fn on_tool_list_changed(&self, notified: Notified) {
        self.report("notifications/tools/list_changed", Value::Null, notified);
    }

    async fn on_prompt_list_changed(&self, notified: Notified) {
        self.report("notifications/prompts/list_changed", Value::Null, notified);
    }

    #[cfg(feature = "url-completion")]
    async fn on_url_elicitation_notification_complete(
        &self,
        params: ElicitationResponseNotificationParam,
        notified: Notified,
    ) {
        self.report("notifications/elicitation/complete", to_json(&params), notified);
    }

    async fn on_custom_notification(&self, notification: CustomNotification, notified: Notified) {
        self.report(&notification.method, notification.params.unwrap_or_default(), notified);
    }
}
