import proxy from '@fastify/http-proxy';
import Fastify from 'fastify';
import { answer } from '../../harness/process.js';

answer({
  async listen(port, routes) {
    // Loading thousands of plugins takes longer than Fastify allows by default.
    const app = Fastify({ pluginTimeout: 0 });
    for (const { id, upstream } of routes) {
      app.register(proxy, { prefix: `/${id}`, upstream: `http://127.0.0.1:${upstream}` });
    }
    await app.listen({ port, host: '127.0.0.1' });
  },
});
