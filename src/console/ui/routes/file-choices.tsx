import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Cancel, counted, Dialog, Failure, Notice, useLoad, Warnings } from '#admin/console';
import type { FileToRead, ReadFile } from '../../../admin/route-file.controller.js';

const TYPING_PAUSE_MS = 250;

export type FileChoices = Pick<FileToRead, 'profile' | 'variables'>;

function choicesIn(profile: string, values: string): FileChoices {
  const pairs = values.split('\n').flatMap((line, at): [string, string][] => {
    const [, name, value = ''] = /^\s*([^=\s]+)\s*=(.*)$/.exec(line) ?? [];
    if (name === undefined && line.trim()) throw new Error(`Write line ${at + 1} of the values as NAME=value.`);
    return name === undefined ? [] : [[name, value.trim()]];
  });
  return { profile: profile.trim() || undefined, variables: Object.fromEntries(pairs) };
}

interface ChoicesProps {
  name: string;
  read: (choices: FileChoices) => Promise<ReadFile>;
  onChosen: (choices: FileChoices) => void;
  onClose: () => void;
}

/** Takes a file's Spring profiles and the values of its placeholders, and says what is still missing. */
export function FileChoicesDialog({ name, read, onChosen, onClose }: ChoicesProps): VNode {
  const [profile, setProfile] = useState('');
  const [values, setValues] = useState('');
  const [isSubmitted, setSubmitted] = useState(false);
  const { data, error, pending } = useLoad(async () => read(choicesIn(profile, values)), [profile, values], {
    delayMs: TYPING_PAUSE_MS,
  });

  useEffect(() => {
    if (!isSubmitted || pending) return;
    setSubmitted(false);
    if (!error) onChosen(choicesIn(profile, values));
  }, [isSubmitted, pending]);

  return (
    <Dialog
      title={`Apply ${name}`}
      onClose={onClose}
      onSubmit={() => setSubmitted(true)}
      actions={
        <>
          <Cancel onClick={onClose} />
          <button class="primary" aria-busy={isSubmitted}>
            Review change
          </button>
        </>
      }
    >
      <label class="field">
        Spring profiles (--profile)
        <input
          autofocus
          autocomplete="off"
          spellcheck={false}
          placeholder="The file's own"
          value={profile}
          onInput={(event) => setProfile(event.currentTarget.value)}
        />
      </label>
      <label class="field">
        Values of placeholders, one a line (--var)
        <textarea
          class="mono"
          rows={4}
          autocomplete="off"
          spellcheck={false}
          placeholder="SHOP_URL=http://shop:8080"
          value={values}
          onInput={(event) => setValues(event.currentTarget.value)}
        />
      </label>
      <div class="stack" aria-busy={pending}>
        {error && <Failure title="This cannot be applied yet" error={error} />}
        {data && !error && <Notice tone="good" title={`The file has ${counted(data.table.routes.length, 'route')}`} />}
        {data && !error && <Warnings warnings={data.warnings} />}
      </div>
    </Dialog>
  );
}
