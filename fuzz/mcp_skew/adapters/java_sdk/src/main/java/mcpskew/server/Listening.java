package mcpskew.server;

import io.modelcontextprotocol.server.transport.DefaultServerTransportSecurityValidator;
import jakarta.servlet.Servlet;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.modeler.Registry;

/** Serves one of the SDK's servlets in Tomcat, on a free port of 127.0.0.1. */
final class Listening {
  private Listening() {}

  /** The SDK's check of Host and Origin, for a server on this machine. */
  static DefaultServerTransportSecurityValidator guard() {
    return DefaultServerTransportSecurityValidator.builder()
        .allowedHosts(List.of("127.0.0.1:*", "localhost:*"))
        .allowedOrigins(List.of("http://127.0.0.1:*", "http://localhost:*"))
        .build();
  }

  /**
   * Prints the URL of the first path. With one context and one servlet, Tomcat scans no jars and
   * registers nothing with JMX.
   */
  static void serve(Servlet servlet, String... paths) throws LifecycleException {
    Logger.getLogger("").setLevel(Level.SEVERE);
    Registry.disableRegistry();
    var tomcat = new Tomcat();
    tomcat.setBaseDir("tomcat");
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    // An argument may travel in a header, and Tomcat's refusal of a long one is not the SDK's.
    tomcat.getConnector().setProperty("maxHttpRequestHeaderSize", "262144");
    Context context = tomcat.addContext("", null);
    Tomcat.addServlet(context, "mcp", servlet).setAsyncSupported(true);
    for (String path : paths) {
      context.addServletMappingDecoded(path, "mcp");
    }
    tomcat.start();
    System.out.println("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + paths[0]);
    tomcat.getServer().await();
  }
}
