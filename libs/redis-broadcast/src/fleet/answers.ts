import { Injectable } from '@nestjs/common';
import type { Outcome, OutcomeStatus } from '../handlers/outcome.js';
import { jsonCodec } from '../codecs/json.js';
import { warnOf } from '../common/contain.js';
import { messageOf } from '../common/errors.js';
import { Connection } from '../stores/connection.js';
import { Subscriptions } from '../stores/subscriptions.js';
import { Settings } from '../settings/settings.js';
import { abridge } from './report.js';
import { FleetStore } from '../stores/fleet-store.js';

/** What an answer is to. With the name in it, an id that is reused for another message cannot borrow its answers. */
export const subjectOf = (handlerName: string, messageId: string): string => `${handlerName}:${messageId}`;

/** One process's answer to one message. */
export interface Answer {
  subject: string;
  processId: string;
  id: string;
  status: OutcomeStatus;
  errors?: string[];
  result?: unknown;
}

/** Carries answers from the instances that handled a message to the process that waits for them. */
@Injectable()
export class Answers {
  private readonly listeners = new Map<string, Set<(answer: Answer) => void>>();
  private readonly sending = new Set<Promise<unknown>>();
  private starting?: Promise<unknown>;

  constructor(
    private readonly settings: Settings,
    private readonly connection: Connection,
    private readonly subscriptions: Subscriptions,
    private readonly store: FleetStore,
  ) {}

  /** Where the answers to this process go. */
  get channel(): string {
    return this.channelOf(this.settings.processId);
  }

  /** Safe to call again. */
  async start(): Promise<void> {
    this.starting ??= this.subscriptions.subscribe('channel', this.channel, (bytes) => this.receive(bytes.toString()));
    await this.starting.catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    });
  }

  /** Answers a broadcast of the process `replyTo`, and keeps a copy for it to recover. */
  send(replyTo: string, subject: string, outcome: Outcome): void {
    const text = this.encode(subject, outcome, this.settings.limits.messageBytes);
    this.track(() => this.store.answer(this.channelOf(replyTo), text, subject));
  }

  /** Answers a process of any channel, which asks again if it hears nothing. The result may be as large as a document. */
  sendOn(channel: string, subject: string, outcome: Outcome): void {
    const text = this.encode(subject, outcome, Infinity);
    this.track(() => this.store.answer(channel, text));
  }

  /** Resolves once every answer so far has been sent or given up. */
  async drain(): Promise<void> {
    await Promise.all(this.sending);
  }

  /** Gives the function that stops listening. The same answer can come more than once. */
  listen(subject: string, listener: (answer: Answer) => void): () => void {
    const listeners = this.listeners.get(subject) ?? new Set();
    this.listeners.set(subject, listeners.add(listener));
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.listeners.delete(subject);
    };
  }

  /** Fetches the answers that pub/sub may have dropped. */
  async recover(subject: string): Promise<void> {
    for (const text of await this.store.keptAnswers(subject)) this.receive(text);
  }

  /** An answer that cannot be sent leaves this instance `silent` in the report, which is the truth as far as it goes. */
  private track(send: () => Promise<void>): void {
    const sent = this.connection
      .retry(send)
      .catch(warnOf('Sending an answer'))
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
  }

  private receive(text: string): void {
    let answer: Answer | null;
    try {
      answer = JSON.parse(text) as Answer | null;
    } catch {
      return;
    }
    if (answer) for (const listener of this.listeners.get(answer.subject) ?? []) listener(answer);
  }

  private encode(subject: string, { status, errors, result }: Outcome, mostBytes: number): string {
    const { processId, instanceId: id } = this.settings;
    const answer: Answer = { subject, processId, id, status, errors: errors.length > 0 ? abridge(errors) : undefined };
    const text = JSON.stringify(answer);
    if (result === undefined) return text;
    try {
      const resultText = jsonCodec.encode(result);
      if (Buffer.byteLength(resultText) > mostBytes) throw new Error(`it is over limits.messageBytes (${mostBytes})`);
      return `${text.slice(0, -1)},"result":${resultText}}`;
    } catch (error) {
      const note = `The result was left out: ${messageOf(error)}`;
      return JSON.stringify({ ...answer, errors: [...(answer.errors ?? []), note] });
    }
  }

  private channelOf(processId: string): string {
    return `${this.settings.channel}:answers:${processId}`;
  }
}
