//! The server that is served. It writes by hand what the SDK has no router for, and passes on the rest.
//!
//! The mode `low-level` also puts the lists into pages, sets the members of results that the macros do not, and
//! has a method of its own. One type serves every mode, as the SDK's transports are compiled anew for each type.

use rmcp::model::*;
use rmcp::{ErrorData, ServerHandler};
use serde_json::json;

use super::call::{Call, is_modern};
use super::changes::Session;
use super::data::{SERVER, TOOLS};
use super::pages::keep_page;
use super::routed::Routed;
#[cfg(feature = "tasks-extension")]
use super::tasks::MANAGER;
use super::{MODE, Mode, completion, resources};
#[cfg(feature = "modern")]
use super::{data::PROMPTS, listeners, rounds};
#[cfg(feature = "modern")]
use crate::sdk::from_json;
use crate::sdk::{CallToolResponse, GetPromptResponse, ReadResourceResponse, to_json};

const SMALL_PAGE: usize = 3;

type Page = Option<PaginatedRequestParams>;

pub struct Server {
    is_low_level: bool,
    routed: Routed,
    #[cfg(feature = "modern")]
    subscriptions: listeners::Accepted,
}

/// Give a result the `_meta` of the mode `low-level`.
macro_rules! mark {
    ($server:expr, $result:expr) => {
        #[cfg(feature = "modern")]
        if $server.is_low_level {
            $result.meta = SERVER.at("results").at("_meta").declare();
        }
    };
}

/// Give a result the hints on caching that 2026-07-28 requires, which a handler that is written by hand must do.
macro_rules! hint {
    ($call:expr, $result:expr) => {
        #[cfg(feature = "modern")]
        if is_modern($call) {
            $result.ttl_ms = SERVER.value["caching"]["ttlMs"].as_u64();
            $result.cache_scope = from_json(&SERVER.value["caching"]["cacheScope"]).ok();
        }
    };
}

/// The page of a whole list that a request asks for.
macro_rules! page {
    ($server:expr, $call:expr, $request:expr, $list:expr, $member:ident) => {{
        let mut list = $list;
        let size = if $server.is_low_level { SMALL_PAGE } else { usize::MAX };
        list.next_cursor = keep_page(stringify!($member), &mut list.$member, size, $request)?;
        mark!($server, list);
        hint!($call, list);
        Ok(list)
    }};
}

impl Server {
    pub fn new(mode: Mode) -> Self {
        let is_low_level = *MODE.get_or_init(|| mode) == Mode::LowLevel;
        // Integers have 64 bits, and the SDK has no log with a level to set.
        let mut lacking = vec!["numbers", "logLevel"];
        if mode.has_sessions() {
            lacking.push("fixedLists");
        } else {
            // A server that is made for one request saw no handshake, so it cannot know that the client opens pages.
            TOOLS.at("need_link").omit();
        }
        if !is_low_level {
            lacking.push("methods");
        }
        if !(is_low_level && cfg!(feature = "modern")) {
            lacking.extend(["results", "caching"]);
        }
        lacking.iter().for_each(|member| SERVER.at(member).omit());
        Self {
            is_low_level,
            routed: Routed { session: mode.has_sessions().then(Session::default) },
            #[cfg(feature = "modern")]
            subscriptions: Default::default(),
        }
    }

    fn session(&self) -> Result<&Session, ErrorData> {
        let refusal = || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "This takes a session.", None);
        self.routed.session.as_ref().ok_or_else(refusal)
    }
}

#[cfg_attr(not(feature = "modern"), allow(unused_mut, unused_variables))]
impl ServerHandler for Server {
    fn get_info(&self) -> InitializeResult {
        self.routed.get_info()
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        call: Call,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.routed.initialize(request, call).await?;
        // In the handshake era only a session can carry a change to a client.
        if self.routed.session.is_none() {
            let fixed: ServerCapabilities = SERVER.at("fixedLists").declare().unwrap_or_default();
            let own = &mut result.capabilities;
            (own.tools, own.prompts, own.resources) = (fixed.tools, fixed.prompts, fixed.resources);
        }
        Ok(result)
    }

    #[cfg(feature = "modern")]
    async fn discover(&self, call: Call) -> Result<DiscoverResult, ErrorData> {
        let mut result = self.routed.discover(call).await?;
        if self.is_low_level {
            let caching = SERVER.at("caching");
            result.ttl_ms = caching.value["ttlMs"].as_u64().unwrap_or_default();
            result.cache_scope = caching.at("cacheScope").declare().unwrap_or(result.cache_scope);
        }
        Ok(result)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.routed.get_tool(name)
    }

