//! The Model Context Protocol, over any transport.

mod mend;
mod roots;
mod stdio;
mod wording;

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    CompletionInfo, ContentBlock, GetPromptRequestParams, GetPromptResponse, GetPromptResult,
    Implementation, ListPromptsResult, ListResourceTemplatesResult, ListToolsResult,
    PaginatedRequestParams, PromptMessage, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ResourceContents, Role, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use winze_engine::Budget;

pub use stdio::serve_stdio;
pub use wording::search_schema;

use crate::reply::{Failure, Fault, Reply};
use crate::service::{Call, Caller, Extent, Service};

pub const SEARCH: &str = "search_code";
pub const READ: &str = "read_code";
pub const LIST: &str = "list_repos";

/// Who a transport found the caller to be, with whatever it must hold while they are served.
pub trait Identified: Send + Sync {
    fn caller(&self) -> &Caller;
}

impl Identified for Caller {
    fn caller(&self) -> &Caller {
        self
    }
}

/// Answers one caller: for as long as stdin is open, or for one HTTP request.
#[derive(Clone)]
pub struct Handler {
    pub service: Arc<Service>,
    pub identified: Arc<dyn Identified>,
    pub roots: Arc<roots::Roots>,
}

type Context = RequestContext<RoleServer>;

impl Handler {
    async fn run<T: Send + 'static>(
        &self,
        context: &Context,
        tool: String,
        arguments: Value,
        work: impl FnOnce(&Service, Call<'_>, &Budget) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.roots.learn(&self.service, &context.peer).await;
        let identified = self.identified.clone();
        let running = self.service.run(move |service, budget| {
            work(
                service,
                Call { caller: identified.caller(), tool: &tool, arguments: &arguments },
                budget,
            )
        });
        let done = context.ct.run_until_cancelled(running).await;
        done.unwrap_or_else(|| Err(Fault::Cancelled.because("the call was cancelled")))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .enable_prompts()
            .enable_completions();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("winze", env!("CARGO_PKG_VERSION")))
            .with_instructions(wording::INSTRUCTIONS)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.roots.learn(&self.service, &context.peer).await;
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        self.roots.have_changed();
        self.roots.learn(&self.service, &context.peer).await;
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        wording::TOOLS.iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        first_page(page).map(|()| ListToolsResult::with_all_items(wording::TOOLS.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let known = [SEARCH, READ, LIST].contains(&&*request.name);
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let answer =
            self.run(&context, request.name.into(), arguments, |service, call, budget| match call
                .tool
            {
                SEARCH => {
                    service.with_parsed(call, |call| service.search(call, budget)).map(both_forms)
                }
                READ => service
                    .with_parsed(call, |call| service.read(call, Extent::Reply))
                    .map(both_forms),
                LIST => service
                    .with_parsed(call, |call| service.list(call, Extent::Reply))
                    .map(both_forms),
                other => {
                    let why = format!(
                        "no tool is named {other:?}; there are {SEARCH}, {READ} and {LIST}"
                    );
                    Err(service.refuse(call, Fault::Invalid.because(why)))
                }
            });
        match answer.await {
            Ok(result) => Ok(result.into()),
            // A model reads a tool's errors and can mend its call; it never sees the protocol's.
            Err(failure) if known => {
                Ok(CallToolResult::error(vec![ContentBlock::text(&*failure.message)]).into())
            }
            Err(failure) => Err(protocol_error(failure)),
        }
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        first_page(page)
            .map(|()| ListResourceTemplatesResult::with_all_items(vec![wording::file_template()]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri;
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let file = uri.strip_prefix("winze://").and_then(|rest| rest.split_once('/'));
        let arguments =
            file.map(|(repo, path)| json!({ "repo": decode(repo), "path": decode(path) }));
        let well_formed = arguments.is_some();
        let arguments = arguments.unwrap_or_else(|| json!({ "uri": uri }));
        let reply =
            self.run(&context, "resources/read".into(), arguments, move |service, call, _| {
                if well_formed {
                    return service.with_parsed(call, |call| service.read(call, Extent::Reply));
                }
                Err(service
                    .refuse(call, Fault::NotFound.because("a resource's URI is winze://REPO/PATH")))
            });
        let reply = reply.await.map_err(|failure| match failure.fault {
            Fault::NotFound => {
                ErrorData::resource_not_found(failure.to_string(), Some(json!({ "uri": uri })))
            }
            _ => protocol_error(failure),
        })?;
        let lines = reply.text.0.iter().map(|line| format!("{}\n", line.text));
        let notes = reply.notes.iter().map(|note| format!("[{READ}: {note}]\n"));
        let contents = ResourceContents::text(lines.chain(notes).collect::<String>(), uri);
        Ok(ReadResourceResult::new(vec![contents.with_mime_type("text/plain")]).into())
    }

    /// Completes the resource template's `repo`.
    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        if request.argument.name != "repo" {
            return Ok(CompleteResult::default());
        }
        let listed =
            self.run(&context, "completion/complete".into(), json!({}), |service, call, _| {
                service.with_parsed(call, |call| service.list(call, Extent::Whole))
            });
        let names = listed
            .await
            .map_err(protocol_error)?
            .repos
            .into_iter()
            .map(|repo| repo.age.name.to_string());
        let names = names
            .filter(|name| name.starts_with(&request.argument.value))
            .take(CompletionInfo::MAX_VALUES);
        let completion = CompletionInfo::new(names.collect())
            .map_err(|why| ErrorData::internal_error(why, None))?;
        Ok(CompleteResult::new(completion))
    }

    /// No log message is ever sent to a client, which satisfies every level.
    #[expect(deprecated, reason = "clients of 2025-11-25 still send it")]
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        first_page(page)
            .map(|()| ListPromptsResult::with_all_items(vec![wording::investigate_prompt()]))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let question =
            request.arguments.as_ref().and_then(|arguments| arguments.get("question")?.as_str());
        match question
            .filter(|question| request.name == "investigate" && !question.trim().is_empty())
        {
            Some(question) => {
                let message = PromptMessage::new_text(Role::User, wording::investigate(question));
                Ok(GetPromptResult::new(vec![message]).into())
            }
            None => Err(ErrorData::invalid_params(
                "the one prompt is `investigate`, with a `question`",
                None,
            )),
        }
    }
}

fn both_forms(reply: impl Reply) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(reply.to_string())]);
    result.structured_content = Some(json!(reply));
    result
}

fn protocol_error(failure: Failure) -> ErrorData {
    match failure.fault {
        Fault::Invalid => ErrorData::invalid_params(failure.to_string(), None),
        _ => ErrorData::internal_error(failure.to_string(), None),
    }
}

/// Every list fits on one page, so no cursor was ever issued.
fn first_page(page: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor) {
        Some(_) => Err(ErrorData::invalid_params("unknown cursor; the list has one page", None)),
        None => Ok(()),
    }
}
