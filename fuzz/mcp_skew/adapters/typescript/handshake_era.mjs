// What a server knows of a client that opened with `initialize`, and how it sends that client a request.

const revisions = new WeakMap();

/** 1.x does not tell an author which revision was agreed, so read it off the answer to `initialize`. */
export function noteRevision(server) {
  const connect = server.connect.bind(server);
  server.connect = (transport) => {
    const send = transport.send.bind(transport);
    transport.send = (message, ...options) => {
      if (message.result?.protocolVersion) revisions.set(server, message.result.protocolVersion);
      return send(message, ...options);
    };
    return connect(transport);
  };
}

/** Undefined on a server that saw no handshake. */
export const revision = ({ server }) => revisions.get(server);

export const clientCapabilities = ({ server }) => server.getClientCapabilities();

const SENDERS = {
  "sampling/createMessage": "createMessage",
  "elicitation/create": "elicitInput",
  "roots/list": "listRoots",
};

/**
 * Send a tool's questions one after another, and give the answers under the same keys.
 *
 * `related` holds the SDK's option that ties them to their request or task.
 */
export async function sendQuestions(server, related, { asks, requires, concludes }) {
  // The SDK checks each question as it is sent, which is too late for all but the first.
  const isLacking = Object.keys(requires.capabilities).some((name) => !server.getClientCapabilities()?.[name]);
  if (isLacking && Object.keys(asks).length > 1) throw new Error("The client cannot answer every question.");
  const answers = {};
  for (const [key, { method, params }] of Object.entries(asks)) {
    answers[key] = await server[SENDERS[method]](params, related);
  }
  if (concludes) await conclude(server, related, concludes);
  return answers;
}

export const conclude = (server, related, { params }) =>
  server.createElicitationCompletionNotifier(params.elicitationId, related)();
