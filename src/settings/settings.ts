import { Inject } from '@nestjs/common';
import { registerAs } from '@nestjs/config';
import ipaddr from 'ipaddr.js';
import { type Environment, environment } from './environment.js';

/** The checked environment. */
export type Settings = Readonly<Environment>;

/** Throws with every mistake at once. A variable that is set to nothing counts as unset. */
export function parseSettings(variables: NodeJS.ProcessEnv): Settings {
  const given = Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
  const { data, error } = environment.safeParse(given);
  const mistakes = error?.issues.map(({ path, message }) => `${String(path[0])}: ${message}`) ?? [];
  if (!given.ADMIN_TOKEN && !isLoopback(given.ADMIN_HOST ?? 'localhost')) {
    mistakes.push('ADMIN_TOKEN: is required, because ADMIN_HOST is not a loopback address');
  }
  if (data && data.PORT === data.ADMIN_PORT && data.HOST === data.ADMIN_HOST) {
    mistakes.push('ADMIN_PORT: must differ from PORT');
  }
  if (given.NAMESPACE && given.PROFILE === 'jeecg') {
    mistakes.push("NAMESPACE: would hide JeecgBoot's key and channel, so unset it; for Nacos, set NACOS_NAMESPACE");
  }
  if (!data || mistakes.length > 0) throw new Error(`Invalid settings:\n  ${mistakes.join('\n  ')}`);
  return data;
}

const isLoopback = (host: string): boolean =>
  host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback');

export const gatewayConfig = registerAs('gateway', () => parseSettings(process.env));

export const SETTINGS = gatewayConfig.KEY;

export const InjectSettings = (): ParameterDecorator => Inject(SETTINGS);
