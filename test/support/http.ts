import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listen } from './ports.js';

export interface Sent extends Omit<http.RequestOptions, 'host' | 'port'> {
  body?: string | Buffer;
}

/** Sends the path exactly as given, on a new connection unless an agent is passed. */
export async function request(port: number, { body, ...options }: Sent) {
  const response = await new Promise<http.IncomingMessage>((done, fail) => {
    http
      .request({ host: '127.0.0.1', port, agent: false, ...options }, done)
      .on('error', fail)
      .end(body);
  });
  const bytes = await buffer(response);
  const text = bytes.toString();
  const json = text && /json/.test(response.headers['content-type'] ?? '') ? JSON.parse(text) : undefined;
  return { status: response.statusCode, headers: response.headers, lines: response.headersDistinct, bytes, text, json };
}

/** An upstream that by default answers with its name and what it received. */
export async function startUpstream(name: string, handler?: http.RequestListener) {
  const echo: http.RequestListener = (incoming, response) => {
    const { method, url: path, headers, headersDistinct: lines } = incoming;
    buffer(incoming).then(
      (body) => {
        response.setHeader('content-type', 'application/json');
        response.end(JSON.stringify({ name, method, path, headers, lines, body: body.toString() }));
      },
      () => response.destroy(),
    );
  };
  const server = http.createServer(handler ?? echo);
  const port = await listen(server);
  return { name, server, port, url: `http://127.0.0.1:${port}` };
}
