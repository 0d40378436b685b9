import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Services } from '../../../services/service-directory.js';
import { TextDiff } from '../changes/diff.js';
import { ReportDialog } from '../changes/report-dialog.js';
import { Cancel, Dialog } from '../components/dialog.js';
import { Failure, Notice } from '../components/feedback.js';
import { YamlField } from '../components/yaml-field.js';
import { api, hasStatus, type Versioned } from '../data/api.js';
import { useDraftGuard } from '../data/draft-guard.js';
import { useAction } from '../data/requests.js';
import { toYaml } from '../data/text.js';

const EXAMPLE = '# orders:\n#   - http://10.0.0.5:8080\n';

const textOf = ({ value }: Versioned<Services>): string => (Object.keys(value).length > 0 ? toYaml(value) : EXAMPLE);

export function ServicesDialog({ opened, onClose }: { opened: Versioned<Services>; onClose: () => void }): VNode {
  const [text, setText] = useState(textOf(opened));
  const [base, setBase] = useState(opened);
  const conflict = base !== opened;
  const changed = text !== textOf(base);

  const save = useAction(async () => {
    if (!changed) return undefined;
    try {
      return await api.save({ method: 'PUT', path: ['services'], body: text }, base.revisionId);
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      setBase(await api.services());
      return undefined;
    }
  });
  const leave = useDraftGuard(changed && !save.result, onClose);
  if (save.result) return <ReportDialog of="the services" report={save.result} onClose={onClose} />;

  return (
    <Dialog
      title="Edit services"
      onClose={leave}
      onSubmit={save.run}
      actions={
        <>
          <Cancel onClick={leave} />
          <button key={conflict} class={conflict ? 'danger' : 'primary'} aria-disabled={!changed} aria-busy={save.busy}>
            {conflict ? 'Save anyway' : 'Save'}
          </button>
        </>
      }
    >
      {save.error && <Failure title="Not saved" error={save.error} />}
      {conflict && (
        <Notice tone="warn" title="Someone else saved first">
          <p>Your draft has not been saved. Work their change into it, or save it anyway to replace theirs.</p>
        </Notice>
      )}
      {conflict && <TextDiff title="Their change" before={textOf(opened)} after={textOf(base)} />}
      <div class="sides">
        <YamlField label="Services (YAML)" value={text} onInput={setText} autofocus />
        <div class="field">
          Your change
          {changed ? (
            <TextDiff title="Services" before={textOf(base)} after={text} />
          ) : (
            <Notice tone="off" title="No changes yet" />
          )}
        </div>
      </div>
    </Dialog>
  );
}
