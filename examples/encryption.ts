// A data converter that encrypts every payload: add --data-converter encryption.ts, with PAYLOAD_KEY in hex.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Payload, PayloadCodec } from '@temporalio/common';
import { temporal } from '@temporalio/proto';

const { Payload: Proto } = temporal.api.common.v1;
const ENCODING = 'binary/encrypted';
const key = Buffer.from(process.env.PAYLOAD_KEY ?? '', 'hex');
if (key.length !== 32) throw new Error('Set PAYLOAD_KEY to 64 hex digits.');

function seal(payload: Payload): Payload {
  const iv = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, iv);
  const body = Buffer.concat([cipher.update(Proto.encode(payload).finish()), cipher.final()]);
  return {
    metadata: { encoding: Buffer.from(ENCODING) },
    data: Buffer.concat([iv, cipher.getAuthTag(), body]),
  };
}

function open(payload: Payload): Payload {
  if (Buffer.from(payload.metadata?.encoding ?? []).toString() !== ENCODING) return payload;
  const data = Buffer.from(payload.data ?? []);
  const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, 12)).setAuthTag(
    data.subarray(12, 28),
  );
  return Proto.decode(Buffer.concat([decipher.update(data.subarray(28)), decipher.final()]));
}

const codec: PayloadCodec = {
  encode: async (payloads) => payloads.map(seal),
  decode: async (payloads) => payloads.map(open),
};

export default { payloadCodecs: [codec] };
