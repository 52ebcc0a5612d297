// The reference server on the SDK's Ktor helper for HTTP+SSE, on a free port of 127.0.0.1.
//
// The first line of output is the stream's URL. Where the helper checks Host and Origin, it does so by default.

package reference

import io.ktor.server.cio.CIO
import io.ktor.server.engine.embeddedServer
import io.modelcontextprotocol.kotlin.sdk.server.mcp
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.runBlocking

@Suppress("DEPRECATION")
fun main(args: Array<String>) {
    silenceLogging()
    val server = Reference(Mode.of(args)).server
    val engine = embeddedServer(CIO, host = HOST, port = 0) { mcp { server } }.start().engine
    runBlocking {
        println("http://$HOST:${engine.resolvedConnectors().single().port}/")
        awaitCancellation()
    }
}
