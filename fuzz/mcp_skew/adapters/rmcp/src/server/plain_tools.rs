//! The tools with no arguments. The data says what each returns, raises, sends or asks.

use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResult, LoggingLevel, LoggingMessageNotificationParam, ProgressNotificationParam};
use rmcp::{ErrorData, ServiceError};
use serde_json::json;

use super::asking::Asking;
use super::call::{Call, has_capabilities_for, has_revision_for};
use super::changes::{CHANGES, announce};
use super::data::Part;
use super::routed::Routed;
use crate::sdk::CallToolResponse;

pub type Reply = Result<CallToolResponse, ErrorData>;

pub fn say(text: impl Into<String>) -> Reply {
    text.into().into_call_tool_result()
}

/// The SDK makes a tool's error of an `Err` that is not its `ErrorData`.
pub fn complain(text: impl ToString) -> Reply {
    Err::<String, _>(text.to_string()).into_call_tool_result()
}

enum Message {
    Log(LoggingMessageNotificationParam),
    Progress(ProgressNotificationParam),
}

enum Outcome {
    Result(CallToolResult),
    Error(ErrorData),
    Complaint(&'static str),
    Answers(Asking),
}

pub struct PlainTool {
    pub item: Part,
    messages: Vec<Message>,
    outcome: Outcome,
}

impl PlainTool {
    /// None if the SDK's types cannot hold it.
    pub fn new(item: &Part) -> Option<Self> {
        let outcome = if item.has("asks") {
            Outcome::Answers(Asking::new(item)?)
        } else if item.has("error") {
            Outcome::Error(item.at("error").declare()?)
        } else if item.has("raises") {
            // Rust has no exceptions, and this is what an author makes of an error that was not expected.
            Outcome::Error(ErrorData::internal_error(item.text("raises"), None))
        } else if item.has("complains") {
            Outcome::Complaint(item.text("complains"))
        } else {
            Outcome::Result(result_of(item)?)
        };
        let messages = item.at("notifies").parts().iter().map(message_of).collect::<Option<_>>()?;
        Some(Self { item: item.clone(), messages, outcome })
    }

    pub async fn run(&'static self, server: &Routed, call: Call) -> Reply {
        #[cfg(feature = "tasks-extension")]
        if let Some(reply) = self.item.has("task").then(|| super::tasks::start(self, &call)).flatten() {
            return reply;
        }
        if !has_revision_for(&call, &self.item) {
            return complain("The revision lacks what this tool needs.");
        }
        if let Err(error) = self.notify(server, &call).await {
            return complain(error);
        }
        match self.asking() {
            Some(asking) => asking.ask(&call).await,
            None if has_capabilities_for(&call, &self.item) => self.fixed_reply(),
            None => complain("The client lacks what this tool needs."),
        }
    }

    pub fn asking(&self) -> Option<&Asking> {
        if let Outcome::Answers(asking) = &self.outcome { Some(asking) } else { None }
    }

    /// For a tool that asks nothing.
    pub fn fixed_reply(&self) -> Reply {
        match &self.outcome {
            Outcome::Answers(_) => unreachable!("its reply depends on the answers"),
            Outcome::Result(result) => Ok::<_, ErrorData>(result.clone()).into_call_tool_result(),
            Outcome::Error(error) => Err(error.clone()),
            Outcome::Complaint(text) => complain(text),
        }
    }

    async fn notify(&self, server: &Routed, call: &Call) -> Result<(), ServiceError> {
        for message in &self.messages {
            match message {
                Message::Log(log) if is_wanted(log.level, server, call) => {
                    call.peer.notify_logging_message(log.clone()).await?;
                }
                Message::Log(_) => {}
                Message::Progress(progress) => {
                    if let Some(token) = call.meta.get_progress_token() {
                        let mut progress = progress.clone();
                        progress.progress_token = token;
                        call.peer.notify_progress(progress).await?;
                    }
                }
            }
        }
        if self.item.has("announces") {
            for change in CHANGES.iter() {
                announce(change, call, server.session.as_ref()).await?;
            }
        }
        Ok(())
    }
}

/// Through the SDK's constructor, which sets members of its own.
fn result_of(item: &Part) -> Option<CallToolResult> {
    let declared = item.at("result");
    let content = declared.at("content").declare()?;
    let is_error = declared.has("isError");
    let mut result = if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = declared.value.get("structuredContent").cloned();
    result.meta = declared.at("_meta").declare()?;
    Some(result)
}

fn message_of(notification: &Part) -> Option<Message> {
    let params = notification.at("params");
    if notification.text("method") == "notifications/message" {
        return params.declare().map(Message::Log);
    }
    let mut with_token = params.value.clone();
    with_token["progressToken"] = json!(0);
    params.declare_from(&with_token).map(Message::Progress)
}

/// The SDK sends every log that it is given, and leaves the client's level to the author.
#[cfg_attr(not(feature = "modern"), allow(unused_variables))]
fn is_wanted(level: LoggingLevel, server: &Routed, call: &Call) -> bool {
    let reaches = |least: LoggingLevel| level as u8 >= least as u8;
    #[cfg(feature = "modern")]
    if super::call::is_modern(call) {
        return call.meta.log_level().is_some_and(reaches);
    }
    server.session.as_ref().and_then(|session| *session.level.lock().unwrap()).is_none_or(reaches)
}
