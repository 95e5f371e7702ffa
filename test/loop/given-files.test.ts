import { encode } from 'iconv-lite';
import sharp from 'sharp';
import { fitBinary, textIn } from '../../src/client/given-files';
import { API } from '../support/browser-chat';
import { chatting, texts } from '../support/chatting';
import { digest, document, filesIn, MB, pdf, png } from '../support/files';
import { call, resultsIn, run, tool } from '../support/in-process';

const plain = (width, height, background = 'red') =>
  sharp({ create: { width, height, channels: 3, background } });

/** Lying on its side, as a phone stores it, and with the place where it was taken. */
const photo = (width, height) =>
  plain(width, height)
    .withMetadata({ orientation: 6 })
    .withExifMerge({ IFD3: { GPSLatitudeRef: 'N', GPSLatitude: '51/1 30/1 3230/100' } })
    .jpeg({ optimiseCoding: false })
    .toBuffer();

const about = async (data) => {
  const { format, width, height, exif, xmp, pages = 1 } = await sharp(data).metadata();
  return `${format} ${width}x${height}${exif || xmp ? ' with metadata' : ''}${pages > 1 ? ' animated' : ''}`;
};
const bytesIn = ({ source }) => Buffer.from(source.data, 'base64');
const attached = (data, filename, mediaType = '') => ({
  type: 'file',
  filename,
  mediaType,
  url: `data:${mediaType};base64,${Buffer.from(data).toString('base64')}`,
});

const CSV = 'name;price\nCafé “Zoë”;3 €\n';

