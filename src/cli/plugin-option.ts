import { Option } from 'commander';
import { collect } from '#admin';

export interface PluginFlags {
  plugin?: string[];
}

export const pluginOption = (): Option =>
  new Option('--plugin <file>', 'a module that adds filters and predicates; may be repeated').argParser(collect);
