import { Redis } from 'ioredis';

export async function subscribe(url, name, handler) {
  await new Redis(url).on('message', (_, text) => handler(JSON.parse(text))).subscribe(name);
}

export function publisher(url, name) {
  const client = new Redis(url);
  return (payload) => client.publish(name, JSON.stringify(payload));
}
