import { ConfigModule } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { checkEnvFile } from '../environment/env-file.js';
import type { Environment } from '../environment/environment.js';
import { adminOptions } from '../environment/gateway-options.js';
import { readEnvironment } from '../environment/read-environment.js';
import { JsonLog } from '../logging/json-log.js';
import { loadPlugins } from '../plugins/load-plugins.js';
import { AppModule } from './app.module.js';
import { tuneV8 } from './tune-v8.js';

/** Runs one gateway until it is told to stop. */
export async function serve(pluginFiles: readonly string[]): Promise<void> {
  tuneV8();
  // `disconnect` is the end of a parent that forked this process, as `up` does.
  const stopped = new Promise((stop) =>
    ['SIGTERM', 'SIGINT', 'disconnect'].forEach((event) => process.once(event, stop)),
  );
  checkEnvFile();
  // It puts `.env` into the environment.
  await ConfigModule.forRoot();
  const env = readEnvironment(process.env);
  // Before the app, because the token's folder is hidden from Git only if a snapshot has not made it already.
  const admin = adminOptions(env);
  const log = new JsonLog(env.LOG_LEVEL, env.INSTANCE_ID);
  const root = AppModule.of(env, { ...(await loadPlugins(pluginFiles)), admin, logger: log.events });

  // Unlike a bare context, an app can be closed after a start that failed. It listens on no port of its own.
  const app = await NestFactory.create(root, new ExpressAdapter(), { logger: log, abortOnError: false });
  try {
    await app.init().catch(explainPort(env));
    await stopped;
    log.events.info('Shutting down');
  } finally {
    await app.close();
  }
}

function explainPort(env: Environment): (error: NodeJS.ErrnoException & { port?: number }) => never {
  return (error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    const setting = error.port === env.PORT ? 'PORT' : 'ADMIN_PORT';
    throw new Error(`Port ${error.port} is in use. Stop the program that has it, or set ${setting} to another.`);
  };
}
