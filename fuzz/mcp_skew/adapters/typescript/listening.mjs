// Serve on a free port of 127.0.0.1 until killed. The first line of output is the endpoint's URL.

import { once } from "node:events";
import { createServer } from "node:http";

/** `handlerFor` is given the port, and makes the function that serves each request. */
export async function listen(path, handlerFor) {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  const serve = await handlerFor(port);
  listener.on("request", async (request, response) => {
    try {
      await serve(request, response);
    } catch (error) {
      // As any web framework would; bare node:http would end the process.
      console.error(error);
      if (!response.headersSent) response.writeHead(500);
      response.end();
    }
  });
  console.log(`http://127.0.0.1:${port}${path}`);
}

/** The options that turn on a transport's own checks of `Host` and `Origin`. `create` makes a transport of them. */
export function guardsOf(create, port) {
  const allowedHosts = [`127.0.0.1:${port}`, `localhost:${port}`];
  const guards = {
    enableDnsRebindingProtection: true,
    allowedHosts,
    allowedOrigins: allowedHosts.map((host) => `http://${host}`),
  };
  // Given a list of origins, some releases refuse a request that has none: every client but a browser.
  if (create(guards).validateRequestHeaders?.({ headers: { host: allowedHosts[0] } })) delete guards.allowedOrigins;
  return guards;
}
