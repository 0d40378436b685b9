import { ServiceUnavailableException } from '@nestjs/common';

/** An instance that has yet to read a document must not answer as if that were empty. */
export const notLoaded = (document: 'route table' | 'service document'): Error =>
  new ServiceUnavailableException(`This instance has no ${document} yet. Try again, or ask another instance.`);
