import { convertFileListToFileUIParts } from 'ai';
import { useEffect, useRef, type ChangeEvent, type KeyboardEvent, type SyntheticEvent } from 'react';
import type { Draft } from './use-conversation';

export const EMPTY: Draft = { text: '', files: [] };

interface Props {
  draft: Draft;
  problem: string;
  maySend: boolean;
  onChange(draft: Draft): void;
  onSend(): void;
  /** Given while a reply is under way. */
  onStop?(): void;
}

export function Composer({ draft, problem, maySend, onChange, onSend, onStop }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), [draft.replaces]);
  const isReady = maySend && (draft.text.trim() !== '' || draft.files.length > 0);
  // A draft that has changed is another message, so it needs another id.
  const change = (fields: Partial<Draft>) => onChange({ ...draft, ...fields, id: undefined });

  async function attach({ target }: ChangeEvent<HTMLInputElement>) {
    change({ files: [...draft.files, ...(await convertFileListToFileUIParts(target.files!))] });
    target.value = '';
  }

  function submit(event: SyntheticEvent) {
    event.preventDefault();
    if (isReady) onSend();
  }

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  }

  return (
    <form onSubmit={submit}>
      {problem && (
        <p className="notice" role="alert">
          {problem}
        </p>
      )}
      {draft.replaces && (
        <p className="quiet">
          This will replace your message and all that follows it.{' '}
          <button type="button" className="link" onClick={() => onChange(EMPTY)}>
            Cancel
          </button>
        </p>
      )}
      {draft.files.map((file, at) => (
        <p key={at} className="quiet">
          {file.filename ?? 'Your photo'}{' '}
          <button
            type="button"
            className="link"
            onClick={() => change({ files: draft.files.toSpliced(at, 1) })}
          >
            Remove
          </button>
        </p>
      ))}
      <label>
        Photo
        <input type="file" accept="image/png,image/jpeg,image/gif,image/webp" onChange={attach} />
      </label>
      <textarea
        ref={box}
        aria-label="Message"
        placeholder="Write a message"
        rows={1}
        value={draft.text}
        onChange={({ target }) => change({ text: target.value })}
        onKeyDown={sendOnEnter}
      />
      {onStop && !isReady ? (
        <button key="stop" type="button" onClick={onStop}>
          Stop
        </button>
      ) : (
        <button className="primary" disabled={!isReady}>
          Send
        </button>
      )}
    </form>
  );
}
