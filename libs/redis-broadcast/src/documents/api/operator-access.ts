import type { DocumentCodec } from '../../codecs/codec.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { DocumentFormat } from '../content/format.js';
import { accessTo, type DocumentAccess } from '../peers/access.js';
import type { DocumentServices } from '../services.js';
import type { OperateOptions } from '../types.js';

/** An operator has no codec of the holders', so it sees the key's text as one string. */
const textCodec: DocumentCodec = {
  encode(value) {
    if (typeof value !== 'string')
      throw new Error('its holders have a codec of their own, so give its text as a string');
    return value;
  },
  decode: (text) => text,
};

/** Reaches a document as its running holders describe it. */
export async function operatorAccess(
  key: string,
  services: DocumentServices,
  { sealed }: OperateOptions,
): Promise<{ access: DocumentAccess; holders: HolderRecord[] }> {
  const { settings, connection, directory, documents, answers } = services;
  const [holders, named] = await connection.retry(() =>
    Promise.all([directory.running(key), documents.secrets(key), answers.start()]),
  );
  const paths = [...new Set([...named, ...holders.flatMap((holder) => holder.secrets ?? [])])].sort();
  const hasCodec = holders.some((holder) => holder.hasCodec);
  const described = holders.filter(({ kind }) => kind !== undefined);
  const search = described.length === 0 || described.some(({ skipsSearch }) => !skipsSearch);
  const format = new DocumentFormat(key, settings.limits, {
    codec: hasCodec ? textCodec : undefined,
    secrets: { paths, search, isText: hasCodec },
    keys: settings.secretKeys,
    opens: sealed ? 'none' : 'possible',
  });
  const { refreshHandler } = holders.find((each) => each.channel === settings.channel && each.refreshHandler) ?? {};
  return { access: accessTo(key, format, services, { refreshHandler }), holders };
}
