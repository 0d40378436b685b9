import { Injectable, Module, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';

/** Runs tasks at the very start of shutdown, while every provider of the app is still whole. */
@Injectable()
export class EarlyShutdown implements OnModuleDestroy {
  private readonly tasks: (() => Promise<void>)[] = [];

  add(task: () => Promise<void>): void {
    this.tasks.push(task);
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all(this.tasks.map((task) => task()));
  }
}

/**
 * Nest destroys modules in order of their distance from the root, and global ones last: by then a handler's database
 * would be closed. It has no hook before that and no option for the order, so this module puts itself nearer than the
 * root, through the `distance` setter of what `ModulesContainer` lists.
 */
@Module({ providers: [EarlyShutdown], exports: [EarlyShutdown] })
export class EarlyShutdownModule {
  constructor(modules: ModulesContainer) {
    for (const module of modules.values()) if (module.metatype === EarlyShutdownModule) module.distance = -1;
  }
}
