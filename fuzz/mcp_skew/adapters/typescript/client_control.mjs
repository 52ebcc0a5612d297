// The reference client's reports: JSON lines on its own stdout.

export const emit = (event, members) => process.stdout.write(`${JSON.stringify({ event, ...members })}\n`);

export function emitError(error, call) {
  const code = Number.isInteger(error?.code) ? error.code : null;
  emit("error", { error: String(error), code, data: error?.data, call });
}
