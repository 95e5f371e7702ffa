// Real files, made on the spot.
import { createHash } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';

export const MB = 1024 * 1024;

const u32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const noise = (seed, bytes) => createHash('shake128', { outputLength: bytes }).update(`${seed}`).digest();

function chunk(name, data) {
  const body = Buffer.concat([Buffer.from(name), data]);
  return Buffer.concat([u32(data.length), body, u32(crc32(body))]);
}

/** Grey noise, which takes a byte a pixel. With `bytes`, a private chunk pads it to exactly that size. */
export function png({ width = 56, height = 56, seed = 0, bytes = 0 } = {}) {
  const rows = noise(seed, (width + 1) * height);
  for (let row = 0; row < height; row++) rows[row * (width + 1)] = 0;
  const head = Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([u32(width), u32(height), Buffer.from([8, 0, 0, 0, 0])])),
    chunk('IDAT', deflateSync(rows, { level: 0 })),
  ]);
  const padding = bytes ? [chunk('paDd', noise(seed, bytes - head.length - 24))] : [];
  return Buffer.concat([head, ...padding, chunk('IEND', Buffer.alloc(0))]);
}

/** A grey square of 8 px. */
export const JPEG = Buffer.from(
  [
    'ffd8ffe000104a46494600010100000100010000',
    `ffdb004300${'01'.repeat(64)}`,
    'ffc0000b080008000801011100',
    `ffc400140001${'00'.repeat(16)}ffc400141001${'00'.repeat(16)}`,
    'ffda0008010100003f003fffd9',
  ].join(''),
  'hex',
);

export function pdf(pages, text = 'Page') {
  const numbers = Array.from({ length: pages }, (_, at) => at);
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages} /Kids [${numbers.map((at) => `${4 + 2 * at} 0 R`).join(' ')}] >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    ...numbers.flatMap((at) => {
      const drawn = `BT /F 24 Tf 72 720 Td (${text} ${at + 1}) Tj ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >> /Contents ${5 + 2 * at} 0 R >>`,
        `<< /Length ${drawn.length} >>\nstream\n${drawn}\nendstream`,
      ];
    }),
  ];
  let body = '%PDF-1.4\n';
  let index = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    index += `${String(body.length).padStart(10, '0')} 00000 n \n`;
    body += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(body + index + trailer);
}

/** It begins as a PDF does, so only the API can tell. */
export const BROKEN_PDF = pdf(1).subarray(0, 60);

const source = (data, media_type) => ({ type: 'base64', media_type, data: data.toString('base64') });

export const image = (data, mediaType = 'image/png') => ({ type: 'image', source: source(data, mediaType) });
export const document = (data) => ({ type: 'document', source: source(data, 'application/pdf') });
export const text = (words) => ({ type: 'text', text: words });

/** Short, so that a failure does not print megabytes. */
export const digest = (data) => createHash('md5').update(data).digest('hex');

/** The digest of each file in some messages. */
export const filesIn = (messages) =>
  messages
    .flatMap(({ content }) => content)
    .flatMap((block) => (block.type === 'tool_result' ? block.content : block))
    .flatMap((block) =>
      block.source?.type === 'base64' ? digest(Buffer.from(block.source.data, 'base64')) : [],
    );
