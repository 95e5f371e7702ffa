// A call's arguments, whole. Nothing is folded or cut, since this is what a person approves.
import { isRecord } from '../../../core/json';
import { Exact, UNSEEN } from '../parts/text';

/** Deeper than this, the columns would have no room. */
const MOST_DEPTH = 3;

/** Text that could be taken for a number or for nothing, or whose ends would not show. */
const NEEDS_QUOTES = /^(|true|false|null|-?[\d.]+(e[+-]?\d+)?|["[{\s].*|.*\s)$/s;

function Value({ value, depth }: { value: unknown; depth: number }) {
  if (typeof value === 'string') return <Exact text={NEEDS_QUOTES.test(value) ? `"${value}"` : value} />;
  const entries = isRecord(value)
    ? Object.entries(value)
    : Array.isArray(value)
      ? value.map((item, at) => [`${at + 1}.`, item] as [string, unknown])
      : [];
  if (entries.length === 0 || depth >= MOST_DEPTH)
    return (
      <span class="literal">
        <Exact text={JSON.stringify(value, null, 1) ?? ''} />
      </span>
    );
  return (
    <dl class="arguments">
      {entries.map(([name, each]) => [
        <dt>
          <Exact text={name} />
        </dt>,
        <dd>
          <Value value={each} depth={depth + 1} />
        </dd>,
      ])}
    </dl>
  );
}

function hasUnseen(value: unknown): boolean {
  if (typeof value === 'string') return UNSEEN.test(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hasUnseen);
}

export function Arguments({ input }: { input: unknown }) {
  return (
    <>
      <div class="whole">
        {JSON.stringify(input) === '{}' ? 'No arguments' : <Value value={input} depth={0} />}
      </div>
      {hasUnseen(input) && (
        <p class="notice held">
          These arguments hold characters that cannot be seen. Each is spelled out in red.
        </p>
      )}
    </>
  );
}
