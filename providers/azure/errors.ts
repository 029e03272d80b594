// The SDKs' errors carry whole requests, tokens included. Only what is written here leaves the provider.
import * as z from 'zod';
import type { Millis } from '../../core/duration.js';
import { messageOf, PermanentError, RefusedError } from '../../core/errors.js';
import { plainText } from '../../core/text.js';
import type { ChosenCloud } from './cloud.js';

/** Azure answered, and not with success. */
export class AzureAnswer extends Error {
  readonly status: number;
  readonly code: string | undefined;

  constructor(status: number, body: string) {
    const { code, message } = faultIn(body);
    super(`${[status, code].filter(Boolean).join(' ')}${message ? `: ${message}` : ''}`);
    this.status = status;
    this.code = code;
  }

  /** Throttling and a busy resource share the code `OperationNotAllowed`, so only the status tells. */
  get mayPass(): boolean {
    if (this.code === 'ScopeLocked') return false;
    return this.status >= 500 || [408, 409, 412, 429].includes(this.status);
  }
}

/** A newer operation on the machine took over, before or after this one had its effect. */
export const PREEMPTED = 'OperationPreempted';

const FAULT = z.object({ error: z.object({ code: z.string().optional(), message: z.string().optional() }) });
const CROSS_CLOUD_CODES = ['SubscriptionNotFound', 'InvalidAuthenticationTokenAudience'];
const CROSS_CLOUD_SIGN_IN = /^AADSTS(90002|90038|900382|900432|900439|500011)$/;
const PASSING_SIGN_IN = /^AADSTS(90033|90055|50196|90024)$/;
/** Failures of name look-up, connection or certificate, which all come before the first byte of a request. */
const NEVER_CONNECTED = /^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED)$|CERT|UNABLE_TO_VERIFY/;

/** The code and message in a body of Azure's usual shape. */
export function faultIn(body: string): { code?: string; message?: string } {
  try {
    const { code, message } = FAULT.parse(JSON.parse(body)).error;
    return { code: code && brief(code), message: message && brief(message) };
  } catch {
    return {};
  }
}

/** Azure's answer behind an error of `ResourceManager`, if there was one. */
export function answerIn(error: unknown): AzureAnswer | undefined {
  return error instanceof Error && error.cause instanceof AzureAnswer ? error.cause : undefined;
}

/** An unknown subscription is a 404 too, but says nothing about the resource. */
export function isMissing(error: unknown): boolean {
  const answer = answerIn(error);
  return answer?.status === 404 && /^(Resource|ParentResource|ResourceGroup)?NotFound$/.test(answer.code ?? '');
}

/** `what` completes "Cannot …". */
export function callError(what: string, error: unknown, chosen: ChosenCloud): Error {
  if (!(error instanceof AzureAnswer)) {
    return new (error instanceof PermanentError ? PermanentError : Error)(
      `Cannot ${what}: ${brief(messageOf(error))}.`,
    );
  }
  const message = `Cannot ${what}: Azure answered ${error.message}.${adviceOn(error, chosen)}`;
  return new (error.mayPass ? Error : PermanentError)(message, { cause: error });
}

/** For a request that must happen at most once: a `RefusedError` only if Azure certainly did not act. */
export function changeError(
  what: string,
  error: unknown,
  chosen: ChosenCloud,
  { left, retryAfter }: { left: boolean; retryAfter?: Millis },
): Error {
  const explained = callError(what, error, chosen);
  if (left && !provesNoEffect(error)) return new Error(`${explained.message} Azure may have acted all the same.`);
  return new RefusedError(explained.message, {
    transient: !(explained instanceof PermanentError),
    retryAfter,
    cause: explained.cause,
  });
}

export function signInError(error: unknown, chosen: ChosenCloud, hasWorked: boolean): Error {
  const { authority } = chosen.cloud;
  const [, code, sentence] = /(AADSTS\d+): ([^\r\n]*?)(?:\.\s|\.?$)/m.exec(messageOf(error)) ?? [];
  if (code) {
    const advice = CROSS_CLOUD_SIGN_IN.test(code) ? crossCloud(chosen) : "Check the worker's Azure credentials.";
    const message = `${authority} refused the sign-in (${code}: ${brief(sentence ?? '')}). ${advice}`;
    return PASSING_SIGN_IN.test(code) ? new Error(message) : new PermanentError(message);
  }
  // The chain reports a passing fault of a managed identity in the same way as having no credentials at all.
  if (!hasWorked && error instanceof Error && error.name === 'AggregateAuthenticationError') {
    return new PermanentError(
      `No Azure credentials were found for ${chosen.cloud.name}. Give the worker a workload or managed identity, ` +
        'set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or sign in with the Azure CLI.',
    );
  }
  return new Error(`The sign-in at ${authority} did not succeed. Check the way to that host, and the credentials.`);
}

function provesNoEffect(error: unknown): boolean {
  if (error instanceof AzureAnswer && error.code === PREEMPTED) return false;
  if (error instanceof AzureAnswer) return error.status >= 400 && error.status < 500 && error.status !== 408;
  return error instanceof Error && 'code' in error && NEVER_CONNECTED.test(String(error.code));
}

function adviceOn({ status, code = '' }: AzureAnswer, chosen: ChosenCloud): string {
  if (CROSS_CLOUD_CODES.includes(code)) return ` ${crossCloud(chosen)}`;
  if (status === 401) return " Check that the worker's credentials belong to the subscription's tenant.";
  if (status === 403) return " Grant the worker's identity the role in docs/azure.md, and look for a deny assignment.";
  return '';
}

function crossCloud({ cloud, source }: ChosenCloud): string {
  return (
    `The cluster or the credentials may belong to another Azure cloud: Slipway used ${cloud.name}, from ${source}. ` +
    'Set provider.cloud in the fleet file to the right one.'
  );
}

function brief(text: string): string {
  return plainText(text).trim().slice(0, 500).replace(/\.$/, '');
}
