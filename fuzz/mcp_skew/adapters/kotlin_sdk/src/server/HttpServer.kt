// The reference server on the SDK's Ktor helpers, on a free port of 127.0.0.1. The first argument, if any, is the mode.
//
// The first line of output is the endpoint's URL.

package reference

import io.ktor.server.cio.CIO
import io.ktor.server.engine.embeddedServer
import io.modelcontextprotocol.kotlin.sdk.server.mcpStatelessStreamableHttp
import io.modelcontextprotocol.kotlin.sdk.server.mcpStreamableHttp
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.runBlocking

const val HOST = "127.0.0.1"

fun main(args: Array<String>) {
    silenceLogging()
    val mode = Mode.of(args)
    val server = Reference(mode).server
    // Before it had this plugin, the SDK compared the port of a Host too, and refused a request with no Origin.
    val hasPlugin = sdkClass("server.DnsRebindingProtectionConfig") != null
    val hosts = mutableListOf(HOST, "localhost")
    val origins = if (hasPlugin) hosts.map { "http://$it" } else null
    val engine = embeddedServer(CIO, host = HOST, port = 0) {
        when (mode) {
            Mode.STATELESS -> mcpStatelessStreamableHttp("/mcp", true, hosts, origins) { server }
            Mode.RESUMABLE -> mcpStreamableHttp("/mcp", true, hosts, origins, MemoryEventStore()) { server }
            else -> mcpStreamableHttp { server }
        }
    }.start().engine
    runBlocking {
        val port = engine.resolvedConnectors().single().port
        if (!hasPlugin) hosts += hosts.map { "$it:$port" }
        println("http://$HOST:$port/mcp")
        awaitCancellation()
    }
}
