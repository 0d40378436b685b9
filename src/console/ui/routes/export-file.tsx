import type { VNode } from 'preact';
import { Failure, Icon, toText, useAction } from '#admin/console';
import { fileOf } from '../../../admin/clients/gateway-client.js';
import { gateway } from '../data/api.js';

/** Saves the routes and their settings as a file that can be applied again. */
export function ExportFile(): VNode {
  const { run, busy, error } = useAction(async () => {
    const { answer: list } = await gateway.routes();
    const { format, text } = toText(fileOf(list));
    const href = URL.createObjectURL(new Blob([text], { type: `application/${format}` }));
    Object.assign(document.createElement('a'), { href, download: `routes-${list.revision}.${format}` }).click();
    URL.revokeObjectURL(href);
  });
  return (
    <>
      <button aria-busy={busy} onClick={run}>
        <Icon name="download" />
        Export
      </button>
      {error && <Failure title="Not exported" error={error} />}
    </>
  );
}
