import 'reflect-metadata';
import { Controller } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientProxyFactory, EventPattern, Transport } from '@nestjs/microservices';
import { lastValueFrom } from 'rxjs';

function transportAt(url) {
  const { hostname: host, port } = new URL(url);
  return { transport: Transport.REDIS, options: { host, port: Number(port) } };
}

export async function subscribe(url, name, handler) {
  class Listener {
    handle(payload) {
      handler(payload);
    }
  }
  EventPattern(name)(Listener.prototype, 'handle', Object.getOwnPropertyDescriptor(Listener.prototype, 'handle'));
  Controller()(Listener);
  const module = { module: class AppModule {}, controllers: [Listener] };
  await (await NestFactory.createMicroservice(module, { ...transportAt(url), logger: ['error'] })).listen();
}

export async function publisher(url, name) {
  const client = ClientProxyFactory.create(transportAt(url));
  await client.connect();
  return (payload) => lastValueFrom(client.emit(name, payload));
}
