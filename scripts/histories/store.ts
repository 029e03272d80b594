// Histories are kept in Temporal's JSON format, gzipped, with nothing in them that names the recording machine.
import { homedir, hostname, tmpdir } from 'node:os';
import { gunzipSync, gzipSync } from 'node:zlib';
import { type History, historyFromJSON, historyToJSON } from '@temporalio/common/proto-utils';

export const SUFFIX = '.json.gz';

export function pack(history: History): Buffer {
  // The SDK's identity is PID@HOST, and sticky task queues are named after it.
  const anonymous = historyToJSON(history).replaceAll(`${process.pid}@${hostname()}`, 'recorder');
  const json = JSON.stringify(JSON.parse(anonymous, (key, value) => (key === 'stackTrace' ? undefined : value)));
  const words = readableText(json).split(/[^\w./-]+/);
  const folders = [process.cwd(), homedir(), tmpdir()].filter((folder) => folder.length > 1);
  const leak = words.find((word) => word === hostname() || folders.some((folder) => word.includes(`${folder}/`)));
  if (leak) throw new Error(`A history names this machine (${leak}). Scrub that field, or keep it out of the history.`);
  return gzipSync(json, { level: 9 });
}

export function unpack(file: Buffer): { history: History; text: string } {
  const json = gunzipSync(file).toString();
  return { history: historyFromJSON(JSON.parse(json)), text: readableText(json) };
}

/** With its payloads decoded. */
function readableText(json: string): string {
  return json.replaceAll(/"data":"([\w+/=]+)"/g, (_, data) => `"data":${Buffer.from(data, 'base64')}`);
}
