//! Run a tool of the mode `low-level` as a task of the extension. The SDK's manager keeps the tasks.

use std::sync::LazyLock;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ClientCapabilities, CreateTaskResult};
use rmcp::task_manager::{TaskContext, TaskExit, TaskManager, TaskOptions};
use serde_json::json;

use super::asking::Asking;
use super::call::{Call, has_capabilities_for, is_modern};
use super::data::Part;
use super::plain_tools::{PlainTool, Reply, complain};
use super::rounds::{answer_to, request_of};
use crate::sdk::CallToolResponse;

/// Long enough for a client to see the task at work, and to cancel it.
const WORK: Duration = Duration::from_millis(100);

/// Over HTTP a server lives for one request, so all share this.
pub static MANAGER: LazyLock<TaskManager> = LazyLock::new(TaskManager::new);

/// None if the call is to be served at once. The SDK leaves that choice to the author.
pub fn start(tool: &'static PlainTool, call: &Call) -> Option<Reply> {
    let item = &tool.item;
    let is_declared = is_modern(call) && call.client_capabilities().is_some_and(|one| one.supports_tasks());
    if !is_declared {
        let needed = ClientCapabilities::builder().enable_tasks().build();
        let is_required = item.at("execution").text("taskSupport") == "required";
        return is_required.then(|| Err(ErrorData::missing_required_client_capability(needed)));
    }
    if !has_capabilities_for(call, item) {
        return None;
    }
    let task = MANAGER.spawn(options(&item.at("task")), move |task| Box::pin(work(tool, task)));
    Some(Ok(CallToolResponse::Task(CreateTaskResult::new(task))))
}

fn options(declared: &Part) -> TaskOptions {
    let mut options = TaskOptions::new();
    options.ttl_ms = declared.value["ttl"].as_u64().or(options.ttl_ms);
    options.poll_interval_ms = declared.value["pollInterval"].as_u64().or(options.poll_interval_ms);
    options.status_message = declared.value["statusMessage"].as_str().map(str::to_owned);
    options
}

async fn work(tool: &'static PlainTool, task: TaskContext) -> Result<CallToolResult, TaskExit> {
    tokio::select! {
        () = task.cancelled() => return Err(TaskExit::Cancelled),
        () = tokio::time::sleep(WORK) => {}
    }
    let reply = match tool.asking() {
        Some(asking) => ask(asking, &task).await?,
        None => tool.fixed_reply(),
    };
    match reply {
        Ok(CallToolResponse::Complete(result)) => Ok(result),
        Ok(_) => unreachable!("a task's own reply is final"),
        Err(error) => {
            // The manager leaves it to the author to say why a task failed.
            task.set_status_message(error.message.clone());
            Err(error.into())
        }
    }
}

async fn ask(asking: &Asking, task: &TaskContext) -> Result<Reply, TaskExit> {
    let mut answers = json!({});
    for (key, question) in &asking.questions {
        match answer_to(question, &task.request_input(key, request_of(question)).await?) {
            Ok(answer) => answers[key] = answer,
            Err(error) => return Ok(complain(error)),
        }
    }
    Ok(asking.repeat(&answers))
}
