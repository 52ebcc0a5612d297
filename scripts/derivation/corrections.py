"""What separates the mcp-types models from each revision of the specification.

The models cover 2026-07-28 and 2025-11-25. Each earlier revision is its successor minus what that added.
"""

from .edits import Edit, Schema, define, ref, remove, rename, require, retype, without, without_envelope

_SCALAR: Schema = {"type": ["boolean", "number", "string"]}
_STRINGS: Schema = {"type": "array", "items": {"type": "string"}}


def _string(format: str) -> Schema:
    return {"type": "string", "format": format}


def _map(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _any_of(names: str) -> Schema:
    return {"anyOf": [ref(name) for name in names.split()]}


_BOTH: list[Edit] = [
    # The models hold every string as a plain str.
    retype("data", "AudioContent ImageContent", _string("byte")),
    retype("blob", "BlobResourceContents", _string("byte")),
    retype("src", "Icon", _string("uri")),
    retype("url", "ElicitRequestURLParams", _string("uri")),
    retype("websiteUrl", "Implementation", _string("uri")),
    retype("uri", "Resource ResourceLink Root BlobResourceContents TextResourceContents", _string("uri")),
    retype("uri", "ReadResourceRequestParams ResourceUpdatedNotificationParams", _string("uri")),
    retype("uri", "ResourceTemplateReference", _string("uri-template")),
    retype("uriTemplate", "ResourceTemplate", _string("uri-template")),
    # The models are lenient about forms: any field schema, and null as an answer.
    retype("properties", "ElicitRequestFormParams.requestedSchema", _map(ref("PrimitiveSchemaDefinition"))),
    retype("content", "ElicitResult", _map({"anyOf": [_SCALAR, _STRINGS]})),
]

TO_2026_07_28: list[Edit] = [
    *_BOTH,
    rename("SubscriptionsListenResultMeta", "SubscriptionsListenResultMetaObject"),
    retype(
        "io.modelcontextprotocol/serverInfo",
        "ResultMetaObject SubscriptionsListenResultMetaObject",
        ref("Implementation"),
    ),
    # A union of one, which the models flatten into a copy of its arm.
    define("ClientNotification", _any_of("CancelledNotification")),
]

TO_2025_11_25: list[Edit] = [
    *_BOTH,
    retype("uri", "SubscribeRequestParams UnsubscribeRequestParams", _string("uri")),
    # The models accept these two ahead of 2026-07-28: extensions, and boolean schemas for a tool's members.
    without("extensions", "ClientCapabilities ServerCapabilities"),
    retype("properties", "Tool.inputSchema Tool.outputSchema", _map({"type": "object"})),
]

BACK_TO_2025_06_18: list[Edit] = [
    without_envelope,
    # Tasks.
    remove("CancelTaskRequest GetTaskRequest GetTaskPayloadRequest ListTasksRequest TaskStatusNotification"),
    remove("CancelTaskResult GetTaskResult GetTaskPayloadResult ListTasksResult CreateTaskResult"),
    remove("RelatedTaskMetadata"),
    without("task", "CallToolRequestParams CreateMessageRequestParams ElicitRequestFormParams"),
    without("tasks", "ClientCapabilities ServerCapabilities"),
    without("execution", "Tool"),
    # Icons and other metadata.
    without("icons", "Implementation Prompt Resource ResourceLink ResourceTemplate Tool"),
    without("description", "Implementation"),
    without("websiteUrl", "Implementation"),
    without("$schema", "Tool.inputSchema Tool.outputSchema ElicitRequestFormParams.requestedSchema"),
    # Sampling with tools, and with several blocks to a message.
    without("context", "ClientCapabilities.sampling"),
    without("tools", "ClientCapabilities.sampling CreateMessageRequestParams"),
    without("toolChoice", "CreateMessageRequestParams"),
    without("_meta", "SamplingMessage"),
    retype(
        "content", "SamplingMessage CreateMessageResult", _any_of("TextContent ImageContent AudioContent")
    ),
    # Elicitation by URL.
    remove("ElicitRequestURLParams ElicitationCompleteNotification URLElicitationRequiredError"),
    without("form", "ClientCapabilities.elicitation"),
    without("url", "ClientCapabilities.elicitation"),
    without("mode", "ElicitRequestFormParams"),
    # Richer forms.
    remove("TitledSingleSelectEnumSchema UntitledSingleSelectEnumSchema"),
    remove("TitledMultiSelectEnumSchema UntitledMultiSelectEnumSchema"),
    rename("LegacyTitledEnumSchema", "EnumSchema"),
    without("default", "EnumSchema NumberSchema StringSchema"),
    retype("content", "ElicitResult", _map(_SCALAR)),
    # A method's own params replaced the base's instead of extending them, so they do not describe _meta.
    without(
        "_meta",
        """
        CallToolRequestParams CompleteRequestParams CreateMessageRequestParams ElicitRequestFormParams
        GetPromptRequestParams InitializeRequestParams PaginatedRequestParams ReadResourceRequestParams
        SetLevelRequestParams SubscribeRequestParams UnsubscribeRequestParams CancelledNotificationParams
        LoggingMessageNotificationParams ProgressNotificationParams ResourceUpdatedNotificationParams
        """,
    ),
    require("requestId", "CancelledNotificationParams"),
]

BACK_TO_2025_03_26: list[Edit] = [
    remove("ElicitRequest ElicitResult ResourceLink"),
    without("elicitation", "ClientCapabilities"),
    without("outputSchema", "Tool"),
    without("structuredContent", "CallToolResult"),
    without("context", "CompleteRequestParams"),
    without("lastModified", "Annotations"),
    without("title", "Implementation Prompt PromptArgument PromptReference Resource ResourceTemplate Tool"),
    without("_meta", "Prompt Resource ResourceTemplate Root Tool BlobResourceContents TextResourceContents"),
    without("_meta", "AudioContent EmbeddedResource ImageContent TextContent"),
    rename("ResourceTemplateReference", "ResourceReference"),
]

BACK_TO_2024_11_05: list[Edit] = [
    remove("AudioContent"),
    without("annotations", "Tool"),
    without("completions", "ServerCapabilities"),
    without("message", "ProgressNotificationParams"),
]
