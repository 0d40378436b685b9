import ipaddr from 'ipaddr.js';
import { type Environment, environment } from './environment.js';

/** The library's defaults, for when only one of the two is set. */
const HEARTBEAT_MS = 1000;
const PRESENCE_MS = 15_000;

/** Throws with every mistake at once. A variable that is set to nothing counts as unset. */
export function readEnvironment(variables: NodeJS.ProcessEnv): Environment {
  const given = Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
  const { data, error } = environment.safeParse(given);
  const mistakes = error?.issues.map(({ path, message }) => `${String(path[0])}: ${message}`) ?? [];
  if (!given.ADMIN_TOKEN && !isLoopback(given.ADMIN_HOST ?? 'localhost')) {
    mistakes.push('ADMIN_TOKEN: is required, because ADMIN_HOST is not a loopback address');
  }
  if (given.ADMIN_TOKEN && given.ADMIN_TOKEN === given.ADMIN_READ_TOKEN) {
    mistakes.push('ADMIN_READ_TOKEN must differ from the admin token');
  }
  if (given.WEBHOOK_URL && !given.WEBHOOK_SECRET && given.WEBHOOK_FORMAT !== 'slack') {
    mistakes.push('WEBHOOK_SECRET: is required with WEBHOOK_URL, unless WEBHOOK_FORMAT is slack');
  }
  if (data && data.PORT === data.ADMIN_PORT && data.HOST === data.ADMIN_HOST) {
    mistakes.push('ADMIN_PORT: must differ from PORT');
  }
  if (data && (data.PRESENCE_MS ?? PRESENCE_MS) < 2 * (data.HEARTBEAT_MS ?? HEARTBEAT_MS)) {
    mistakes.push('PRESENCE_MS must be at least twice HEARTBEAT_MS');
  }
  if (given.NAMESPACE && given.PROFILE === 'jeecg') {
    mistakes.push("NAMESPACE: would hide JeecgBoot's key and channel, so unset it; for Nacos, set NACOS_NAMESPACE");
  }
  if (!data || mistakes.length > 0) throw new Error(`Invalid settings:\n  ${mistakes.join('\n  ')}`);
  return data;
}

const isLoopback = (host: string): boolean =>
  host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback');
