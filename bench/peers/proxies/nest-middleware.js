import 'reflect-metadata';
import { Agent } from 'node:http';
import { NestFactory } from '@nestjs/core';
import { createProxyMiddleware } from 'http-proxy-middleware';
import { answer } from '../../harness/process.js';

answer({
  async listen(port, routes) {
    const app = await NestFactory.create(class AppModule {}, { bodyParser: false, logger: ['error'] });
    const agent = new Agent({ keepAlive: true });
    for (const { id, upstream } of routes) {
      const target = `http://127.0.0.1:${upstream}`;
      app.use(`/${id}`, createProxyMiddleware({ target, agent, changeOrigin: true, xfwd: true }));
    }
    await app.listen(port, '127.0.0.1');
  },
});
