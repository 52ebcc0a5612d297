package mcpskew.client;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import mcpskew.data.Inexpressible;
import mcpskew.data.Wire;
import reactor.core.publisher.Mono;

/**
 * The reference client; docs/reference/reference-client.md gives its behaviour.
 *
 * <p>The SDK has one client for each era, and neither falls back to the other. The mode "modern",
 * as the first argument, chooses the one for 2026-07-28, and so does the option "version".
 */
public final class ClientMain {
  private static final long AFTER_FAILURE_MS = 100;

  private final Connection connection;
  private final Map<String, CompletableFuture<?>> running = new HashMap<>();
  private final List<CompletableFuture<?>> unreported = new ArrayList<>();

  private ClientMain(Connection connection) {
    this.connection = connection;
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Connection.Kind kind = arguments.length > 0 ? ModernConnection.KIND : LegacyConnection.KIND;
    if (kind == null) {
      System.err.println("unsupported");
      System.exit(1);
    }
    var features = new ArrayList<>(kind.features());
    if (ModernConnection.KIND != null) {
      features.addAll(List.of("version=legacy", "version=modern"));
    }
    // Without this, the SDK's threads would keep the process alive after a failure of this one.
    Thread.currentThread().setUncaughtExceptionHandler(ClientMain::die);
    Control.open();
    Control.emit("ready", "progress", true, "http", true, "features", features);
    Map<String, Object> first = Control.next();
    if (first != null) {
      var setup = new Setup(first);
      if (setup.options().get("version") instanceof String era) {
        kind = era.equals("modern") ? ModernConnection.KIND : LegacyConnection.KIND;
      }
      converse(kind, setup);
    }
    if (!Boolean.getBoolean("mcpskew.hosted")) {
      System.exit(0);
    }
  }

  private static void die(Thread thread, Throwable error) {
    error.printStackTrace();
    System.exit(1);
  }

  private static void converse(Connection.Kind kind, Setup setup)
      throws IOException, InterruptedException {
    Connection connection;
    try {
      connection = kind.opener().apply(setup);
    } catch (RuntimeException error) {
      Control.emitError(error, null, null, null);
      return;
    }
    Connection.Greeting greeting =
        connection
            .connect()
            .doOnError(error -> connection.reportError(error, null))
            .onErrorComplete()
            .block();
    if (greeting == null) {
      // A caller's program goes on after this, so what the SDK is still sending gets out.
      Thread.sleep(AFTER_FAILURE_MS);
      return;
    }
    Control.emit("connected", "version", greeting.version(), "server", greeting.server());
    new ClientMain(connection).followOrders();
  }

  private void followOrders() throws IOException {
    for (var line = Control.next(); line != null; line = Control.next()) {
      var order = new Order(line);
      if (order.op().equals("close")) {
        break;
      } else if (!order.op().equals("cancel")) {
        perform(order);
      } else if (running.containsKey(order.call())) {
        running.get(order.call()).cancel(true);
      }
    }
    // The SDK's blocking client, too, only logs a failure to close.
    connection
        .close()
        .doOnError(error -> Control.emit("stream-error", "value", error.toString()))
        .onErrorComplete()
        .block();
    unreported.forEach(CompletableFuture::join);
    Control.emit("closed");
  }

  private void perform(Order order) {
    Mono<?> call;
    try {
      call = connection.call(order);
    } catch (Inexpressible lacking) {
      Control.emit("unsupported", "call", order.call());
      return;
    } catch (RuntimeException refused) {
      call = Mono.error(refused);
    }
    CompletableFuture<?> outcome = call.toFuture();
    CompletableFuture<?> reported = outcome.handle((value, error) -> report(order, value, error));
    if (order.call() == null) {
      reported.join();
    } else {
      running.put(order.call(), outcome);
      unreported.add(reported);
    }
  }

  private Void report(Order order, Object value, Throwable error) {
    if (error != null) {
      connection.reportError(error, order.call());
    } else {
      Object shown = value == null ? Map.of() : Wire.of(value);
      Control.emit("result", "value", shown, "call", order.call());
    }
    return null;
  }
}
