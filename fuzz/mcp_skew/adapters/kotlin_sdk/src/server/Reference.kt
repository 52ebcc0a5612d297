// The reference server on the official Kotlin SDK. docs/reference/reference-server.md gives its behaviour.
//
// Whatever goes wrong here must be the SDK's doing. So handlers are deterministic and answer every
// schema-valid argument, and nothing catches or repairs on the SDK's behalf.

package reference

import io.modelcontextprotocol.kotlin.sdk.server.Server
import io.modelcontextprotocol.kotlin.sdk.server.ServerOptions
import io.modelcontextprotocol.kotlin.sdk.server.ServerSession
import io.modelcontextprotocol.kotlin.sdk.types.CompleteRequest
import io.modelcontextprotocol.kotlin.sdk.types.Implementation
import io.modelcontextprotocol.kotlin.sdk.types.Method
import io.modelcontextprotocol.kotlin.sdk.types.ServerCapabilities
import kotlinx.serialization.json.jsonObject
import java.util.WeakHashMap

enum class Mode {
    DEFAULT,
    STATELESS,
    RESUMABLE,
    LOW_LEVEL,
    ;

    companion object {
        /** A program's first argument, if any, is the mode. */
        fun of(args: Array<String>) = args.firstOrNull()?.let { valueOf(it.uppercase().replace('-', '_')) } ?: DEFAULT
    }
}

/** One server for all sessions. */
class Reference(val mode: Mode) {
    /** The SDK writes the results of the lists itself, so only the mode `low-level` can mark every result. */
    val resultMeta = if (mode == Mode.LOW_LEVEL) SERVER["results"]["_meta"].value.jsonObject else null

    val server = Server(
        serverInfo = SERVER["serverInfo"].decode<Implementation>(),
        options = ServerOptions(capabilities()),
        instructions = checkNotNull(SERVER.text("instructions")),
    )

    // Weak, so that a session is held only for as long as the SDK holds it.
    private val peers = WeakHashMap<ServerSession, Peer>()
    private val transient = Items { "transient" in it }
    private var isShelved = false

    init {
        // No result can be of an author's own type, the log is SLF4J's, and a number is at most a Long or a Double.
        for (member in listOf("methods", "caching", "logLevel", "numbers")) SERVER[member].omit()
        if (resultMeta == null) SERVER["results"].omit()
        if (mode != Mode.STATELESS) SERVER["fixedLists"].omit()
        Items { "transient" !in it }.add()
        for (template in TEMPLATES.parts) server.addTemplate(template, resultMeta)
        // The SDK does not say which session is the new one.
        server.onConnect { server.sessions.values.forEach(::peerOf) }
    }

    /** The first call for a session also gives it the handlers that `Server` has no place for. */
    @Synchronized
    fun peerOf(session: ServerSession): Peer = peers.getOrPut(session) {
        session.setRequestHandler<CompleteRequest>(Method.Defined.CompletionComplete) { request, _ ->
            server.complete(request, resultMeta)
        }
        Peer().also {
            it.watch(session)
            if (mode == Mode.LOW_LEVEL) setLowLevelHandlers(session, it)
        }
    }

    @Synchronized
    fun shelve(present: Boolean) {
        if (present == isShelved) return
        if (present) transient.add() else transient.remove()
        isShelved = present
    }

    /** Only the SDK knows who has subscribed to a resource, and it tells them when the resource is replaced. */
    @Synchronized
    fun replaceResource(uri: String) {
        // Those after it go and come too, so that the list keeps its order.
        val moved = server.resources.values.dropWhile { it.resource.uri != uri }
        server.removeResources(moved.map { it.resource.uri })
        server.addResources(moved)
    }

    private fun capabilities(): ServerCapabilities {
        // With no session, no change can be announced, and an author says so.
        val announces = mode != Mode.STATELESS
        return SERVER["capabilities"].decode<ServerCapabilities>().copy(
            tools = ServerCapabilities.Tools(listChanged = announces),
            prompts = ServerCapabilities.Prompts(listChanged = announces),
            resources = ServerCapabilities.Resources(listChanged = announces, subscribe = announces),
            logging = ServerCapabilities.Logging,
            completions = ServerCapabilities.Completions,
        )
    }

    private inner class Items(isWanted: (Part) -> Boolean) {
        private val tools = TOOLS.parts.filter(isWanted).mapNotNull(::toolOf)
        private val prompts = PROMPTS.parts.filter(isWanted).mapNotNull { promptOf(it, resultMeta) }

        // The first is the one that `announce` replaces, which disturbs the others least if it is last.
        private val resources = RESOURCES.parts.filter(isWanted).map { resourceOf(it, resultMeta) }.asReversed()

        fun add() {
            server.addTools(tools)
            server.addPrompts(prompts)
            server.addResources(resources)
        }

        fun remove() {
            server.removeTools(tools.map { it.tool.name })
            server.removePrompts(prompts.map { it.prompt.name })
            server.removeResources(resources.map { it.resource.uri })
        }
    }
}
