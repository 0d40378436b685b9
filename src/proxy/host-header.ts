import { BadRequestError } from '../routing/index.js';

const HOST = /^(?:[\w.~%-]*|\[[\da-f:.]+\])(?::\d*)?$/i;

export const isValidHost = (text: string): boolean => HOST.test(text);

export const badHost = (): Error => new BadRequestError('The request must have one valid Host header.');
