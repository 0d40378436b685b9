import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { decodeText, type Draft, Icon, replacing, ReviewDialog } from '#admin/console';
import { formatOfFile } from '../../../admin/clients/gateway-client.js';
import type { ReadFile } from '../../../admin/route-file.controller.js';
import { gateway } from '../data/api.js';
import { FileChoicesDialog, type FileChoices } from './file-choices.js';
import { draftOfTable, useRoutes } from './subject.js';

/** A placeholder, one of Maven's, or a part that counts only under some profile or on some platform. */
const LEAVES_CHOICES = /\$\{|@[\w.-]+@|profile|cloud-?platform/i;

interface ChosenFile {
  name: string;
  /** Read once, so that what is stored is what was reviewed, whatever becomes of the file. */
  text: Promise<string>;
  hasChoices: boolean;
}

interface StepsProps {
  file: ChosenFile;
  onClose: () => void;
}

/** Asks for what the file leaves open, if anything, and then reviews its table. */
function Steps({ file: { name, text, hasChoices }, onClose }: StepsProps): VNode {
  const subject = useRoutes();
  const [choices, setChoices] = useState<FileChoices | undefined>(hasChoices ? undefined : {});
  const read = async (given?: FileChoices): Promise<ReadFile> =>
    gateway.readFile({ text: await text, format: formatOfFile(name), ...given });

  async function draft(): Promise<Draft> {
    const { table, warnings } = await read(choices);
    const whole = await draftOfTable({ method: 'PUT', path: ['routes'], body: table });
    return { ...whole, warnings: [...warnings, ...whole.warnings] };
  }

  return (
    <>
      {hasChoices && <FileChoicesDialog name={name} read={read} onChosen={setChoices} onClose={onClose} />}
      {choices && (
        <ReviewDialog
          title={`Replace all routes with ${name}`}
          verb="Apply"
          subject={subject}
          propose={replacing(draft)}
          cancelLabel={hasChoices ? 'Back' : undefined}
          onCancel={hasChoices ? () => setChoices(undefined) : onClose}
          onDone={onClose}
        />
      )}
    </>
  );
}

/** Replaces the whole table with a route file, which is read as by the command line. */
export function ApplyFile(): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [chosen, choose] = useState<ChosenFile>();

  async function open(picker: HTMLInputElement): Promise<void> {
    const file = picker.files?.[0];
    if (!file) return;
    // Otherwise choosing the same file again, once it is mended, would go unnoticed.
    picker.value = '';
    const text = file.arrayBuffer().then((bytes) => decodeText(new Uint8Array(bytes)));
    // The review says why a file cannot be read.
    choose({ name: file.name, text, hasChoices: LEAVES_CHOICES.test(await text.catch(() => '')) });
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
        accept=".yml,.yaml,.json,.properties"
        hidden
        onChange={({ currentTarget }) => void open(currentTarget)}
      />
      {chosen && <Steps file={chosen} onClose={() => choose(undefined)} />}
    </>
  );
}
