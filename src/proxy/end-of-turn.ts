let due: (() => void)[] = [];

function runDue(): void {
  const tasks = due;
  due = [];
  for (const task of tasks) task();
}

/**
 * Runs `task` once the event loop has read every socket that is ready. Unlike separate immediates, the tasks run back
 * to back, with no stream callbacks between them. A task must not throw.
 */
export function atEndOfTurn(task: () => void): void {
  if (due.push(task) === 1) setImmediate(runDue);
}
