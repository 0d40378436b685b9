const POLL_MS = 250;

/** An npm script, or a line of npx, that waits for this program in the foreground. */
const WAITS_FOR_US = /(?:broadcast-gateway|gateway\/main\.js)[^&]*$/;

/**
 * npm and npx pass SIGTERM to the shell that they run a command in. Debian's then ends without passing it on, and would
 * leave a server running. So the end of that shell counts as the signal.
 */
export function stopWithNpm(): void {
  if (!WAITS_FOR_US.test(process.env.npm_lifecycle_script ?? '')) return;
  const shell = process.ppid;
  // Not a real signal, of which a second would cut the drain short.
  setInterval(() => process.ppid !== shell && process.emit('SIGTERM'), POLL_MS).unref();
}
