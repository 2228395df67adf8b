//! Answers `tools/list` and `tools/call`.

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::task::TaskTracker;
use toolkit_core::{Context, Effect, Invocation, Output, Tool, ToolError};

use crate::confirmation::{self, Confirmations};
use crate::doubts::{Doubts, Leave};
use crate::running::{Job, Work};
use crate::{Server, definition, failures, result};

type FindContext = dyn Fn(&RequestContext<RoleServer>) -> Option<Context> + Send + Sync;

pub(crate) struct Handler {
    server: Server,
    definitions: Vec<model::Tool>,
    context: Box<FindContext>,
    confirmations: Confirmations,
    doubts: Doubts,
    writes: TaskTracker,
}

/// One `tools/call` request.
struct Call<'a> {
    handler: &'a Handler,
    tool: &'a Tool,
    ctx: Context,
    request: RequestContext<RoleServer>,
}

impl Handler {
    pub(crate) fn new(
        server: Server,
        context: impl Fn(&RequestContext<RoleServer>) -> Option<Context> + Send + Sync + 'static,
    ) -> Self {
        Self {
            definitions: server
                .registry
                .tools()
                .iter()
                .map(definition::describe)
                .collect(),
            context: Box::new(context),
            confirmations: Confirmations::new(server.confirm_within),
            doubts: Doubts::new(),
            writes: TaskTracker::new(),
            server,
        }
    }

    pub(crate) async fn finish_writes(&self) {
        self.writes.close();
        self.writes.wait().await;
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(&self.server.name, &self.server.version));
        info.instructions.clone_from(&self.server.instructions);
        info
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params(
                "The list has one page, so send no cursor.",
                None,
            ));
        }
        Ok(ListToolsResult::with_all_items(self.definitions.clone()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = (self.server.registry.resolve(&params.name))
            .map_err(|unknown| ErrorData::invalid_params(unknown.message().to_owned(), None))?;
        let ctx = (self.context)(&request)
            .ok_or_else(|| ErrorData::internal_error("The request has no context.", None))?;
        let call = Call {
            handler: self,
            tool,
            ctx,
            request,
        };
        Ok(call.answer(params).await.unwrap_or_else(|error| {
            let cap = tool.max_output().unwrap_or(self.server.max_output);
            complete(Output::failure(error, cap))
        }))
    }
}

impl Call<'_> {
    async fn answer(&self, params: CallToolRequestParams) -> Result<CallToolResponse, ToolError> {
        let Self {
            handler, tool, ctx, ..
        } = self;
        tool.check_context(ctx)
            .map_err(|lack| ToolError::internal(format_args!("{lack}")).retryable(false))?;
        let arguments = definition::arguments(tool, params.arguments.unwrap_or_default())?;
        match (tool.effect(), params.request_state) {
            (Effect::ReadOnly, _) => Ok(complete(
                self.run(Work::Call(arguments), Invocation::new()).await,
            )),
            (Effect::Idempotent, _) => {
                self.write(Work::Call(arguments.clone()), &arguments, Leave::Client)
                    .await
            }
            (Effect::Destructive, None) => self.confirm(arguments).await,
            (Effect::Destructive, Some(token)) => {
                let answers = params.input_responses;
                let approval = handler
                    .confirmations
                    .redeem(&token, answers, tool, &arguments, ctx)?;
                self.write(Work::Approved(approval), &arguments, Leave::Client)
                    .await
            }
        }
    }

    async fn confirm(&self, arguments: String) -> Result<CallToolResponse, ToolError> {
        let Self {
            handler,
            ctx,
            request,
            ..
        } = self;
        let output = self
            .run(Work::Call(arguments.clone()), Invocation::new())
            .await;
        let Some(proposal) = output.proposal().cloned() else {
            return Ok(complete(output));
        };
        let (approval, leave) = if !confirmation::can_ask(request) {
            match &handler.server.unasked {
                Some(rule) if rule(&proposal, ctx) => (proposal.approve(), Leave::Rule),
                _ => return Err(failures::cannot_ask()),
            }
        } else if confirmation::answers_by_repeating(request) {
            return Ok(handler.confirmations.issue(proposal, arguments, ctx).into());
        } else {
            (
                handler.confirmations.ask(proposal, request).await?,
                Leave::Client,
            )
        };
        self.write(Work::Approved(approval), &arguments, leave)
            .await
    }

    async fn write(
        &self,
        work: Work,
        arguments: &str,
        leave: Leave,
    ) -> Result<CallToolResponse, ToolError> {
        let Self {
            handler,
            tool,
            ctx,
            request,
        } = self;
        let write = handler.doubts.begin(tool, arguments, ctx, leave)?;
        let invocation = Invocation::new().idempotency_key(write.idempotency_key);
        let output = self.run(work, invocation).await;
        write.end(&output, !request.ct.is_cancelled());
        Ok(complete(output))
    }

    async fn run(&self, work: Work, invocation: Invocation) -> Output {
        let server = &self.handler.server;
        let job = Job {
            tool: self.tool,
            work,
            ctx: &self.ctx,
            invocation: invocation
                .call_id(self.request.id.to_string())
                .max_output(server.max_output),
            timeout: self.tool.timeout().unwrap_or(server.call_timeout),
        };
        job.run(&self.request, &self.handler.writes).await
    }
}

fn complete(output: Output) -> CallToolResponse {
    result::of(output).into()
}