    async fn list_tools(&self, request: Page, call: Call) -> Result<ListToolsResult, ErrorData> {
        if !self.is_low_level {
            return self.routed.list_tools(request, call).await;
        }
        page!(self, &call, request, self.routed.list_tools(None, call.clone()).await?, tools)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut call: Call,
    ) -> Result<CallToolResponse, ErrorData> {
        // Before 3.1.1 the router does not give these to a tool.
        #[cfg(feature = "modern")]
        call.extensions.insert(rounds::Retry::new(&request.input_responses, &request.request_state));
        self.routed.call_tool(request, call).await
    }

    async fn list_prompts(&self, request: Page, call: Call) -> Result<ListPromptsResult, ErrorData> {
        if !self.is_low_level {
            return self.routed.list_prompts(request, call).await;
        }
        page!(self, &call, request, self.routed.list_prompts(None, call.clone()).await?, prompts)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        call: Call,
    ) -> Result<GetPromptResponse, ErrorData> {
        #[cfg(feature = "modern")]
        {
            let retry = rounds::Retry::new(&request.input_responses, &request.request_state);
            if let Some(questions) = rounds::still_to_ask(&PROMPTS.at(&request.name), &call, &retry)? {
                return Ok(questions.into());
            }
        }
        let mut response = self.routed.get_prompt(request, call).await?;
        #[cfg(feature = "modern")]
        if let GetPromptResponse::Complete(result) = &mut response {
            mark!(self, result);
        }
        Ok(response)
    }

    async fn list_resources(&self, request: Page, call: Call) -> Result<ListResourcesResult, ErrorData> {
        page!(self, &call, request, ListResourcesResult::with_all_items(resources::resources()), resources)
    }

    async fn list_resource_templates(
        &self,
        request: Page,
        call: Call,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let whole = ListResourceTemplatesResult::with_all_items(resources::templates());
        page!(self, &call, request, whole, resource_templates)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        call: Call,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (item, mut result) = resources::read(&request.uri)?;
        #[cfg(feature = "modern")]
        {
            let retry = rounds::Retry::new(&request.input_responses, &request.request_state);
            if let Some(questions) = rounds::still_to_ask(item, &call, &retry)? {
                return Ok(questions.into());
            }
        }
        mark!(self, result);
        hint!(&call, result);
        Ok(result.into())
    }

    async fn complete(&self, request: CompleteRequestParams, _: Call) -> Result<CompleteResult, ErrorData> {
        let mut result = completion::complete(&request)?;
        mark!(self, result);
        Ok(result)
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Call) -> Result<(), ErrorData> {
        if let Some(session) = &self.routed.session {
            *session.level.lock().unwrap() = Some(request.level);
        }
        Ok(())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, _: Call) -> Result<(), ErrorData> {
        self.session()?.subscriptions.lock().unwrap().insert(request.uri);
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Call) -> Result<(), ErrorData> {
        self.session()?.subscriptions.lock().unwrap().remove(&request.uri);
        Ok(())
    }

    #[cfg(feature = "modern")]
    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.subscriptions.add();
        Some(requested.clone())
    }

    #[cfg(feature = "modern")]
    async fn listen(&self, subscription: rmcp::service::SubscriptionContext) -> Result<(), ErrorData> {
        self.subscriptions.listen(subscription).await;
        Ok(())
    }

    #[cfg(feature = "tasks-extension")]
    async fn get_task(&self, request: GetTaskParams, _: Call) -> Result<GetTaskResult, ErrorData> {
        MANAGER.get_task(&request.task_id).map(GetTaskResult::new)
    }

    #[cfg(feature = "tasks-extension")]
    async fn update_task(&self, request: UpdateTaskParams, _: Call) -> Result<(), ErrorData> {
        MANAGER.update_task(&request.task_id, request.input_responses)
    }

    #[cfg(feature = "tasks-extension")]
    async fn cancel_task(&self, request: CancelTaskParams, _: Call) -> Result<(), ErrorData> {
        MANAGER.cancel_task(&request.task_id)
    }

    async fn on_custom_request(&self, request: CustomRequest, call: Call) -> Result<CustomResult, ErrorData> {
        if !(self.is_low_level && SERVER.at("methods").has(&request.method)) {
            return self.routed.on_custom_request(request, call).await;
        }
        let params = to_json(&request.params);
        let text =
            params["text"].as_str().ok_or_else(|| ErrorData::invalid_params("It takes a text.", None))?;
        let mut result = json!({"text": text});
        if is_modern(&call) {
            result["resultType"] = json!("complete");
        }
        Ok(CustomResult::new(result))
    }
}
