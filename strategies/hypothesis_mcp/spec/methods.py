"""Every request and notification: who may send it on which revision, behind which capability.

This table is written from the specification and from no SDK, so it can bear witness against them.
"""

from dataclasses import dataclass
from typing import Literal

from hypothesis_mcp.spec.revisions import REVISIONS, V2024_11_05

Sender = Literal["client", "server", "embedded"]
"""`embedded`: asked by the server inside an `input_required` result, never as a message."""

_SENDERS: dict[str, Sender] = {"c": "client", "s": "server", "e": "embedded"}


@dataclass(frozen=True)
class Method:
    name: str
    life: str
    """The senders on each revision, oldest first: c, s, e for `Sender`, or - for none."""
    capability: str | None
    """A dotted path into capabilities: the receiver's for a request, the feature's for a notification."""
    result: str | None
    """The schema definition of its result; None for a notification."""
    page: str
    """Where the specification describes it."""

    def senders(self, revision: str) -> tuple[Sender, ...]:
        """Who may send it. A revision newer than the table is taken to keep the last column."""
        column = self.life.split()[REVISIONS.index(revision) if revision in REVISIONS else -1]
        return tuple(_SENDERS[letter] for letter in column.strip("-"))

    def gate(self, revision: str) -> str | None:
        return None if (self.capability, revision) == ("completions", V2024_11_05) else self.capability

    def is_optional(self, revision: str) -> bool:
        """Whether a receiver may lack it with no way to say so."""
        return self.capability is not None and self.gate(revision) is None


_ALWAYS = "c c c c c"
_LEGACY = "c c c c -"
_FROM_SERVER = "s s s s s"
_TASKS = "- - - cs -"
_N = "notifications/"

# fmt: off
_TABLE = (
    Method("initialize", _LEGACY, None, "InitializeResult", "basic/lifecycle#initialization"),
    Method("ping", "cs cs cs cs -", None, "EmptyResult", "basic/utilities/ping#behavior-requirements"),
    Method("server/discover", "- - - - c", None, "DiscoverResult", "server/discover#request"),
    Method("subscriptions/listen", "- - - - c", None, "SubscriptionsListenResult",
           "basic/patterns/subscriptions#opening-a-stream"),
    Method("tools/list", _ALWAYS, "tools", "ListToolsResult", "server/tools#listing-tools"),
    Method("tools/call", _ALWAYS, "tools", "CallToolResult", "server/tools#calling-tools"),
    Method("prompts/list", _ALWAYS, "prompts", "ListPromptsResult", "server/prompts#listing-prompts"),
    Method("prompts/get", _ALWAYS, "prompts", "GetPromptResult", "server/prompts#getting-a-prompt"),
    Method("resources/list", _ALWAYS, "resources", "ListResourcesResult",
           "server/resources#listing-resources"),
    Method("resources/read", _ALWAYS, "resources", "ReadResourceResult",
           "server/resources#reading-resources"),
    Method("resources/templates/list", _ALWAYS, "resources", "ListResourceTemplatesResult",
           "server/resources#resource-templates"),
    Method("resources/subscribe", _LEGACY, "resources.subscribe", "EmptyResult",
           "server/resources#subscriptions"),
    Method("resources/unsubscribe", _LEGACY, "resources.subscribe", "EmptyResult",
           "server/resources#subscriptions"),
    Method("completion/complete", _ALWAYS, "completions", "CompleteResult",
           "server/utilities/completion#requesting-completions"),
    Method("logging/setLevel", _LEGACY, "logging", "EmptyResult",
           "server/utilities/logging#setting-log-level"),
    Method("roots/list", "s s s s e", "roots", "ListRootsResult", "client/roots#listing-roots"),
    Method("sampling/createMessage", "s s s s e", "sampling", "CreateMessageResult",
           "client/sampling#creating-messages"),
    Method("elicitation/create", "- - s s e", "elicitation", "ElicitResult",
           "client/elicitation#protocol-messages"),
    Method("tasks/get", _TASKS, "tasks", "GetTaskResult", "basic/utilities/tasks#getting-tasks"),
    Method("tasks/result", _TASKS, "tasks", "GetTaskPayloadResult",
           "basic/utilities/tasks#retrieving-task-results"),
    Method("tasks/list", _TASKS, "tasks.list", "ListTasksResult", "basic/utilities/tasks#listing-tasks"),
    Method("tasks/cancel", _TASKS, "tasks.cancel", "CancelTaskResult",
           "basic/utilities/tasks#cancelling-tasks"),
    Method(_N + "initialized", _LEGACY, None, None, "basic/lifecycle#initialization"),
    Method(_N + "cancelled", "cs cs cs cs cs", None, None, "basic/utilities/cancellation#cancellation-flow"),
    Method(_N + "progress", "cs cs cs cs s", None, None, "basic/utilities/progress#progress-flow"),
    Method(_N + "message", _FROM_SERVER, "logging", None,
           "server/utilities/logging#log-message-notifications"),
    Method(_N + "tools/list_changed", _FROM_SERVER, "tools.listChanged", None,
           "server/tools#list-changed-notification"),
    Method(_N + "prompts/list_changed", _FROM_SERVER, "prompts.listChanged", None,
           "server/prompts#list-changed-notification"),
    Method(_N + "resources/list_changed", _FROM_SERVER, "resources.listChanged", None,
           "server/resources#list-changed-notification"),
    Method(_N + "resources/updated", _FROM_SERVER, "resources.subscribe", None,
           "server/resources#subscriptions"),
    Method(_N + "roots/list_changed", _LEGACY, "roots.listChanged", None, "client/roots#root-list-changes"),
    Method(_N + "tasks/status", _TASKS, "tasks", None, "basic/utilities/tasks#task-status-notification"),
    Method(_N + "elicitation/complete", "- - - s -", "elicitation.url", None,
           "client/elicitation#completion-notifications-for-url-mode-elicitation"),
    Method(_N + "subscriptions/acknowledged", "- - - - s", None, None,
           "basic/patterns/subscriptions#acknowledgment"),
)
# fmt: on

METHODS: dict[str, Method] = {method.name: method for method in _TABLE}

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
"""The paginated methods, each with the result member that holds its page."""

SUBJECTS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
"""The methods that run an author's handler, each with the parameter that picks the handler."""

QUESTIONS = ("roots/list", "sampling/createMessage", "elicitation/create")
"""The methods with which a server asks a client for input."""

LISTEN_FILTERS = {
    _N + "tools/list_changed": "toolsListChanged",
    _N + "prompts/list_changed": "promptsListChanged",
    _N + "resources/list_changed": "resourcesListChanged",
    _N + "resources/updated": "resourceSubscriptions",
}
"""For each change notification, the member of a listen's filter that asks for it."""
ACKNOWLEDGED = _N + "subscriptions/acknowledged"
ON_A_LISTEN = (*LISTEN_FILTERS, ACKNOWLEDGED)


def is_notification(method: str) -> bool:
    return method.startswith(_N)


def declares(capabilities: object, path: str | None) -> bool:
    """Whether a capabilities object holds a dotted path. No path means no gate."""
    for name in path.split(".") if path else ():
        capabilities = capabilities.get(name) if isinstance(capabilities, dict) else None
        if capabilities is None or capabilities is False:
            return False
    return True
