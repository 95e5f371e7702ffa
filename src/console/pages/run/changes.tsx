// What one turn changed in the workspace.
import { plural } from '../../../core/text';
import type { FileDiff, Turn } from '../../shapes';
import { Tag } from '../parts/basics';

const MOST_UNFOLDED = { files: 5, lines: 60 };
const KINDS: Partial<Record<string, string>> = { '+': 'good', '-': 'bad', '@': 'hunk', '\\': 'hunk' };

export function Changes({ changes: { count, files } }: { changes: NonNullable<Turn['changes']> }) {
  return (
    <div class="changes">
      <h4>This turn changed {plural(count, 'file')}</h4>
      {files.map((file) => (
        <Diff file={file} isAmongFew={count <= MOST_UNFOLDED.files} />
      ))}
      {(count > files.length || files.some(({ isCut }) => isCut)) && (
        <p class="aside">
          Not all of it fits in this page. <code>loopfuse files</code> gives the whole.
        </p>
      )}
    </div>
  );
}

function Diff({ file, isAmongFew }: { file: FileDiff; isAmongFew: boolean }) {
  const { path, status, kind, added, removed, hunks } = file;
  const title = (
    <>
      <code>{path}</code> {status !== 'changed' && <Tag>{status}</Tag>} {kind && <Tag>{kind}</Tag>}{' '}
      {added > 0 && <small class="good">+{added}</small>}{' '}
      {removed > 0 && <small class="bad">−{removed}</small>}
    </>
  );
  if (!hunks) return <p class="diff">{title}</p>;
  const lines = hunks.split(/\r?\n/);
  return (
    <details class="diff" open={isAmongFew && lines.length <= MOST_UNFOLDED.lines}>
      <summary>{title}</summary>
      <div class="data">
        {lines.map((line) => (
          <div class={KINDS[line[0] ?? '']}>{line}</div>
        ))}
      </div>
    </details>
  );
}
