// The shapes that the simulated Azure services share.

export interface WireRequest {
  method: string;
  url: URL;
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

export interface WireReply {
  status: number;
  headers?: Record<string, string>;
  body?: object;
  /** Sent in pages, as `value`. */
  items?: object[];
  /** A long operation to begin. It has ended when the promise settles. */
  work?: () => Promise<void>;
}

export interface Route {
  method: string;
  path: string;
  /** The role action that the caller needs. */
  action: string;
  answer(request: WireRequest): WireReply;
}

export function fault(status: number, code: string, message: string): WireReply {
  return { status, body: { error: { code, message } } };
}

/** Azure's answer to a conditional write of something that has changed. */
export function unlessChanged(request: WireRequest, etag: string): WireReply | undefined {
  const expected = request.headers['if-match'] ?? etag;
  return expected === etag ? undefined : fault(412, 'PreconditionFailed', 'The resource has changed.');
}
