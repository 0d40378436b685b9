import { z } from 'zod';
import { parseStages } from '#admin';

const STAGE = /^(?:0*[1-9]\d*|\d+(?:\.\d+)?%|.*[:*?].*)$/;

/** A list such as `1,25%`. */
export const stageList = z
  .string()
  .refine((text) => text.split(',').every((stage) => STAGE.test(stage.trim())), {
    error: 'must be counts, shares or globs over gateway:INSTANCE_ID, such as 1,25% (in a URL, 1,25%25)',
  })
  .transform(parseStages);
