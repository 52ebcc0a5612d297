package mcpskew.server;

import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.HttpServletSseServerTransportProvider;
import java.util.Collections;
import org.apache.catalina.LifecycleException;

/** The reference server on the SDK's servlet for HTTP+SSE. It first prints the stream's URL. */
public final class SseMain {
  private static final String STREAM = "/sse";
  private static final String MESSAGES = "/messages";

  private SseMain() {}

  public static void main(String[] arguments) throws LifecycleException {
    var transport =
        HttpServletSseServerTransportProvider.builder()
            .sseEndpoint(STREAM)
            .messageEndpoint(MESSAGES)
            .securityValidator(Listening.guard())
            .build();
    // This transport offers only one revision, so that is the one which every client has agreed to.
    String revision = Collections.max(transport.protocolVersions());
    SessionServer.start(McpServer.sync(transport), exchange -> revision);
    Listening.serve(transport, STREAM, MESSAGES);
  }
}
