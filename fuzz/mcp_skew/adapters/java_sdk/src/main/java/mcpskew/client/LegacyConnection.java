package mcpskew.client;

import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.client.transport.customizer.McpSyncHttpClientRequestCustomizer;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema.*;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import mcpskew.data.Api;
import mcpskew.data.Inexpressible;
import mcpskew.data.Json;
import mcpskew.data.Records;
import mcpskew.data.Wire;
import reactor.core.publisher.Mono;

/** The SDK's client for the revisions that have a handshake. It cannot cancel a call. */
final class LegacyConnection implements Connection {
  static final Kind KIND =
      new Kind(
          List.of(
              "resources/subscribe",
              "resources/unsubscribe",
              "logging/setLevel",
              "notifications/roots/list_changed",
              "_meta",
              "call",
              "answers",
              "handshake_timeout",
              "capabilities",
              "info",
              "headers",
              "handlers=none",
              "handlers=raising"),
          LegacyConnection::new);

  private static final Map<String, Object> USUAL_CAPABILITIES =
      Map.of("sampling", Map.of(), "roots", Map.of("listChanged", true), "elicitation", Map.of());

  private final Callback<CreateMessageResult> sampling =
      new Callback<>(
          "sampling/createMessage", CreateMessageResult.class, Callback.HELLO, this::errorOf);
  private final Callback<ElicitResult> elicitation =
      new Callback<>("elicitation/create", ElicitResult.class, Callback.DECLINE, this::errorOf);

  /** The SDK has one handler for all progress, and leaves the tokens to the caller. */
  private final Map<Object, Order> byToken = new ConcurrentHashMap<>();

  private final boolean handlersRaise;
  private final McpAsyncClient client;
  private int tokens;

  private LegacyConnection(Setup setup) {
    Object handlers = setup.options().get("handlers");
    handlersRaise = "raising".equals(handlers);
    McpClient.AsyncSpec builder =
        McpClient.async(transport(setup))
            .clientInfo(Records.buildPartly(Implementation.class, setup.info()))
            .requestTimeout(setup.timeout())
            .initializationTimeout(setup.timeout())
            .progressConsumer(this::onProgress);
    addCallbacks(builder, setup.options().getOrDefault("capabilities", USUAL_CAPABILITIES));
    if (!"none".equals(handlers)) {
      addHandlers(builder);
    }
    client = builder.build();
  }

  @Override
  public Mono<Greeting> connect() {
    return client
        .initialize()
        .map(
            result ->
                new Greeting(
                    result.protocolVersion(),
                    Json.object(
                        "capabilities", Wire.of(result.capabilities()),
                        "serverInfo", Wire.of(result.serverInfo()),
                        "instructions", result.instructions())));
  }

  @Override
  public Mono<?> call(Order order) {
    if (order.answers().containsKey("roots/list")) {
      throw new Inexpressible("a callback for roots");
    }
    sampling.follow(order.answers());
    elicitation.follow(order.answers());
    if (!order.wantsProgress()) {
      return LegacyCalls.make(client, order.op(), order.params());
    }
    String token = "progress-" + ++tokens;
    var meta = Json.with(Json.asObject(order.params().get("_meta")), "progressToken", token);
    Mono<?> call = LegacyCalls.make(client, order.op(), Json.with(order.params(), "_meta", meta));
    byToken.put(token, order);
    return call.doOnTerminate(() -> byToken.remove(token));
  }

  @Override
  public void reportError(Throwable error, String call) {
    // A failed handshake comes wrapped.
    if (McpError.findRootCause(error) instanceof McpError sent && sent.getJsonRpcError() != null) {
      Control.emitError(sent, sent.getJsonRpcError().code(), sent.getJsonRpcError().data(), call);
    } else {
      Control.emitError(error, null, null, call);
    }
  }

  @Override
  public Mono<Void> close() {
    return client.closeGracefully();
  }

  private static McpClientTransport transport(Setup setup) {
    if (!setup.isHttp() && !setup.isSse()) {
      return new StdioClientTransport(setup.relay(), McpJsonDefaults.getMapper());
    }
    URI url = URI.create(setup.url());
    String origin = url.resolve("/").toString();
    McpSyncHttpClientRequestCustomizer addHeaders =
        (request, method, uri, body, context) ->
            setup.headers().forEach((name, value) -> request.header(name, (String) value));
    if (setup.isSse()) {
      return HttpClientSseClientTransport.builder(origin)
          .sseEndpoint(url.getRawPath())
          .httpRequestCustomizer(addHeaders)
          .build();
    }
    return HttpClientStreamableHttpTransport.builder(origin)
        .endpoint(url.getRawPath())
        .httpRequestCustomizer(addHeaders)
        .build();
  }

  private void addCallbacks(McpClient.AsyncSpec builder, Object wanted) {
    var capabilities = Records.buildPartly(ClientCapabilities.class, wanted);
    builder.capabilities(capabilities);
    if (capabilities.roots() != null) {
      // The SDK answers from this list itself.
      builder.roots(new Root("file:///reference", "reference"));
    }
    if (capabilities.sampling() != null) {
      builder.sampling(sampling::answer);
    }
    if (capabilities.elicitation() != null) {
      boolean hasUrls = capabilities.elicitation().url() != null;
      boolean hasOwnCallback = hasUrls && Api.has(builder.getClass(), "urlElicitation", 1);
      if (hasOwnCallback) {
        Function<Object, Mono<ElicitResult>> answer = elicitation::answer;
        Api.call(builder, "urlElicitation", answer);
      }
      if (!hasOwnCallback || capabilities.elicitation().form() != null) {
        builder.elicitation(elicitation::answer);
      }
    }
  }

  /** On news of a change the SDK fetches what has changed, and a handler gets only that. */
  private void addHandlers(McpClient.AsyncSpec builder) {
    builder
        .loggingConsumer(log -> report("log", () -> Wire.of(log)))
        .toolsChangeConsumer(tools -> notified("tools/list_changed", null))
        .promptsChangeConsumer(prompts -> notified("prompts/list_changed", null))
        .resourcesChangeConsumer(resources -> notified("resources/list_changed", null))
        .resourcesUpdateConsumer(contents -> notified("resources/updated", null));
    if (Api.has(builder.getClass(), "elicitationCompleteConsumer", 1)) {
      Function<Object, Mono<Void>> handler = params -> notified("elicitation/complete", params);
      Api.call(builder, "elicitationCompleteConsumer", handler);
    }
  }

  private Mono<Void> onProgress(ProgressNotification progress) {
    return Mono.justOrEmpty(progress.progressToken())
        .mapNotNull(byToken::get)
        .doOnNext(order -> order.reportProgress(progress))
        .then();
  }

  private Mono<Void> notified(String topic, Object params) {
    return report("notified", () -> Control.message("notifications/" + topic, Wire.of(params)));
  }

  private Mono<Void> report(String event, Supplier<Object> value) {
    return Mono.fromRunnable(
        () -> {
          Control.emit(event, "value", value.get());
          if (handlersRaise) {
            throw new IllegalStateException("the handler failed");
          }
        });
  }

  private RuntimeException errorOf(Map<String, Object> error) {
    return new McpError(Records.build(JSONRPCResponse.JSONRPCError.class, error));
  }
}
