#!/usr/bin/env node
import 'reflect-metadata';
import { Command } from 'commander';
import { addChangeCommands } from './changes.js';
import { addBackupCommands, addReadCommands, addSecretCommands } from './documents.js';
import { addFleetCommands } from './fleet.js';
import { addLogCommand } from './shared/log-command.js';
import { addRequestCommands } from './shared/request-commands.js';
import { runProgram } from './shared/run.js';
import { withAdmin } from './target.js';
import { addWatchCommand } from './watch.js';

const HELP = `
Environment, either:
  REDIS_URL    the app's Redis, with NAMESPACE and CHANNEL if the app sets them
  SECRET_KEYS  its secretKeys, as id:base64,id:base64; only to write or show a secret
or:
  ADMIN_URL    where an app serves BroadcastAdminModule, with ADMIN_TOKEN
and:
  CHANGED_BY   the name that the history shows (default: your user name)

Exit codes:
  0  done, and the fleet has converged
  1  failed or refused, or its rollout was aborted
  2  done, but some instance has not applied it; or it waits for approval
  3  something differs, with "diff --exit-code"

Examples:
  nestjs-redis-broadcast set flags beta=true -m 'launch day'
  nestjs-redis-broadcast set log level=debug --to 'orders:*' --for 15m
  nestjs-redis-broadcast apply flags flags.yml --stages 1,50% --bake 30s
  nestjs-redis-broadcast apply config/ --dry-run --expect 'orders:*'
  nestjs-redis-broadcast log --since 1h --follow
  nestjs-redis-broadcast rollback flags 41`;

const program = new Command('nestjs-redis-broadcast')
  .description("Reads and changes any app's live documents, and says which instances have applied each change.")
  .addHelpText('after', HELP);

await runProgram(program, () => {
  addReadCommands(program.commandsGroup('Read:'));
  addLogCommand(program, withAdmin);
  addWatchCommand(program);
  addChangeCommands(program.commandsGroup('Change:'));
  addRequestCommands(program, withAdmin);
  addFleetCommands(program.commandsGroup('Operate the fleet:'));
  addBackupCommands(program.commandsGroup('Through Redis only:'));
  addSecretCommands(program);
});
