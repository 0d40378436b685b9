import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { ReviewDialog } from '../changes/review-dialog.js';
import { Icon } from '../components/icon.js';

/** Replaces the whole table with a route file. Its bytes go to the gateway untouched, as from the command line. */
export function ApplyFile({ revisionId }: { revisionId: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [chosen, choose] = useState<{ file: File; revisionId: string }>();

  function close(): void {
    choose(undefined);
    // Or choosing the same file again, once it is mended, would go unnoticed.
    if (input.current) input.current.value = '';
  }

  return (
    <>
      <button onClick={() => input.current?.click()}>
        <Icon name="upload" />
        Apply file
      </button>
      <input
        ref={input}
        type="file"
        accept=".yml,.yaml,.json"
        hidden
        onChange={({ currentTarget: { files } }) => choose(files?.[0] && { file: files[0], revisionId })}
      />
      {chosen && (
        <ReviewDialog
          title={`Replace all routes with ${chosen.file.name}`}
          verb="Apply"
          change={{ method: 'PUT', path: ['routes'], body: chosen.file }}
          seen={{ revisionId: chosen.revisionId }}
          onCancel={close}
          onDone={close}
        />
      )}
    </>
  );
}
