import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Failure } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { useAction } from '../data/requests.js';

/** Replaces the whole table with a route file. Its bytes go to the gateway untouched, as from the command line. */
export function ApplyFile({ revisionId }: { revisionId: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [chosen, choose] = useState<{ name: string; bytes: Blob; revisionId: string }>();
  const close = (): void => choose(undefined);

  const read = useAction(async () => {
    const file = input.current?.files?.[0];
    if (!file || !input.current) return;
    // Or choosing the same file again, once it is mended, would go unnoticed.
    input.current.value = '';
    // A copy, so that what is stored is what was reviewed, whatever becomes of the file.
    choose({ name: file.name, bytes: new Blob([await file.arrayBuffer()]), revisionId });
  });

  return (
    <>
      <button onClick={() => input.current?.click()}>
        <Icon name="upload" />
        Apply file
      </button>
      <input ref={input} type="file" accept=".yml,.yaml,.json" hidden onChange={read.run} />
      {read.error && <Failure title="Cannot read the file" error={read.error} />}
      {chosen && (
        <ReviewDialog
          title={`Replace all routes with ${chosen.name}`}
          verb="Apply"
          change={{ method: 'PUT', path: ['routes'], body: chosen.bytes }}
          seen={{ revisionId: chosen.revisionId }}
          onCancel={close}
          onDone={close}
        />
      )}
    </>
  );
}
