import { createHash } from 'node:crypto';

/** Pinned, because a database is not promised to open under another version. */
export const VERSION = '1.7.0';

const RELEASE = `https://github.com/temporalio/cli/releases/download/v${VERSION}`;

/** Several unrelated public build files agree on these. They have not been compared with Temporal's own list. */
const SHA256: Record<string, string> = {
  linux_amd64: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
  linux_arm64: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  darwin_amd64: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
  darwin_arm64: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
};

/** Where the `temporal` program is published. */
export interface Archive {
  url: string;
  sha256?: string;
}

/** Undefined where Temporal publishes none. No checksum is known for Windows. */
export function archiveFor(platform: string, architecture: string): Archive | undefined {
  const arch = architecture === 'x64' ? 'amd64' : architecture;
  if (platform === 'win32')
    return { url: `https://temporal.download/cli/archive/v${VERSION}?platform=windows&arch=${arch}` };
  const sha256 = SHA256[`${platform}_${arch}`];
  return sha256
    ? { url: `${RELEASE}/temporal_cli_${VERSION}_${platform}_${arch}.tar.gz`, sha256 }
    : undefined;
}

export async function download({ url, sha256 }: Archive): Promise<Buffer> {
  if (!sha256) process.stderr.write(`No checksum is known for ${url}, so the download is not verified.\n`);
  const response = await fetch(url, { signal: AbortSignal.timeout(600_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const bytes = Buffer.from(await response.arrayBuffer());
  const found = createHash('sha256').update(bytes).digest('hex');
  if (sha256 && found !== sha256)
    throw new Error(`the download was discarded, because its SHA-256 checksum is ${found} and not ${sha256}`);
  return bytes;
}
