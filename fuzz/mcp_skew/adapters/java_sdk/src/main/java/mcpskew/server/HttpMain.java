package mcpskew.server;

import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.HttpServletStatelessServerTransport;
import io.modelcontextprotocol.server.transport.HttpServletStreamableServerTransportProvider;
import jakarta.servlet.Servlet;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Map;
import java.util.Objects;
import org.apache.catalina.LifecycleException;

/**
 * The reference server on the SDK's servlets, in Tomcat, on a free port of 127.0.0.1.
 *
 * <p>The first argument, if any, is the mode. The first line of output is the endpoint's URL, or
 * "unsupported" from a release that lacks the mode.
 */
public final class HttpMain {
  private static final String ENDPOINT = "/mcp";
  private static final String REVISION = "MCP-Protocol-Version";

  private HttpMain() {}

  public static void main(String[] arguments) throws LifecycleException {
    Servlet servlet =
        switch (arguments.length > 0 ? arguments[0] : "default") {
          case "stateless" -> stateless();
          case "modern" -> ModernServer.servlet();
          default -> withSessions();
        };
    if (servlet == null) {
      System.out.println("unsupported");
    } else {
      Listening.serve(servlet, ENDPOINT);
    }
  }

  private static Servlet withSessions() {
    var transport =
        HttpServletStreamableServerTransportProvider.builder()
            .mcpEndpoint(ENDPOINT)
            .contextExtractor(HttpMain::revisionIn)
            .build();
    SessionServer.start(
        McpServer.sync(transport), exchange -> (String) exchange.transportContext().get(REVISION));
    return transport;
  }

  /** The SDK does not tell an author which revision was agreed, but a client repeats it. */
  private static McpTransportContext revisionIn(HttpServletRequest request) {
    String revision = Objects.requireNonNullElse(request.getHeader(REVISION), "2025-03-26");
    return McpTransportContext.create(Map.of(REVISION, revision));
  }

  private static Servlet stateless() {
    var transport =
        HttpServletStatelessServerTransport.builder()
            .messageEndpoint(ENDPOINT)
            .securityValidator(Listening.guard())
            .build();
    new StatelessServer(McpServer.sync(transport));
    return transport;
  }
}
