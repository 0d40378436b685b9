import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

type Range = [ipaddr.IPv4 | ipaddr.IPv6, number];

function asCidr(text: string): string {
  return text.includes('/') ? text : `${text}/${isIP(text) === 4 ? 32 : 128}`;
}

/** ipaddr.js alone would also take `10/8`, and read it as 0.0.0.10/8. */
export const isAddressOrRange = (text: string): boolean =>
  isIP(text.replace(/\/.*/s, '')) !== 0 && ipaddr.isValidCIDR(asCidr(text));

function parseRange(text: string): Range {
  if (!isAddressOrRange(text.trim()))
    throw new Error(`"${text}" is not an IP address or a CIDR range such as 10.0.0.0/8`);
  return ipaddr.parseCIDR(asCidr(text.trim()));
}

/** An address without the port, brackets or IPv4-in-IPv6 prefix that sockets and proxies put around it. */
export function plainAddress(text: string): string {
  if (!text.includes(':')) return text;
  const address = /^\[(.*)\](?::\d+)?$/.exec(text)?.[1] ?? /^([\d.]+):\d+$/.exec(text)?.[1] ?? text;
  return address.replace(/^::ffff:(?=\d+\.)/i, '');
}

/** A set of CIDR ranges. A bare address stands for itself. */
export class AddressRanges {
  private readonly ranges: Range[];

  constructor(sources: readonly string[]) {
    this.ranges = sources.map(parseRange);
  }

  has(address: string): boolean {
    if (this.ranges.length === 0 || !isIP(address) || !ipaddr.isValid(address)) return false;
    const parsed = ipaddr.process(address);
    return this.ranges.some((range) => range[0].kind() === parsed.kind() && parsed.match(range));
  }
}
