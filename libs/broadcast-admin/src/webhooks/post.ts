// One attempt to deliver an event, as Standard Webhooks has it.
import { createHmac, hash } from 'node:crypto';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { DocumentEvent } from 'nestjs-redis-broadcast';
import type { WebhookOptions } from '../contract/api.js';
import { keyOf } from './options.js';
import { slackMessage } from './slack.js';

const TIMEOUT_MS = 15_000;

export interface Failure {
  error: string;
  /** The receiver wants no more. */
  isGone?: boolean;
  /** The receiver asks for a pause. */
  pauseMs?: number;
}

/** Resolves with nothing if the receiver has taken it. */
export async function post(
  webhook: WebhookOptions,
  event: DocumentEvent,
  stopping: AbortSignal,
): Promise<Failure | undefined> {
  const { type, at: timestamp } = event;
  const body = JSON.stringify(webhook.format === 'slack' ? slackMessage(event) : { type, timestamp, data: event });
  try {
    const { statusCode = 0, headers } = await send(webhook.url, headersOf(webhook, event, body), body, stopping);
    if (statusCode >= 200 && statusCode < 300) return undefined;
    const remark = statusCode >= 300 && statusCode < 400 ? ', and redirects are not followed' : '';
    const pauseMs = Number(headers['retry-after']) * 1000 || undefined;
    return { error: `It answered ${statusCode}${remark}.`, isGone: statusCode === 410, pauseMs };
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    return { error: message || String(code) };
  }
}

function headersOf({ secret }: WebhookOptions, { id, key }: DocumentEvent, body: string): Record<string, string> {
  // Two documents can have events with one id, if another program has given them the same first value.
  const messageId = `${id}-${hash('sha256', key).slice(0, 8)}`;
  const seconds = String(Math.floor(Date.now() / 1000));
  const signature =
    secret && createHmac('sha256', keyOf(secret)).update(`${messageId}.${seconds}.${body}`).digest('base64');
  return {
    'content-type': 'application/json',
    'user-agent': 'nestjs-redis-broadcast',
    'webhook-id': messageId,
    'webhook-timestamp': seconds,
    ...(signature && { 'webhook-signature': `v1,${signature}` }),
  };
}

/** The answer's body is never read, so one without end costs nothing. */
function send(
  url: string,
  headers: Record<string, string>,
  body: string,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const open = new URL(url).protocol === 'https:' ? httpsRequest : httpRequest;
    const request = open(url, { method: 'POST', headers, signal, agent: false }, (response) => {
      resolve(response);
      response.destroy();
    });
    const timer = setTimeout(() => request.destroy(new Error(`No answer in ${TIMEOUT_MS / 1000} s.`)), TIMEOUT_MS);
    request.on('error', reject).on('close', () => {
      clearTimeout(timer);
      reject(new Error('It closed the connection without an answer.'));
    });
    request.end(body);
  });
}
