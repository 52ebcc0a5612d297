// The reference client on the official Kotlin SDK. docs/reference/reference-client.md gives its behaviour.
//
// It catches an error only where an ordinary caller would: around connecting, around one call, and around
// ending an HTTP session.

package reference

import io.ktor.client.HttpClient
import io.ktor.client.engine.cio.CIO
import io.ktor.client.plugins.sse.SSE
import io.ktor.client.request.HttpRequestBuilder
import io.ktor.client.request.header
import io.modelcontextprotocol.kotlin.sdk.client.Client
import io.modelcontextprotocol.kotlin.sdk.client.SseClientTransport
import io.modelcontextprotocol.kotlin.sdk.client.StdioClientTransport
import io.modelcontextprotocol.kotlin.sdk.client.StreamableHttpClientTransport
import io.modelcontextprotocol.kotlin.sdk.shared.Transport
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Job
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.io.asSink
import kotlinx.io.asSource
import kotlinx.io.buffered
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlin.system.exitProcess
import kotlin.time.Duration

private const val AFTER_FAILURE_MS = 100L

// `connect` takes no timeout, so there is no `handshake_timeout`.
private val FEATURES = listOf(
    "call", "cancel", "answers", "timeout_ms", "_meta", "resume_from",
    "capabilities", "info", "headers", "handlers=none", "handlers=raising",
)

fun main() {
    silenceLogging()
    openControl()
    runBlocking {
        emit("ready", "progress" to true, "http" to true, "features" to OPERATIONS.keys.toList() + FEATURES)
        nextOrder()?.let { converse(it) }
    }
    // The threads of idle connections would keep the process alive.
    if (System.getProperty("mcpskew.hosted") == null) exitProcess(0)
}

private suspend fun converse(setup: JsonElement) {
    val client: ReferenceClient
    val transport: Transport
    try {
        client = ReferenceClient(setup.member("options"))
        transport = if (setup.member("transport").text == "stdio") stdioTransport(setup) else httpTransport(setup)
        client.connect(transport)
    } catch (error: Exception) {
        emitError(error)
        // A caller's program goes on after this, so what the SDK is still sending gets out.
        return delay(AFTER_FAILURE_MS)
    }
    val server = jsonOf(
        "capabilities" to toWire(client.serverCapabilities),
        "serverInfo" to toWire(client.serverVersion),
        "instructions" to client.serverInstructions,
    )
    // The SDK does not tell which revision was agreed.
    emit("connected", "version" to JsonNull, "server" to server)
    coroutineScope {
        follow(client, timeoutOf(setup) ?: Duration.INFINITE)
        // The SDK leaves it to the caller to end an HTTP session.
        runCatching { (transport as? StreamableHttpClientTransport)?.terminateSession() }
        client.close()
    }
    emit("closed")
}

@Suppress("DEPRECATION")
private fun httpTransport(setup: JsonElement): Transport {
    val http = HttpClient(CIO) { install(SSE) }
    val url = checkNotNull(setup.member("url").text)
    val addHeaders: HttpRequestBuilder.() -> Unit = {
        for ((name, value) in setup.member("options").member("headers").members) header(name, value.text)
    }
    return when (setup.member("transport").text) {
        "sse" -> SseClientTransport(http, url, requestBuilder = addHeaders)
        else -> StreamableHttpClientTransport(http, url, requestBuilder = addHeaders)
    }
}

/** The SDK takes a process's streams, and leaves starting it to the caller. */
private fun stdioTransport(setup: JsonElement): Transport {
    val command =
        listOf(
            System.getenv("MCP_SKEW_PYTHON"),
            "-I",
            "-S",
            System.getenv("MCP_SKEW_RELAY"),
            setup.member("socket").text,
        )
    val relay = ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start()
    return StdioClientTransport(relay.inputStream.asSource().buffered(), relay.outputStream.asSink().buffered())
}

/** Follow orders up to `close`. A call with a name goes on in this scope. */
private suspend fun CoroutineScope.follow(client: ReferenceClient, timeout: Duration) {
    val running = mutableMapOf<JsonElement?, Job>()
    while (true) {
        val order = nextOrder()?.takeIf { it.member("op").text != "close" } ?: return
        val name = order.member("call")
        if (order.member("op").text == "cancel") {
            running.getValue(name).cancel(CancellationException("by the caller"))
            continue
        }
        client.setAnswers(order.member("answers"))
        val job = launch(start = CoroutineStart.UNDISPATCHED) { perform(client, order, timeout) }
        if (name == null) job.join() else running[name] = job
    }
}

private suspend fun perform(client: Client, order: JsonElement, timeout: Duration) {
    val name = order.member("call")
    try {
        emit("result", "value" to client.call(order, timeout), "call" to name)
    } catch (_: Unsupported) {
        emit("unsupported", "call" to name)
    } catch (error: Exception) {
        emitError(error, name)
    }
}
