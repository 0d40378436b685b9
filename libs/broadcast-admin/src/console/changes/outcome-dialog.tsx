import type { ComponentChildren, VNode } from 'preact';
import { Dialog } from '../components/dialog.js';

interface OutcomeProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** Says what came of something, and leaves nothing to decide. */
export const OutcomeDialog = ({ title, onClose, children }: OutcomeProps): VNode => (
  <Dialog
    title={title}
    onClose={onClose}
    onSubmit={onClose}
    actions={
      <button class="primary" autofocus>
        Done
      </button>
    }
  >
    {children}
  </Dialog>
);
