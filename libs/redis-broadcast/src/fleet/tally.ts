import type { Answer } from './answers.js';
import type { InstanceReport } from './report.js';
import type { Member } from './roster.js';

/** Counts the answers to one message against the processes that owe one. No I/O here. */
export class Tally {
  private owing: Member[] = [];
  private readonly answered = new Map<string, InstanceReport>();
  private readonly startedAt = performance.now();
  private onComplete?: () => void;

  constructor(private readonly onAnswer?: (report: InstanceReport) => void) {}

  get isComplete(): boolean {
    return this.owing.length === 0;
  }

  /** By process id. */
  get instances(): [string, InstanceReport][] {
    const silent = this.owing.map(({ processId, id }): [string, InstanceReport] => [
      processId,
      { id, status: 'silent' },
    ]);
    return [...this.answered, ...silent];
  }

  /** Resolves once each of `members` has answered or been excused. */
  expect(members: Member[]): Promise<void> {
    return new Promise((resolve) => {
      this.onComplete = resolve;
      this.owing = members;
      this.excuse((processId) => this.answered.has(processId));
    });
  }

  /** An answer counts even from a process that joined too late to be expected. */
  record({ processId, id, status, errors, result }: Answer): void {
    if (this.answered.has(processId)) return;
    const ms = Math.round((performance.now() - this.startedAt) * 10) / 10;
    const report = { id, status, ms, ...(errors && { errors }), ...(result !== undefined && { result }) };
    this.answered.set(processId, report);
    this.onAnswer?.(report);
    this.excuse((owing) => owing === processId);
  }

  excuse(isExcused: (processId: string) => boolean): void {
    this.owing = this.owing.filter(({ processId }) => !isExcused(processId));
    if (this.isComplete) this.onComplete?.();
  }
}
