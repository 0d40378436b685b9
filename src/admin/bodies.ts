import { Injectable } from '@nestjs/common';
import type { Request } from 'express';
import readBody from 'raw-body';
import { Refusal } from '../route-store/refusal.js';
import { parseYaml } from '../route-store/route-file.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads request bodies. Controllers call it, so that no byte is kept for a caller without the token. */
@Injectable()
export class Bodies {
  constructor(@InjectSettings() private readonly settings: Settings) {}

  /** JSON if the request says so; else YAML, which also covers JSON sent under curl's default type. */
  async read(request: Request): Promise<unknown> {
    const limit = this.settings.MAX_DOCUMENT_BYTES;
    let text: string;
    try {
      text = utf8.decode(await readBody(request, { limit, length: request.headers['content-length'] }));
      if (request.is(['json', '+json'])) return JSON.parse(text) as unknown;
    } catch (error) {
      // The rest is thrown away, or a client that is still sending would never see the answer.
      request.resume();
      const { status, message } = error as readBody.RawBodyError;
      if (status === 413) throw new Refusal('too-large', `The body is over MAX_DOCUMENT_BYTES (${limit}).`);
      throw new Refusal('unparsable', `The body cannot be read: ${message}`);
    }
    return parseYaml(text);
  }
}
