import { HeaderList } from '../routing/index.js';

function spells(bytes: Buffer, text: string): boolean {
  if (bytes.length !== text.length) return false;
  for (let at = 0; at < text.length; at++) if (bytes[at] !== text.charCodeAt(at)) return false;
  return true;
}

/** Decodes the headers of one upstream connection. They mostly repeat, and comparing costs less than decoding. */
export class HeaderDecoder {
  private last: string[] = [];

  decode(raw: Buffer[]): HeaderList {
    this.last = raw.map((bytes, at) => {
      const earlier = this.last[at] ?? '';
      return spells(bytes, earlier) ? earlier : bytes.toString('latin1');
    });
    return new HeaderList(this.last);
  }
}
