import { Injectable } from '@nestjs/common';
import type { Request } from 'express';
import readBody from 'raw-body';
import { parseDocuments } from '../route-store/file-text.js';
import { Refusal } from '../route-store/refusal.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

/** Reads request bodies. Controllers call it, so that no byte is kept for a caller without the token. */
@Injectable()
export class Bodies {
  constructor(@InjectSettings() private readonly settings: Settings) {}

  /** The body as one value. */
  async read(request: Request): Promise<unknown> {
    const documents = await this.readAll(request);
    if (documents.length === 1) return documents[0];
    throw new Refusal('invalid', `Expected one JSON or YAML document in the body, and found ${documents.length}.`);
  }

  /** JSON if the request says so; else YAML, which also covers JSON sent under curl's default type. */
  async readAll(request: Request): Promise<unknown[]> {
    const { MAX_DOCUMENT_BYTES } = this.settings;
    const bytes = await readBody(request, { limit: MAX_DOCUMENT_BYTES, length: request.get('content-length') }).catch(
      ({ status, message }: readBody.RawBodyError) => {
        // The rest is thrown away, or a client that is still sending would never see the answer.
        request.resume();
        if (status !== 413) throw new Refusal('unparsable', `The body cannot be read: ${message}`);
        throw new Refusal('too-large', `The body is over MAX_DOCUMENT_BYTES (${MAX_DOCUMENT_BYTES}).`);
      },
    );
    const format = request.is(['json', '+json']) ? 'json' : 'yaml';
    return parseDocuments(bytes, format, this.settings);
  }
}