describe('an image', () => {
  const frames = async (width) =>
    sharp(await Promise.all(['red', 'blue'].map((colour) => plain(width, 30, colour).png().toBuffer())), {
      join: { animated: true },
    });

  test.each([
    ['a small photo', () => photo(40, 30), 'jpeg 30x40'],
    ['a screenshot', () => png({ width: 2560, height: 10 }), 'png 2560x10'],
    ['a long screenshot', () => png({ width: 90, height: 9000 }), 'png 20x2000'],
    ['a heavy file', () => png({ bytes: 6 * MB }), 'png 56x56'],
    ['XMP', () => plain(9, 9).withXmp('<place>Home</place>').webp().toBuffer(), 'jpeg 9x9'],
    ['a scan', () => plain(9, 9).tiff().toBuffer(), 'jpeg 9x9'],
    ['AVIF', () => plain(16, 16).avif({ effort: 0 }).toBuffer(), 'jpeg 16x16'],
    ['an animation', async () => (await frames(30)).gif().toBuffer(), 'gif 30x30 animated'],
    ['a large animation', async () => (await frames(3000)).gif().toBuffer(), 'png 2000x20'],
  ])('is made fit, and only once: %s', async (_, make, expected) => {
    const fit = await fitBinary(await make());
    expect([await about(fit), fit.length <= 5 * MB]).toEqual([expected, true]);
    expect(await fitBinary(fit)).toBe(fit);
  });

  async function claiming(side) {
    const data = await plain(8, 8).jpeg().toBuffer();
    const at = data.indexOf(Buffer.from('ffc0', 'hex')) + 5;
    for (const offset of [0, 2]) data.writeUInt16BE(side, at + offset);
    return data;
  }

  test.each([
    [/damaged/, async () => (await sharp(png()).jpeg().toBuffer()).subarray(0, 900)],
    [/HEIC photo: save it as a JPEG/, () => Buffer.from('\0\0\0\x18ftypheic\0\0\0\0mif1heic')],
    [/250 million pixels, and this is 60000 × 60000/, () => claiming(60_000)],
    [/TIFF of 2 pages/, async () => (await frames(30)).tiff().toBuffer()],
    [/not a PNG/, () => Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')],
  ])('is refused with its cause: %s', async (why, make) =>
    expect(await fitBinary(await make())).toMatch(why),
  );
});

describe('text', () => {
  test.each([
    ['utf8', false],
    ['utf8', true],
    ['utf16le', true],
    ['utf16be', true],
    ['win1252', false],
  ])('reads the same in %s, with a mark: %s', (encoding, addBOM) =>
    expect(textIn(encode(CSV.replaceAll('\n', '\r\n'), encoding, { addBOM }))).toEqual({ text: CSV }),
  );

  test('may have a stray NUL', () => expect(textIn(Buffer.from(`${CSV}\0`))).toEqual({ text: CSV }));

  test.each([encode('имя;цена\nМосква;3', 'win1251'), encode('名前,価格です', 'shiftjis')])(
    'in another code page is refused, not garbled',
    (data) => expect(textIn(data).problem).toMatch(/save it as UTF-8/),
  );
});

test("a tool's photo is made fit, and its text file is text that afterTool sees", async () => {
  const values = [await photo(3000, 300), Buffer.from('card,4242')];
  const afterTool = ({ result }) => (result.includes('4242') ? result.replace('4242', '****') : undefined);
  const { requests } = await run({
    script: [{ calls: values.map((_, n) => ({ name: 'get', input: { n } })) }, 'Done.'],
    tools: { get: tool(({ n }) => values[n]) },
    hooks: { afterTool },
  });
  const [first] = requests[1].body.messages.at(-1).content;
  expect(await about(bytesIn(first.content.at(-1)))).toBe('jpeg 200x2000');
  expect(resultsIn(requests[1])[1]).toMatch(/^ok\ncard,\*{4}/);
});

test('a text file that the budget cannot cover is not sent', async () => {
  const task = [document(Buffer.from('1;'.repeat(100_000)))];
  const { report, requests } = await run({ task, script: [call('never')], limits: { usd: 0.05 } });
  expect([report.reason, requests]).toEqual(['budget', []]);
});

describe('in a chat', () => {
  test("a phone's photo and a CSV reach the model, and show again after a reload", () =>
    chatting({ script: ['Seen.'] }, async ({ open, model, reload, handler }) => {
      const files = [
        attached(await photo(8160, 6144), 'IMG_1.jpg', 'image/jpeg'),
        attached(encode(CSV, 'win1252'), 'list.csv', 'application/vnd.ms-excel'),
      ];
      await open().sendMessage({ text: 'Look', files });
      const [shown, read] = model.requests[0].body.messages[0].content;
      expect(await about(bytesIn(shown))).toBe('jpeg 1506x2000');
      expect(read).toMatchObject({
        type: 'document',
        title: 'list.csv',
        source: { type: 'text', data: CSV },
      });

      const chat = await reload();
      const parts = chat.messages[0].parts.slice(0, 2);
      const get = ({ url }) => handler(new Request(new URL(url, API), { headers: { user: 'ann' } }));
      expect(parts.map(({ filename }) => filename)).toEqual(['IMG_1.jpg', 'list.csv']);
      expect(digest(Buffer.from(await (await get(parts[0])).arrayBuffer()))).toBe(digest(bytesIn(shown)));
      expect(await (await get(parts[1])).text()).toBe(CSV);

      await chat.sendMessage({ text: 'Again', files: parts });
      expect(texts(chat.messages).at(-1)).toBe('Seen.');
      expect(model.requests[1].body.messages.at(-1).content.slice(0, 2)).toEqual([shown, read]);
    }));

  test('a file is for its own chat and caller, and is never a page', () =>
    chatting({ script: ['Seen.'] }, async ({ open, stored, get, model }) => {
      const large = png({ bytes: 2.5 * MB });
      const page = attached('<script>alert(1)</script>', 'a.html', 'text/html');
      await open().sendMessage({ files: [page, attached(pdf(1)), attached(large)] });
      await open({ id: 'c2' }).sendMessage({ text: 'Hello' });
      const paths = (await stored())[0].parts.map(({ url }) => url.replace('/api/chat', ''));
      const served = await Promise.all(paths.map((path) => get(path)));
      const header = (name) => served.map(({ headers }) => headers.get(name));
      expect(header('content-type')).toEqual(['text/plain; charset=utf-8', 'application/pdf', 'image/png']);
      expect(header('content-disposition')).toEqual(['attachment', 'attachment', 'inline']);
      expect(header('content-security-policy')).toEqual(Array(3).fill("default-src 'none'; sandbox"));
      expect(header('x-content-type-options')).toEqual(Array(3).fill('nosniff'));
      expect(filesIn(model.requests[0].body.messages).at(-1)).toBe(digest(large));

      const others = [get(paths[2], ''), get(paths[2], 'bob'), get(paths[2].replace('c1', 'c2'))];
      expect((await Promise.all(others)).map(({ status }) => status)).toEqual([403, 403, 404]);
    }));
});
