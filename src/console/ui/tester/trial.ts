import type { TrialRequest } from '../../../routing/index.js';

/** The tester's fields, as typed. */
export interface TrialForm {
  method: string;
  url: string;
  headers: string;
  address: string;
}

/** The path goes as it was typed: `URL` would tidy away the very things that the gateway may object to. */
export function toTrial(form: TrialForm): TrialRequest {
  const [, host, path = ''] = /^(?:(?:https?|wss?):\/\/([^/?#]+))?([^#]*)/i.exec(form.url.trim()) ?? [];
  const headers = new Map<string, string[]>();
  for (const line of form.headers.split('\n').filter((text) => text.trim())) {
    const [, name, value = ''] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`"${line}" is not a header. Write each as "Name: value".`);
    headers.set(name.toLowerCase(), [...(headers.get(name.toLowerCase()) ?? []), value.trim()]);
  }
  if (!host && !path.startsWith('/')) throw new Error('Start the URL with "/", "http://" or "https://".');
  return {
    method: form.method,
    path: path.startsWith('/') ? path : `/${path}`,
    headers: { host, ...Object.fromEntries(headers) },
    remoteAddress: form.address.trim() || undefined,
  };
}
