package mcpskew.client;

import io.modelcontextprotocol.client.transport.ServerParameters;
import java.time.Duration;
import java.util.Map;
import mcpskew.data.Json;

/** The first order, which says how to connect. */
record Setup(Map<String, Object> members) {
  /** The SDK cannot be told to wait for ever. */
  private static final Duration NO_TIMEOUT = Duration.ofDays(365);

  boolean isHttp() {
    return members.get("transport").equals("http");
  }

  boolean isSse() {
    return members.get("transport").equals("sse");
  }

  String url() {
    return (String) members.get("url");
  }

  /** The program that the SDK launches as its server on stdio. */
  ServerParameters relay() {
    return ServerParameters.builder(System.getenv("MCP_SKEW_PYTHON"))
        .args("-I", "-S", System.getenv("MCP_SKEW_RELAY"), (String) members.get("socket"))
        .build();
  }

  Duration timeout() {
    return members.get("timeout_ms") instanceof Number ms
        ? Duration.ofMillis(ms.longValue())
        : NO_TIMEOUT;
  }

  Map<String, Object> options() {
    return Json.asObject(members.get("options"));
  }

  Object info() {
    return options().getOrDefault("info", Map.of("name", "reference", "version", "1.0.0"));
  }

  Map<String, Object> headers() {
    return Json.asObject(options().get("headers"));
  }
}
